//! The second half of a move between shards: save, release and redirect. A login for a map elsewhere needs only this half.
//!
//! A leaving player's connection goes back to being a login, whose last step packs the player into a ticket. The client
//! gets that only once it is in the database, behind the save and with the release.

use crate::hub::Hub;
use crate::hub::logins::{Attempt, Stage};
use crate::hub::maps::MapKey;
use crate::link::{ConnectionId, Net, Owner};
use crate::login::{Baggage, Departure, Emigrant, Entry};
use crate::{PlayerId, Reason};
use mapbound_scene::host::{Abroad, Arrival, Body, Letter, Notice, Place};
use rustc_hash::FxHashMap;

/// Shards whose directories disagree could pass a login back and forth.
const HOPS_MAX: u8 = 4;

/// How many players a draining shard sends away in one go.
const RELOCATIONS_MAX: usize = 250;

/// Whether a login is one end of a move.
#[derive(Default)]
pub(in crate::hub) enum Passage {
    #[default]
    None,
    Inbound(Box<Baggage>),
    Outbound,
}

impl Passage {
    /// Whoever has a traveller's character has logged in since it left, and so is the newer.
    pub(in crate::hub) fn takes_over(&self) -> bool {
        matches!(self, Self::None)
    }

    pub(in crate::hub) fn take_baggage(&mut self) -> Option<Baggage> {
        if let Self::Inbound(baggage) = self { Some(std::mem::take(baggage)) } else { None }
    }
}

impl<N: Net> Hub<N> {
    /// Sends a finished login on to the shard that has its map.
    pub(in crate::hub) fn send_on(&mut self, id: ConnectionId, shard: String, Entry { to, state, record }: Entry) {
        let attempt = self.logins.attempts.get_mut(&id).expect("a login is under way");
        let (claims, mut baggage) = (attempt.claims.clone(), attempt.passage.take_baggage().unwrap_or_default());
        baggage.hops += 1;
        let to = Abroad { shard, place: to, visit: None };
        self.admission.seated.remove(&id);
        self.cluster().directory.count_player(&to.shard);
        self.pack(id, Emigrant { to, addresses: Vec::new(), state, record, claims, baggage });
        self.start_packing(id);
    }

    /// Ends the session of a player who is on no map any more. It is packed once its jobs have ended.
    pub(in crate::hub) fn emigrate(&mut self, Arrival { id, state, claims, record, luggage }: Arrival, to: Abroad) {
        let topics = self.sessions.get(id).expect("a traveller has a session").topics.to_vec();
        let (connection, ending) = self.retire_session(id);
        let is_there = self.links.owner(connection) == Some(Owner::Session(id)) && !self.links.is_dropped(connection);
        // A client that has said Bye takes its messages for delivered, so it is sent after those that are still held.
        let is_owed =
            self.links.follows_redirects(connection) && luggage.as_ref().is_some_and(|it| !it.input().is_empty());
        let ending = ending.filter(|reason| !(is_owed && *reason == Reason::Disconnected));
        if ending.is_some() || !is_there {
            self.discard((state, luggage));
            return self.links.close(connection, &ending.unwrap_or(Reason::Disconnected));
        }
        let input = luggage.map_or_default(|luggage| luggage.input().to_vec()).into();
        let (claims, baggage) = (claims.to_vec(), Baggage { topics, input, ..Baggage::default() });
        self.links.unassign(connection);
        self.logins.start(connection);
        self.sessions.leavers.get_mut(&id).expect("it has just left").successor = Some(connection);
        self.pack(connection, Emigrant { to, addresses: Vec::new(), state, record, claims, baggage });
    }

    fn pack(&mut self, id: ConnectionId, mut emigrant: Emigrant) {
        let cluster = self.cluster();
        let found = cluster.directory.find(&emigrant.to.shard).filter(|_| emigrant.baggage.hops <= HOPS_MAX);
        let Some((_, addresses)) = found else {
            self.discard(emigrant);
            return self.abandon_login(id, &Reason::MapStuck);
        };
        emigrant.addresses = addresses.to_vec();
        let exchange = (cluster.crossing.leave)(emigrant);
        self.logins.set_stage(id, Stage::Parting(exchange));
        self.logins.attempts.entry(id).and_modify(|attempt| attempt.passage = Passage::Outbound);
    }

    pub(in crate::hub) fn start_packing(&mut self, id: ConnectionId) {
        if self.logins.attempts.contains_key(&id)
            && let Stage::Parting(exchange) = self.logins.set_stage(id, Stage::New)
        {
            self.logins.queue(id, exchange);
        }
    }

    pub(in crate::hub) fn store_ticket(&mut self, id: ConnectionId, mut departure: Box<Departure>) {
        let claims = std::mem::take(&mut self.logins.attempts.get_mut(&id).expect("a login is under way").claims);
        self.append(mapbound_scene::host::Transaction {
            saves: departure.save.take().into_iter().collect(),
            ..Default::default()
        });
        self.release(&claims);
        let key = departure.unfenced.as_ref().map(super::holds::key);
        self.journal.issue(id, departure.ticket, std::mem::take(&mut departure.body), key, self.links.now);
        self.logins.set_stage(id, Stage::Ticketed(departure));
    }

    /// Follows the batch that has stored a login's ticket.
    pub(in crate::hub) fn hand_out_ticket(&mut self, id: ConnectionId) {
        if self.logins.attempts.contains_key(&id)
            && let Stage::Ticketed(departure) = self.logins.set_stage(id, Stage::New)
        {
            self.cluster().stats.departures += 1;
            self.links.redirect(id, departure.ticket, departure.addresses, departure.worded);
            self.forget_login(id);
        }
    }

    /// Gives a session that has just started what it has brought from another shard.
    pub(in crate::hub) fn unpack(&mut self, player: PlayerId, topics: &[std::sync::Arc<str>]) {
        self.cluster().stats.arrivals += 1;
        topics.iter().for_each(|topic| self.subscribe(player, topic));
    }

    /// Forgets a map that has not run, since `shard` has its save, and sends all who wait for it there.
    pub(in crate::hub) fn cede_map(&mut self, key: MapKey, shard: &str) {
        let (tick, slot) = (self.maps.give_up_save(key), &mut self.maps.slots[key]);
        let instance = slot.instance.as_ref().map(|(name, _)| (slot.stats.blueprint.to_string(), name.clone()));
        let place = instance.map_or(Place::Map(slot.id), |(blueprint, name)| Place::Instance(blueprint, name));
        let (inbound, rivals) =
            (std::mem::take(&mut slot.pending.journeys.inbound), std::mem::take(&mut slot.rivals[0]));
        let arrivals: Vec<_> = slot.pending.notices.extract_if(.., |it| matches!(it, Notice::Arrive(_))).collect();
        for arrival in arrivals {
            let Notice::Arrive(arrival @ Arrival { id, .. }) = arrival else { continue };
            self.emigrate(arrival, Abroad { shard: shard.into(), place: place.clone(), visit: None });
            self.release_if_done(id);
        }
        self.maps.close(key, Reason::MapClosed, self.links.now);
        self.free_map(tick);
        for mut journey in inbound {
            journey.seats_on = None;
            self.apply_abroad(journey, shard.into(), place.clone());
        }
        rivals.into_iter().for_each(|id| self.contend(id, false));
    }

    /// Asks some of the players of a draining shard to go to the others. Tells whether any could, or is on the move.
    pub(crate) fn send_players_away(&mut self, plain_too: bool) -> bool {
        if self.cluster.as_ref().is_none_or(|cluster| !cluster.stats.connected) || !self.may_play() {
            return false;
        }
        let mut refuges = FxHashMap::default();
        let able = self.sessions.iter().filter(|(_, session)| {
            (plain_too || self.links.follows_redirects(session.connection))
                && !self.links.is_dropped(session.connection)
        });
        let moves =
            able.filter_map(|(id, it)| Some((id, (*refuges.entry(it.map).or_insert_with(|| self.refuge(it.map)))?)));
        // At random, so that some who are always refused cannot keep the rest here.
        let moves = self.maps.rng.clone().choose_multiple(moves, RELOCATIONS_MAX);
        self.maps.rng.u64(..);
        for &(player, map) in &moves {
            self.redirect(Letter { to: Some(player), body: Body::Relocate(map), asker: None });
        }
        let is_moving = |it: &Attempt| !matches!(it.passage, Passage::None);
        !moves.is_empty() || self.admission.expected > 0 || self.logins.attempts.values().any(is_moving)
    }
}
