//! Lets finished logins into their maps, and queues them while the shard is full.
//!
//! Those who wait hold connections, so the connection limit bounds the queue.

use super::cluster::{Passage, Route};
use super::logins::Stage;
use super::maps::MapKey;
use super::{Done, Hub, Pool};
use crate::link::{ConnectionId, Net};
use crate::login::{Claim, Entry};
use crate::{Reason, TravelError};
use mapbound_scene::host::Place;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::time::Duration;

/// How soon a newcomer is told its place, and how often the others are.
const TELL_NEWCOMER_AFTER: Duration = Duration::from_millis(200);
const TELL_EVERY: Duration = Duration::from_secs(3);

pub(super) struct Admission {
    /// Logins that have taken over from a session, whose seat is kept for them.
    pub(super) seated: FxHashSet<ConnectionId>,
    /// The maps that logins have said that they will enter.
    pub(super) aims: FxHashMap<ConnectionId, Place>,
    /// Where those that are taking over have a seat kept for them.
    pub(super) kept: FxHashMap<ConnectionId, MapKey>,
    /// How many seats are kept for parties on other shards.
    pub(super) expected: usize,
    /// Each with the place that it was last told. Some may have gone.
    queue: VecDeque<(ConnectionId, usize)>,
    pub(super) tell_at: Option<Duration>,
    word: fn(usize) -> Vec<u8>,
}

impl Admission {
    pub(super) fn new(word: fn(usize) -> Vec<u8>) -> Self {
        let (seated, aims, kept, queue) = Default::default();
        Self { seated, aims, kept, expected: 0, queue, tell_at: None, word }
    }

    pub(super) fn take_queue(&mut self) -> Vec<ConnectionId> {
        self.queue.drain(..).map(|(id, _)| id).collect()
    }

    pub(super) fn queued(&self) -> usize {
        self.queue.len()
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn seek_admission(&mut self, id: ConnectionId, entry: Entry) {
        self.forget_aim(id);
        match self.route(&entry.to, false) {
            Route::Here => {}
            Route::Abroad(shard) => return self.send_on(id, shard, entry),
            Route::Down => {
                self.discard(entry);
                return self.abandon_login(id, &Reason::MapStuck);
            }
        }
        let visit = if let Passage::Inbound(it) = &self.logins.attempts[&id].passage { it.visit } else { None };
        let is_expected = visit.is_some_and(|visit| self.take_seat(visit));
        if self.admission.seated.remove(&id) || is_expected || (self.admission.queue.is_empty() && self.has_seat()) {
            return self.admit(id, entry);
        }
        self.logins.set_stage(id, Stage::Waiting(Box::new(entry)));
        self.links.clear_deadline(id);
        self.admission.queue.push_back((id, 0));
        let soon = self.now() + TELL_NEWCOMER_AFTER;
        self.admission.tell_at = Some(self.admission.tell_at.map_or(soon, |at| at.min(soon)));
        self.read_login(id);
    }

    fn has_seat(&self) -> bool {
        self.free_seats() > 0
    }

    pub(super) fn free_seats(&self) -> usize {
        let kept = self.admission.seated.len() + self.admission.expected;
        self.settings.limits.seats().saturating_sub(self.sessions.len() + kept)
    }

    pub(super) fn serve_queue(&mut self) {
        while self.has_seat()
            && !self.journal.is_failing()
            && let Some((id, _)) = self.admission.queue.pop_front()
        {
            if self.logins.attempts.contains_key(&id)
                && let Stage::Waiting(entry) = self.logins.set_stage(id, Stage::New)
            {
                self.admit(id, *entry);
            }
        }
        if self.admission.tell_at.is_some_and(|at| at <= self.now()) {
            self.tell_places();
        }
    }

    /// The wording is game code, so another thread does it.
    fn tell_places(&mut self) {
        let Admission { queue, tell_at, word, .. } = &mut self.admission;
        queue.retain(|(id, _)| self.logins.attempts.contains_key(id));
        *tell_at = queue.front().map(|_| self.links.now + TELL_EVERY);
        let moved = |((id, told), place): (&mut (_, usize), _)| {
            (std::mem::replace(told, place) != place).then_some((*id, place))
        };
        let (places, word): (Vec<_>, _) = (queue.iter_mut().zip(1..).filter_map(moved).collect(), *word);
        let run = move || Some(Done::Places(places.into_iter().map(|(id, place)| (id, word(place))).collect()));
        self.tasks.push((Pool::Chores, Box::new(run)));
    }

    pub(super) fn send_places(&mut self, worded: Vec<(ConnectionId, Vec<u8>)>) {
        let waiting = worded.into_iter().filter(|(id, _)| self.logins.attempts.contains_key(id));
        waiting.for_each(|(id, frames)| self.links.send(id, &frames));
    }

    /// Why a login that has its claims, and `wanted` besides, could enter no map now.
    pub(super) fn vet(&mut self, id: ConnectionId, wanted: &[Claim]) -> Result<(), Reason> {
        if self.links.owner(id) != Some(crate::link::Owner::Login) {
            return Err(Reason::Disconnected);
        }
        let (address, claims) = (self.links.address(id), [&self.logins.attempts[&id].claims, wanted].concat());
        if self.strikes.shuts_out(address, &claims, self.links.now) {
            Err(Reason::ShutOut)
        } else if self.bans.covers(address, &claims, self.wall_clock()) {
            Err(Reason::Banned)
        } else if self.journal.refuses_logins() || !self.may_play() {
            Err(Reason::StoreDown)
        } else {
            Ok(())
        }
    }

    /// The map at `place`, if it has room or is among those where the login inherits a seat.
    pub(super) fn find_room(&mut self, place: Place, inherited: &[MapKey]) -> Result<MapKey, Reason> {
        let found =
            self.maps.resolve(place, self.links.now).and_then(|key| match self.maps.slots[key].has_room_for(1) {
                Err(TravelError::Full) if inherited.contains(&key) => Ok(key),
                room => room.map(|()| key),
            });
        found.map_err(|why| match why {
            TravelError::Full => Reason::MapFull,
            TravelError::Closing => Reason::MapClosed,
            TravelError::TooManyMaps => Reason::ShardFull,
            _ => Reason::UnknownMap,
        })
    }

    fn admit(&mut self, id: ConnectionId, Entry { to: place, state, record }: Entry) {
        match self.vet(id, &[]).and_then(|()| self.find_room(place, &[])) {
            Ok(map) => {
                let mut attempt = self.logins.attempts.remove(&id).expect("a login is under way");
                self.start_session(id, map, attempt.claims, (state, record), attempt.passage.take_baggage());
            }
            Err(reason) => {
                self.discard(state);
                self.abandon_login(id, &reason);
            }
        }
    }
}
