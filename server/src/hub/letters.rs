//! Carries letters to players and scenes wherever they are, and answers the requests of maps.
//!
//! What waits for a map is bounded by `limits.mailbox_bytes_max`. Past that, an event fails, and a message for a
//! client ends that client's session, since it can be neither delivered nor silently lost.

use super::Hub;
use super::claims::Holder;
use super::cluster::Route;
use super::maps::{MapKey, MapSlot};
use crate::config::Limits;
use crate::link::Net;
use crate::{Failure, PlayerId, Reason, Recipient, Ticket};
use mapbound_scene::host::{Answer, Audience, Body, Letter, Notice, Place, Request, report_unheard};

/// What a letter is taken to weigh besides a message's bytes.
pub(super) const LETTER_BYTES: usize = 256;

impl MapSlot {
    pub(super) fn admit_to_mailbox(&mut self, bytes: usize, limits: &Limits) -> bool {
        self.mailbox_bytes = self.mailbox_bytes.saturating_add(bytes);
        self.mailbox_bytes <= limits.mailbox_bytes_max
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn handle_request(&mut self, request: Request, asker: Option<Box<Ticket>>) {
        let now = self.now();
        let outcome = match request {
            Request::Post(to, body) => {
                let letter = Letter { to: None, body: *body, asker };
                let is_abroad = self.may_be_abroad(&to) && self.locate(&to).is_none();
                return if is_abroad { self.post_abroad(to, letter) } else { self.post_here(to, letter) };
            }
            Request::TellMap(id, body) => {
                let missing = || match self.route(&Place::Map(id), false) {
                    Route::Here => Failure::UnknownMap,
                    Route::Abroad(_) | Route::Down => Failure::OtherShard,
                };
                return self.post(self.maps.find(id).ok_or_else(missing), Letter { to: None, body: *body, asker });
            }
            Request::Open(id, blueprint) => self.maps.open_named(&blueprint, id, now).map(drop),
            Request::Close(id) => {
                self.maps.find(id).map(|key| self.maps.close(key, Reason::MapClosed, now)).ok_or(Failure::UnknownMap)
            }
            Request::Out(key, tuple, put) => self.tuples.space.out(key, tuple, put).map_err(Failure::Tuple),
            Request::Fail(failure) => Err(failure),
            Request::Succeed => Ok(()),
        };
        self.report(asker, outcome);
    }

    pub(super) fn post_here(&mut self, to: Recipient, letter: Letter) {
        let (player, map) = self.locate(&to).unzip();
        self.post(map.ok_or(Failure::Offline), Letter { to: player, ..letter });
    }

    pub(super) fn locate(&self, recipient: &Recipient) -> Option<(PlayerId, MapKey)> {
        let player = match recipient {
            Recipient::Id(player) => *player,
            claim => match self.claims.held.get(claim)? {
                Holder::Session(player) => *player,
                Holder::Login(_) => return None,
            },
        };
        Some((player, self.sessions.get(player)?.map))
    }

    #[inline(always)]
    fn post(&mut self, map: Result<MapKey, Failure>, letter: Letter) {
        let key = match map {
            Ok(key) => key,
            Err(failure) => return self.fail(letter, failure),
        };
        let bytes = match &letter.body {
            Body::Message(message) => Some(LETTER_BYTES + message.size()),
            Body::PlayerEvent(_) | Body::SceneEvent { .. } | Body::Linked(_) | Body::Relocate(_) => Some(LETTER_BYTES),
            // The map's own tickets and sessions bound these.
            Body::Answer(..) | Body::Tuple(..) | Body::End(_) => None,
        };
        if bytes.is_none_or(|bytes| self.maps.slots[key].admit_to_mailbox(bytes, &self.settings.limits)) {
            return self.maps.notify(key, Notice::Letter(letter), self.links.now);
        }
        if let (Some(player), Body::Message(_) | Body::Linked(_)) = (letter.to, &letter.body) {
            self.cut_off(player);
        }
        self.fail(letter, Failure::MailboxFull);
    }

    /// Disposes of a letter that was waiting for a map that has closed.
    pub(super) fn give_up(&mut self, letter: Letter) {
        let failure = if letter.to.is_some() { Failure::Offline } else { Failure::UnknownMap };
        self.fail(letter, failure);
    }

    pub(super) fn fail(&mut self, Letter { body, asker, .. }: Letter, failure: Failure) {
        match body {
            Body::End(_) | Body::Linked(_) | Body::Relocate(_) | Body::Tuple(_, Err(_)) => {}
            Body::Tuple(_, Ok(found)) => self.tuples.space.restore(found),
            Body::Answer(_, answer) => self.off_reactor(move || report_unheard(answer)),
            Body::Message(_) => self.report(asker, Err(failure)),
            event => {
                self.discard(event);
                self.report(asker, Err(failure));
            }
        }
    }

    pub(super) fn report(&mut self, asker: Option<Box<Ticket>>, outcome: Result<(), Failure>) {
        self.links.stats.failed_requests += u64::from(outcome.is_err());
        match (asker, outcome) {
            (Some(asker), Ok(())) => self.answer(*asker, Ok(Box::new(()))),
            (Some(asker), Err(failure)) => self.answer(*asker, Err(failure.into())),
            (None, Ok(()) | Err(Failure::Offline)) => {}
            (None, Err(failure)) => {
                if let Some(suppressed) = self.failures_logged.admit(self.links.now) {
                    tracing::warn!(%failure, suppressed, "a request of the game failed, and has no `on_failure`");
                }
            }
        }
    }

    pub(super) fn answer(&mut self, asker: Ticket, answer: Answer) {
        self.post_to_asker(asker, Body::Answer(asker, answer));
    }

    /// Settles a ticket, on whichever map now holds its owner.
    #[inline(always)]
    pub(super) fn post_to_asker(&mut self, ticket: Ticket, body: Body) {
        let found = match ticket.owner() {
            Some(player) => self.sessions.get(player).map(|session| session.map),
            None => Some(ticket.issuer().into()).filter(|&key| self.maps.slots.contains_key(key)),
        };
        let letter = Letter { to: ticket.owner(), body, asker: None };
        self.post(found.ok_or(Failure::Offline), letter);
    }

    /// Takes out what is waiting at `origin` for players who have just left it, in order.
    pub(super) fn take_letters(&mut self, origin: MapKey, travellers: &Audience) -> Vec<Letter> {
        let (notices, mut letters) = (&mut self.maps.slots[origin].pending.notices, Vec::new());
        for notice in std::mem::take(notices) {
            match notice {
                Notice::Letter(letter @ Letter { to: Some(player), .. }) if travellers.contains(&player) => {
                    letters.push(letter);
                    continue;
                }
                // The origin passes over those who are no longer on it.
                Notice::Publications(ref audience, ref messages) => {
                    for &player in travellers.intersection(audience) {
                        let letter = |message| Letter { to: Some(player), body: Body::Message(message), asker: None };
                        letters.extend(messages.iter().cloned().map(letter));
                    }
                }
                _ => {}
            }
            notices.push(notice);
        }
        letters
    }

    /// Sends a letter after its recipient.
    pub(super) fn redirect(&mut self, letter: Letter) {
        let session = letter.to.and_then(|player| self.sessions.get(player));
        self.post(session.map(|session| session.map).ok_or(Failure::Offline), letter);
    }
}
