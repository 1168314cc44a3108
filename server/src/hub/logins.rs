//! Takes each new connection through the steps of the game's login.
//!
//! A connection has at most one step waiting or running, so the connection limit bounds the queue.

use super::{Done, Hub, Pool};
use crate::link::{ConnectionId, Net, Owner, Progress};
use crate::login::{Claim, Effects, Exchange, FirstExchange, Verdict};
use crate::protocol::frame;
use crate::{Destination, PlayerId, Reason, TravelError};
use mapbound_scene::host::{LogGate, Sealed};
use std::collections::{BTreeMap, HashMap, VecDeque};

pub(super) struct Logins {
    first: FirstExchange,
    attempts: BTreeMap<ConnectionId, Attempt>,
    /// Attempts whose next step waits for a login thread.
    queue: VecDeque<ConnectionId>,
    running: usize,
    /// Who holds each claim: a session, or `None` for a login under way.
    pub(super) claims: HashMap<Claim, Option<PlayerId>>,
    failures_logged: LogGate,
}

struct Attempt {
    stage: Stage,
    claims: Vec<Claim>,
}

enum Stage {
    /// Waiting for the first message.
    New,
    /// Waiting for a later one.
    Reading(Exchange),
    Queued {
        exchange: Exchange,
        reads: bool,
    },
    Running,
    /// A session holds one of these claims. Its client may just have closed, which its map's next tick will find.
    Contending(Vec<Claim>, Box<Verdict>),
}

/// A step that a login thread has run.
pub(crate) struct StepDone {
    id: ConnectionId,
    effects: Effects,
    verdict: Verdict,
}

impl Logins {
    pub(super) fn new(first: FirstExchange) -> Self {
        let (attempts, queue, claims, failures_logged) = Default::default();
        Self { first, attempts, queue, running: 0, claims, failures_logged }
    }

    pub(super) fn start(&mut self, id: ConnectionId) {
        self.attempts.insert(id, Attempt { stage: Stage::New, claims: Vec::new() });
    }

    pub(super) fn connections(&self) -> Vec<ConnectionId> {
        self.attempts.keys().copied().collect()
    }

    pub(super) fn release(&mut self, claims: &[Claim]) {
        claims.iter().for_each(|claim| _ = self.claims.remove(claim));
    }

    fn set_stage(&mut self, id: ConnectionId, stage: Stage) -> Stage {
        if let Stage::Queued { .. } = stage {
            self.queue.push_back(id);
        }
        std::mem::replace(&mut self.attempts.get_mut(&id).expect("a login is under way").stage, stage)
    }

    /// Takes all of `wanted`, or tells who holds one of them.
    fn claim(&mut self, id: ConnectionId, wanted: &[Claim]) -> Result<(), Option<PlayerId>> {
        let held = &mut self.attempts.get_mut(&id).expect("a login is under way").claims;
        let wanted: Vec<_> = wanted.iter().filter(|claim| !held.contains(claim)).collect();
        if let Some(&holder) = wanted.iter().find_map(|claim| self.claims.get(claim)) {
            return Err(holder);
        }
        self.claims.extend(wanted.iter().map(|&claim| (claim.clone(), None)));
        held.reserve_exact(wanted.len());
        held.extend(wanted.into_iter().cloned());
        Ok(())
    }
}

impl<N: Net> Hub<N> {
    /// Looks for the message that a login is waiting for. What follows it stays unread.
    pub(super) fn read_login(&mut self, id: ConnectionId) {
        if !matches!(self.logins.attempts.get(&id), Some(Attempt { stage: Stage::New | Stage::Reading(_), .. })) {
            return;
        }
        // The message stays in the inbox, where it is counted, until a thread is free.
        match self.links.read(id, 0, |_keep_alives| {}) {
            Progress::Drained => {}
            Progress::Paused => {
                let exchange = match self.logins.set_stage(id, Stage::Running) {
                    Stage::Reading(exchange) => exchange,
                    _ => (self.logins.first)(),
                };
                self.logins.set_stage(id, Stage::Queued { exchange, reads: true });
            }
            Progress::Ended(reason) => self.abandon_login(id, &reason),
        }
    }

    /// The next message, or nothing if it is over budget.
    fn take_message(&mut self, id: ConnectionId) -> Vec<u8> {
        let mut message = Vec::new();
        self.links.read(id, 1, |mut frames| {
            while let Ok(Some((body, rest))) = frame::split(frames, usize::MAX) {
                message.extend_from_slice(body);
                frames = rest;
            }
        });
        message
    }

    /// Hands waiting steps to the login threads that are free.
    pub(super) fn start_steps(&mut self) {
        while self.logins.running < self.settings.login.threads
            && let Some(id) = self.logins.queue.pop_front()
        {
            if self.links.owner(id) != Some(Owner::Login) {
                continue;
            }
            let Stage::Queued { exchange, reads } = self.logins.set_stage(id, Stage::Running) else {
                unreachable!("only a queued step is in the queue")
            };
            let address = self.links.address(id);
            let message = if reads { self.take_message(id) } else { Vec::new() };
            if reads && message.is_empty() {
                self.logins.set_stage(id, Stage::Reading(exchange));
                self.links.postpone(id);
                continue;
            }
            self.logins.running += 1;
            self.tasks.push((
                Pool::Login,
                Box::new(move || {
                    let (effects, verdict) = exchange(address, &message);
                    Some(Done::Step(Box::new(StepDone { id, effects, verdict })))
                }),
            ));
        }
    }

    pub(super) fn finish_step(&mut self, StepDone { id, effects, verdict }: StepDone) {
        self.logins.running -= 1;
        self.logins.set_stage(id, Stage::Contending(effects.claims, Box::new(verdict)));
        self.links.send(id, &effects.frames);
        if let Some(time) = effects.deadline.filter(|_| self.links.owner(id) == Some(Owner::Login)) {
            self.links.set_deadline(id, self.now().saturating_add(time));
        }
        self.contend(id, true);
    }

    /// Takes the claims of a finished step and acts on its verdict, or waits once for a holder to leave.
    pub(super) fn contend(&mut self, id: ConnectionId, may_wait: bool) {
        let Some(Attempt { stage: stage @ Stage::Contending(..), .. }) = self.logins.attempts.get_mut(&id) else {
            return;
        };
        if self.links.owner(id) != Some(Owner::Login) {
            return self.forget_login(id);
        }
        let Stage::Contending(mut claims, verdict) = std::mem::replace(stage, Stage::New) else { return };
        if let Verdict::Close { .. } | Verdict::Failed { .. } = *verdict {
            claims.clear();
        }
        let Err(holder) = self.logins.claim(id, &claims) else { return self.follow(id, *verdict) };
        self.logins.set_stage(id, Stage::Contending(claims, verdict));
        if let Some(leaver) = holder.and_then(|holder| self.sessions.leavers.get_mut(&holder)) {
            leaver.rivals.retain(|rival| self.logins.attempts.contains_key(rival));
            return leaver.rivals.push(id);
        }
        match holder.filter(|_| may_wait).and_then(|holder| self.sessions.get(holder)) {
            Some(session) => self.maps.slots[session.map].rivals[0].push(id),
            None => self.abandon_login(id, &Reason::AlreadyOnline),
        }
    }

    fn follow(&mut self, id: ConnectionId, verdict: Verdict) {
        match verdict {
            Verdict::Enter(to, state) => self.admit(id, to, state),
            Verdict::Continue { exchange, reads: false } => {
                self.logins.set_stage(id, Stage::Queued { exchange, reads: false });
            }
            Verdict::Continue { exchange, reads: true } => {
                self.logins.set_stage(id, Stage::Reading(exchange));
                self.read_login(id);
            }
            Verdict::Close { reason, farewell } => {
                self.links.close_with(id, &reason, &farewell);
                self.forget_login(id);
            }
            Verdict::Failed { cause, panicked } => {
                if let Some(suppressed) = self.logins.failures_logged.admit(self.links.now) {
                    tracing::error!(address = %self.links.address(id), ?cause, suppressed, "the login failed");
                }
                *(if panicked { &mut self.trouble.panic } else { &mut self.trouble.error }) =
                    Some(format!("the login: {cause}"));
                self.abandon_login(id, &Reason::LoginFailed);
            }
        }
    }

    fn admit(&mut self, id: ConnectionId, to: Destination, state: Sealed) {
        let (address, now) = (self.links.address(id), self.now());
        let (place, pass) = to.into_parts();
        pass.into_iter().for_each(|pass| self.discard(pass));
        let found = if self.strikes.shuts_out(address, &self.logins.attempts[&id].claims, now) {
            Err(Reason::ShutOut)
        } else {
            let found =
                self.maps.resolve(place, now).and_then(|key| self.maps.slots[key].has_room_for(1).map(|()| key));
            found.map_err(|why| match why {
                TravelError::Full => Reason::MapFull,
                TravelError::Closing => Reason::MapClosed,
                TravelError::TooManyMaps => Reason::ShardFull,
                _ => Reason::UnknownMap,
            })
        };
        match found {
            Ok(map) => {
                let claims = self.logins.attempts.remove(&id).expect("a login is under way").claims;
                self.start_session(id, map, claims, state);
            }
            Err(reason) => {
                self.discard(state);
                self.abandon_login(id, &reason);
            }
        }
    }

    /// Closes a connection that has no session.
    pub(super) fn abandon_login(&mut self, id: ConnectionId, reason: &Reason) {
        self.links.close(id, reason);
        // A running step may be using its claims, so they are held until it returns.
        if !matches!(self.logins.attempts.get(&id), Some(Attempt { stage: Stage::Running, .. })) {
            self.forget_login(id);
        }
    }

    fn forget_login(&mut self, id: ConnectionId) {
        let Some(Attempt { stage, claims }) = self.logins.attempts.remove(&id) else { return };
        self.logins.release(&claims);
        let Logins { queue, attempts, .. } = &mut self.logins;
        if queue.len() > 2 * attempts.len() {
            queue.retain(|id| attempts.contains_key(id));
        }
        if !matches!(stage, Stage::New) {
            self.discard(stage);
        }
    }
}
