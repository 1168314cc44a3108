//! Gives a map's notices and timers to the hooks that they are for.

use super::guard::{contain, discard};
use super::map::Stage;
use super::{Answer, Body, Call, Cause, Command, Found, Hook, Letter, Notice, Owner, Request, Target};
use crate::{Failure, Player, PlayerId, Result, Scene, Ticket, TupleError};
use std::any::TypeId;

/// Drops an answer that nobody waits for any more. A job's error is logged: it may be a save that failed.
pub fn report_unheard(answer: Answer) {
    _ = contain(|| {
        if let Some(error) = answer.err().filter(|error| !error.is::<Failure>()) {
            tracing::error!(error = ?format!("{error:#}"), "a job failed, and no hook waits for its result");
        }
    });
}

impl<S: Scene> Stage<S> {
    #[inline]
    pub(super) fn handle_notice(&mut self, notice: Notice) {
        match notice {
            Notice::Arrive(arrival) => self.enter(arrival),
            Notice::Letter(letter) => self.handle_letter(letter),
            Notice::Publications(audience, messages) => {
                let messages = messages.iter().map(|message| &**message);
                self.cx.outbox.send(&mut self.cx.output.mail, audience.iter().copied(), messages);
            }
            Notice::Refused(ticket, why) => self.refuse_trip(ticket, &why),
        }
        self.settle();
    }

    #[inline]
    fn handle_letter(&mut self, letter: Letter) {
        if let Some(id) = letter.to.filter(|&id| self.players.get(id).is_none()) {
            return self.cx.return_letter(id, letter);
        }
        let unseal = |call: super::Sealed| *call.downcast::<Call<S::Player>>().expect("a shard has one player type");
        let mut outcome = Request::Succeed;
        match letter.body {
            Body::Message(message) => self.cx.send_to_all(letter.to, &*message),
            Body::PlayerEvent(call) => self.deliver(letter.to, None, unseal(call)),
            Body::SceneEvent { call, scene, blame } if scene == TypeId::of::<S>() && self.scene.is_some() => {
                self.deliver(None, blame, unseal(call));
            }
            Body::SceneEvent { call, .. } => {
                discard(call);
                outcome = Request::Fail(if self.scene.is_some() { Failure::WrongScene } else { Failure::UnknownMap });
            }
            Body::Answer(ticket, answer) => self.answer(ticket, answer),
            Body::Tuple(ticket, answer) => self.hand_over(ticket, answer),
            Body::Linked(linked) => letter.to.into_iter().for_each(|id| self.relink(id, linked)),
            Body::Relocate(map) => {
                letter.to.filter(|&id| !self.is_held(id)).into_iter().for_each(|id| self.cx.relocate(id, map));
            }
            Body::End(reason) => self.endings_after_input.extend(letter.to.map(|id| (id, reason))),
        }
        if letter.asker.is_some() || !matches!(outcome, Request::Succeed) {
            self.cx.output.commands.push(Command::Request(outcome, letter.asker));
        }
    }

    fn relink(&mut self, id: PlayerId, linked: bool) {
        match linked {
            true => self.player_hook(Hook::PlayerResumed, id, |player, cx| player.on_resumed(cx)),
            false => self.player_hook(Hook::PlayerDropped, id, |player, cx| player.on_dropped(cx)),
        }
    }

    pub(super) fn fire_timers(&mut self) {
        for ticket in self.cx.waits.due(self.cx.now()) {
            self.answer(ticket, Ok(Box::new(())));
            self.settle();
        }
    }

    fn answer(&mut self, ticket: Ticket, answer: Answer) {
        if let Some(blame) = self.cx.waits.asker_of(ticket) {
            // Making the event is game code too.
            self.deliver(ticket.owner(), blame, |mut target| {
                let cx = target.context();
                cx.waits.settle(ticket, answer, cx.beat.now).map_or(Ok(()), |call| call(target))
            });
        } else {
            report_unheard(answer);
        }
    }

    #[inline]
    fn hand_over(&mut self, ticket: Ticket, answer: Result<Found, TupleError>) {
        match self.cx.waits.take_tuple_call(ticket) {
            Some((call, takes_durable, blame)) => self.deliver(ticket.owner(), blame, |mut target| {
                if takes_durable && answer.is_ok() {
                    target.context().ledger.hook.taken.push(ticket);
                }
                call(answer.map(|found| found.tuple), target)
            }),
            None => self.cx.output.commands.extend(answer.map(Box::new).map(Command::Restore)),
        }
    }

    #[inline]
    fn deliver(&mut self, to: Owner, blame: Option<PlayerId>, call: impl FnOnce(Target<S::Player>) -> Result) {
        match to {
            Some(id) => self.player_hook(Hook::PlayerEvent, id, |player, cx| call(Target::Player(player, cx))),
            None => {
                _ = self.scene_hook(Hook::SceneEvent, Cause::asked_by(blame), |scene, cx, all| {
                    call(Target::Scene(scene, cx, all))
                })
            }
        }
    }
}
