//! The shard's logic, apart from sockets, threads and clocks: it joins connections to logins, sessions and maps.
//!
//! Owned by the reactor, which feeds it events and the time, and carries its ticks and tasks to other threads.
//! It runs no game code, not even a `Drop`.

mod admission;
mod aims;
mod bans;
mod claims;
pub(crate) mod cluster;
mod desks;
mod figures;
mod jobs;
mod journal;
pub(crate) mod lease;
mod letters;
mod linda;
mod logins;
mod maps;
mod orders;
mod pace;
mod schedule;
mod sessions;
mod stop;
mod stored_maps;
mod strikes;
mod tasks;
mod ticks;
mod topics;
mod travel;
mod tuples;

pub(crate) use bans::BanChange;
pub use bans::{Ban, Banned};
pub(crate) use figures::Detail;
pub(crate) use maps::Tick;
pub use orders::PlayerInfo;
pub(crate) use tasks::{Done, Pool, Task};

use crate::config::Settings;
use crate::game::Parts;
use crate::link::{Links, Net, Owner, Port, Ready};
use crate::login::Services;
use crate::store::Database;
use crate::store::shared::LeaseId;
use crate::{Config, MapId, Reason, Result};
use admission::Admission;
use claims::Claims;
use cluster::Cluster;
use desks::Desks;
use jobs::Jobs;
use journal::Journal;
use lease::Tenure;
use linda::Linda;
use logins::Logins;
use mapbound_scene::host::{LogGate, contain};
use maps::Maps;
use sessions::Sessions;
use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;
use strikes::Strikes;
use topics::Topics;
use tuples::Tuples;

/// The latest faults of the game, for the test kit to show.
#[derive(Default)]
pub(crate) struct Trouble {
    pub(crate) error: Option<String>,
    pub(crate) panic: Option<String>,
}

pub(crate) struct Hub<N: Net> {
    /// Ticks for the scene threads to run.
    pub(crate) ticks: VecDeque<Box<Tick>>,
    /// Tasks for the pools to run. Login steps and jobs come no faster than their threads fall free.
    pub(crate) tasks: Vec<(Pool, Task)>,
    pub(crate) jobs: Jobs,
    pub(crate) trouble: Trouble,
    /// The time that the reactor has spent at work.
    pub(crate) busy: Duration,
    links: Links<N>,
    logins: Logins,
    claims: Claims,
    admission: Admission,
    journal: Journal,
    /// Only a shard on PostgreSQL has one.
    tenure: Option<Box<Tenure>>,
    cluster: Option<Box<Cluster>>,
    desks: Desks,
    sessions: Sessions,
    maps: Maps,
    topics: Topics,
    tuples: Tuples,
    linda: Linda,
    strikes: Strikes,
    chores: Vec<Box<dyn FnOnce() + Send>>,
    failures_logged: LogGate,
    settings: Settings,
    /// When to look for stuck ticks next.
    next_watch: Duration,
    bans: bans::Bans,
    /// The time since 1970 at which the shard started.
    started: Duration,
    /// It admits nobody else.
    draining: bool,
    stopping: bool,
    /// With the latest time at which it ends.
    stop_stage: Option<(stop::StopStage, Duration)>,
}

/// Fails as [`Hub::new`] would. Scenes that are stored are made from their default.
pub(crate) fn check(parts: Parts, config: &Config) -> Result {
    Services::new(config, 0)?;
    let mut maps = Maps::new(parts.plans, config, 0, parts.has_store)?;
    maps.poll_loads().into_iter().for_each(|(key, _)| maps.handle_load(key, None, Duration::ZERO));
    maps.prepare()
}

impl<N: Net> Hub<N> {
    pub(crate) fn new(
        net: N,
        parts: Parts,
        config: &Config,
        (seed, started): (u64, Duration),
        storage: Option<Box<dyn Database>>,
        lease: Option<LeaseId>,
    ) -> Result<Self> {
        let member = config.settings.cluster.shard.clone().zip(lease).zip(parts.crossing);
        let cluster = member.map(|((name, lease), crossing)| Box::new(Cluster::new(name, lease, crossing)));
        let mut hub = Self {
            ticks: VecDeque::new(),
            tasks: Vec::new(),
            links: Links::new(net, &config.settings, &parts),
            logins: Logins::new(parts.login, Services::new(config, lease.unwrap_or(0))?),
            claims: Claims::default(),
            admission: Admission::new(parts.queued),
            desks: Desks::new(cluster.is_some()),
            tenure: None,
            cluster,
            busy: Duration::ZERO,
            sessions: Sessions::default(),
            maps: Maps::new(parts.plans, config, seed, storage.is_some())?,
            journal: Journal::new(storage),
            settings: config.settings.clone(),
            jobs: Jobs::default(),
            trouble: Trouble::default(),
            topics: Topics::default(),
            tuples: Tuples::new(&config.settings.linda),
            linda: Linda::default(),
            strikes: Strikes::new(&config.settings.limits),
            chores: Vec::new(),
            failures_logged: LogGate::default(),
            next_watch: Duration::ZERO,
            bans: bans::Bans::default(),
            started,
            draining: false,
            stopping: false,
            stop_stage: None,
        };
        hub.change_bans(None, Box::new(|| ()));
        hub.load_first_scenes()?;
        hub.maps.prepare()?;
        Ok(hub)
    }

    pub(crate) fn net(&mut self) -> &mut N {
        &mut self.links.net
    }

    /// Sets the time, counted from the shard's start, for the calls that follow.
    pub(crate) fn set_time(&mut self, now: Duration) {
        self.links.now = now;
        self.tuples.space.set_time(now);
        self.answer_waiters();
    }

    fn now(&self) -> Duration {
        self.links.now
    }

    /// The time since 1970.
    fn wall_clock(&self) -> Duration {
        self.started + self.now()
    }

    pub(crate) fn handle_accept(&mut self, socket: N::Socket, address: IpAddr, port: Port) {
        match (self.links.accept(socket, address, port), port) {
            (Some(id), Port::Game) if self.bans.covers(self.links.address(id), &[], self.wall_clock()) => {
                self.links.close(id, &Reason::Banned);
            }
            (Some(id), Port::Game) => self.logins.start(id),
            (Some(id), Port::Linda) => self.start_linda_client(id),
            (None, _) => {}
        }
    }

    pub(crate) fn handle_ready(&mut self, ready: Ready) {
        match self.links.handle_ready(ready) {
            Some(Owner::Login) => self.read_login(ready.id),
            Some(Owner::Session(player)) => self.sessions.mark_readable(player, &mut self.maps),
            Some(Owner::Linda) => self.linda.handle_ready(ready.id),
            Some(Owner::Closing) | None => {}
        }
    }

    pub(crate) fn handle_done(&mut self, done: Done) {
        match done {
            Done::Tick(tick) if self.may_play() => self.finish_turn(tick),
            Done::Tick(tick) => self.tenure.as_mut().expect("only a lease stops play").held.push(tick),
            Done::Lease(renewed) => self.finish_renewal(*renewed),
            Done::Job(job) => self.finish_job(job),
            Done::Step(step) => self.finish_step(*step),
            Done::Store(applied) => self.finish_batch(*applied),
            Done::Places(worded) => self.send_places(worded),
        }
    }

    /// Does all that is due. It follows every batch of events.
    pub(crate) fn handle_time(&mut self) {
        self.links.drain_due();
        self.links.limit_memory();
        for ready in self.links.poll_postponed() {
            self.handle_ready(ready);
        }
        while let Some((id, owner)) = self.links.poll_expired() {
            match owner {
                Owner::Login => self.abandon_login(id, &Reason::LoginTimeout),
                Owner::Session(player) => self.handle_session_deadline(player, id),
                Owner::Linda => self.drop_linda_client(id, &Reason::LoginTimeout),
                Owner::Closing => self.links.remove(id),
            }
        }
        self.answer_waiters();
        self.handle_evictions();
        self.serve_linda();
        self.expire_durable_requests();
        self.call_heirs();
        self.serve_queue();
        if self.cluster.is_some() {
            self.handle_cluster_time();
        }
        self.start_renewal();
        self.start_batch();
        self.advance_stop();
        self.start_due_turns();
        self.start_steps();
        self.handle_evictions();
        self.start_jobs();
        self.watch_turns();
        if !self.chores.is_empty() {
            let chores = std::mem::take(&mut self.chores);
            let run = move || chores.into_iter().for_each(|chore| _ = contain(chore));
            self.tasks.push((
                Pool::Chores,
                Box::new(move || {
                    run();
                    None
                }),
            ));
        }
    }

    fn handle_evictions(&mut self) {
        self.report_relinked();
        while let Some((id, owner, reason)) = self.links.evicted.pop() {
            match owner {
                Owner::Session(player) => self.end_session(player, reason),
                Owner::Linda => self.drop_linda_client(id, &reason),
                Owner::Login | Owner::Closing => self.abandon_login(id, &reason),
            }
        }
    }

    /// When [`handle_time`](Self::handle_time) is needed, if no event comes first.
    pub(crate) fn next_wake(&self) -> Option<Duration> {
        let watch = (self.maps.in_flight > 0).then_some(self.next_watch);
        let at_once = (self.linda.has_work() || self.claims.has_freed()).then_some(self.now());
        let tuples = [self.tuples.space.next_deadline(), self.desks.next_deadline()];
        let turn = self.maps.next_due().filter(|_| self.may_play());
        let world =
            [self.tenure.as_ref().and_then(|it| it.next_wake()), self.cluster.as_ref().and_then(|it| it.next_wake())];
        let others = [self.links.next_wake(), turn, self.journal.next_wake(), self.admission.tell_at];
        others.into_iter().chain(tuples).chain(world).chain([at_once, watch, self.stage_deadline()]).flatten().min()
    }

    pub(crate) fn ticks_in_flight(&self) -> usize {
        self.maps.in_flight - self.tenure.as_ref().map_or(0, |tenure| tenure.held.len())
    }

    /// A map that no scene thread has.
    pub(crate) fn resting_map(&self, id: MapId) -> Option<&Tick> {
        self.maps.slots[self.maps.find(id)?].tick.as_deref()
    }

    /// Drops a game's value on another thread.
    fn discard(&mut self, value: impl Send + 'static) {
        self.off_reactor(move || drop(value));
    }

    fn off_reactor(&mut self, chore: impl FnOnce() + Send + 'static) {
        self.chores.push(Box::new(chore));
    }
}
