//! Takes each new connection through the steps of the game's login.
//!
//! A connection has at most one step waiting or running, so the connection limit bounds the queue.

use super::cluster::{Hold, Passage};
use super::journal::Asker;
use super::{Done, Hub, Pool};
use crate::Reason;
use crate::link::{ConnectionId, Net, Owner, Progress};
use crate::login::{Call, Claim, Departure, Effects, Entry, Exchange, FirstExchange, Services, Verdict, Wait};
use crate::protocol::frame;
use crate::store::{Query, Reply};
use mapbound_scene::host::LogGate;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub(super) struct Logins {
    first: FirstExchange,
    services: Arc<Services>,
    pub(super) attempts: BTreeMap<ConnectionId, Attempt>,
    /// For the login threads and for the hashers: the attempts whose next step waits, and how many steps are running.
    queues: [(VecDeque<ConnectionId>, usize); 2],
    failures_logged: LogGate,
}

pub(super) struct Attempt {
    pub(super) stage: Stage,
    pub(super) claims: Vec<Claim>,
    pub(super) passage: Passage,
    /// The game has set its deadline.
    extended: bool,
}

pub(super) enum Stage {
    /// Waiting for the first message.
    New,
    /// Waiting for a later one.
    Reading(Exchange),
    /// Waiting for the store.
    Asking(Exchange),
    Queued(Exchange, Given),
    Running,
    /// It wants these claims, and somebody else may hold one.
    Contending(Vec<Claim>, Box<Verdict>),
    /// It has them on this shard, and another shard may hold one.
    Holding(Box<Hold>),
    /// Waiting for the shard to have room.
    Waiting(Box<Entry>),
    /// It is bound for another shard, and waits for the jobs of the session that it was.
    Parting(Exchange),
    /// Waiting for the store to have its ticket.
    Ticketed(Box<Departure>),
}

/// What a step that is ready to run gets.
pub(super) enum Given {
    Nothing,
    Message,
    Hasher,
    Reply(Box<Reply>),
}

/// A step that another thread has run.
pub(crate) struct StepDone {
    id: ConnectionId,
    queue: usize,
    effects: Effects,
    verdict: Verdict,
}

impl Logins {
    pub(super) fn new(first: FirstExchange, services: Services) -> Self {
        let (attempts, queues, failures_logged) = Default::default();
        Self { first, services: Arc::new(services), attempts, queues, failures_logged }
    }

    pub(super) fn start(&mut self, id: ConnectionId) {
        self.attempts
            .insert(id, Attempt { stage: Stage::New, claims: Vec::new(), passage: Passage::None, extended: false });
    }

    pub(super) fn connections(&self) -> Vec<ConnectionId> {
        self.attempts.keys().copied().collect()
    }

    /// Queues a step that has nothing to wait for.
    pub(super) fn queue(&mut self, id: ConnectionId, exchange: Exchange) {
        self.set_stage(id, Stage::Queued(exchange, Given::Nothing));
    }

    pub(super) fn set_stage(&mut self, id: ConnectionId, stage: Stage) -> Stage {
        if let Stage::Queued(_, given) = &stage {
            self.queues[usize::from(matches!(given, Given::Hasher))].0.push_back(id);
        }
        std::mem::replace(&mut self.attempts.get_mut(&id).expect("a login is under way").stage, stage)
    }
}

impl<N: Net> Hub<N> {
    /// Looks for the message that a login is waiting for. What follows it stays unread.
    pub(super) fn read_login(&mut self, id: ConnectionId) {
        let stage = self.logins.attempts.get(&id).map(|attempt| &attempt.stage);
        let Some(stage @ (Stage::New | Stage::Reading(_) | Stage::Waiting(_))) = stage else { return };
        let queued = matches!(stage, Stage::Waiting(_));
        // The message stays in the inbox, where it is counted, until a thread is free.
        match self.links.read(id, 0, |_keep_alives| {}) {
            Progress::Ended(reason) => self.abandon_login(id, &reason),
            _ if let Some(ticket) = self.links.take_ticket(id) => match &self.cluster {
                Some(cluster) => self.logins.queue(id, (cluster.crossing.arrive)(ticket)),
                None => self.abandon_login(id, &Reason::BadTicket),
            },
            Progress::Paused if queued && self.links.has_hung_up(id) => self.abandon_login(id, &Reason::Disconnected),
            Progress::Paused if !queued => {
                let exchange = match self.logins.set_stage(id, Stage::Running) {
                    Stage::Reading(exchange) => exchange,
                    _ => (self.logins.first)(),
                };
                self.logins.set_stage(id, Stage::Queued(exchange, Given::Message));
            }
            Progress::Paused | Progress::Drained => {}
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

    /// Hands waiting steps to the threads that are free.
    pub(super) fn start_steps(&mut self) {
        let pools = [(Pool::Login, self.settings.login.threads), (Pool::Hashers, self.settings.passwords.threads)];
        for (queue, (pool, threads)) in pools.into_iter().enumerate() {
            while self.logins.queues[queue].1 < threads
                && let Some(id) = self.logins.queues[queue].0.pop_front()
            {
                if let Some((exchange, call, reply)) = self.prepare_step(id) {
                    self.logins.queues[queue].1 += 1;
                    let run = move || {
                        let (effects, verdict) = exchange(call, reply);
                        Some(Done::Step(Box::new(StepDone { id, queue, effects, verdict })))
                    };
                    self.tasks.push((pool, Box::new(run)));
                }
            }
        }
    }

    fn prepare_step(&mut self, id: ConnectionId) -> Option<(Exchange, Call, Option<Reply>)> {
        self.links.owner(id).filter(|&owner| owner == Owner::Login)?;
        let Stage::Queued(exchange, given) = self.logins.set_stage(id, Stage::Running) else {
            unreachable!("only a queued step is in the queue")
        };
        let (address, reads) = (self.links.address(id), matches!(given, Given::Message));
        let message = if reads { self.take_message(id) } else { Vec::new() };
        if reads && message.is_empty() {
            self.logins.set_stage(id, Stage::Reading(exchange));
            self.links.postpone(id);
            return None;
        }
        // Under a lasting storm each login reaches a hasher with its time nearly up, and every hash would be wasted.
        if matches!(given, Given::Hasher) && !self.logins.attempts[&id].extended {
            self.links.set_deadline(id, self.now() + self.settings.login.timeout);
        }
        let call = Call { address, message, now: self.now(), services: self.logins.services.clone() };
        Some((exchange, call, if let Given::Reply(reply) = given { Some(*reply) } else { None }))
    }

    pub(super) fn finish_step(&mut self, StepDone { id, queue, effects, verdict }: StepDone) {
        self.logins.queues[queue].1 -= 1;
        self.logins.set_stage(id, Stage::Contending(effects.claims, Box::new(verdict)));
        if let Some((baggage, attempt)) = effects.baggage.zip(self.logins.attempts.get_mut(&id)) {
            attempt.passage = Passage::Inbound(baggage);
        }
        self.admission.aims.extend(effects.aim.map(|aim| (id, aim)));
        self.links.send(id, &effects.frames);
        if let Some(time) = effects.deadline.filter(|_| self.links.owner(id) == Some(Owner::Login)) {
            self.links.set_deadline(id, self.now().saturating_add(time));
            self.logins.attempts.entry(id).and_modify(|attempt| attempt.extended = true);
        }
        self.contend(id, true);
    }

    pub(super) fn answer_login(&mut self, id: ConnectionId, reply: Reply) {
        if self.logins.attempts.contains_key(&id) {
            match (self.logins.set_stage(id, Stage::New), reply) {
                (Stage::Holding(hold), Reply::Holdings(others)) => self.handle_hold(id, hold, &others),
                (Stage::Asking(exchange), reply) => {
                    self.logins.set_stage(id, Stage::Queued(exchange, Given::Reply(Box::new(reply))));
                }
                _ => unreachable!("a login waits for the answer to its query"),
            }
        }
    }

    fn wait_for(&mut self, id: ConnectionId, exchange: Exchange, wait: Wait) {
        match wait {
            Wait::Nothing | Wait::NoGuest(_) => self.logins.queue(id, exchange),
            Wait::Message => {
                self.logins.set_stage(id, Stage::Reading(exchange));
                self.read_login(id);
            }
            _ if wait.redeems() && self.cluster.is_none() => {
                self.discard(exchange);
                self.abandon_login(id, &Reason::BadTicket);
            }
            Wait::Store(query) if matches!(*query, Query::FindCharacter(_)) && !self.journal.exists() => {
                self.logins.set_stage(id, Stage::Queued(exchange, Given::Reply(Box::new(Reply::Character(None)))));
            }
            _ if !self.journal.exists() => {
                self.discard(exchange);
                let cause = "the game has no store; add one with `Game::with_store`".into();
                self.follow(id, Verdict::Failed { cause, panicked: false });
            }
            Wait::Hasher => _ = self.logins.set_stage(id, Stage::Queued(exchange, Given::Hasher)),
            Wait::Store(query) => {
                self.logins.set_stage(id, Stage::Asking(exchange));
                if self.journal.refuses_logins() {
                    return self.abandon_login(id, &Reason::StoreDown);
                }
                self.journal.ask(Asker::Login(id), *query);
            }
        }
    }

    /// Acts on a step whose claims are held.
    pub(super) fn follow(&mut self, id: ConnectionId, verdict: Verdict) {
        match verdict {
            Verdict::Enter(entry) => self.seek_admission(id, entry),
            Verdict::Continue(exchange, wait) => self.wait_for(id, exchange, wait),
            Verdict::Leave(departure) => self.store_ticket(id, departure),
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

    /// Closes a connection that has no session.
    pub(super) fn abandon_login(&mut self, id: ConnectionId, reason: &Reason) {
        self.links.close(id, reason);
        // A running step may be using its claims, so they are held until it returns.
        if !matches!(self.logins.attempts.get(&id), Some(Attempt { stage: Stage::Running, .. })) {
            self.forget_login(id);
        }
    }

    pub(super) fn forget_login(&mut self, id: ConnectionId) {
        let Some(Attempt { stage, claims, .. }) = self.logins.attempts.remove(&id) else { return };
        self.release(&claims);
        self.admission.seated.remove(&id);
        self.forget_aim(id);
        let Logins { queues, attempts, .. } = &mut self.logins;
        for (queue, _) in queues.iter_mut().filter(|(queue, _)| queue.len() > 2 * attempts.len()) {
            queue.retain(|id| attempts.contains_key(id));
        }
        if !matches!(stage, Stage::New) {
            self.discard(stage);
        }
    }
}
