//! A whole shard inside `cargo test`: the real logic on one thread, with virtual time and fake clients.
//!
//! Only the sockets, the threads, the clock and the disk are replaced. The seed decides how long each tick, login step and
//! job takes, and so how they interleave, as well as each map's random numbers. The same seed gives the same run.
//!
//! ```
//! use mapbound::prelude::*;
//! use mapbound::testing::Sim;
//!
//! struct Parrot;
//!
//! impl Player for Parrot {
//!     type Message<'a> = String;
//!
//!     fn on_message(&mut self, cx: &mut PlayerContext<Self>, text: String) -> Result {
//!         cx.reply(text);
//!         Ok(())
//!     }
//! }
//! # struct Room;
//! # impl Scene for Room { type Player = Parrot; }
//!
//! let mut sim = Sim::new(Game::new(|_| Ok(Step::enter(0, Parrot))).map(0, || Room), 7);
//! let client = sim.connect();
//! sim.send(client, "let me in");
//! sim.send(client, "hello");
//! assert_eq!(sim.recv::<String>(client), "hello");
//! ```

mod clients;
#[cfg(feature = "store")]
mod disk;
mod resume;
mod wire;

pub use clients::Client;
#[cfg(feature = "store")]
pub use disk::{Disk, DiskFault, DiskUsage};

use crate::hub::{Done, Hub, Pool, Task, Tick};
use crate::store::Database;
use crate::{Config, Game, MapId, Player, Players, Result, Rng, Scene, Stats};
use clients::ClientState;
use mapbound_scene::host::Turn;
use resume::Resumer;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;
use wire::Wire;

/// A simulated shard. Time passes only in the methods that say so.
///
/// A hook, login or job that panics fails the test, unless [`allow_panics`](Self::allow_panics) has been called.
pub struct Sim {
    hub: Hub<Wire>,
    now: Duration,
    seed: u64,
    rng: Rng,
    /// What other threads are doing, by when it ends and then by when it began.
    agenda: BTreeMap<(Duration, u64), Event>,
    scheduled: u64,
    clients: Vec<ClientState>,
    resumers: BTreeMap<Client, Resumer>,
    jitter: Duration,
    stalls: BTreeMap<MapId, Duration>,
    job_stalls: VecDeque<Duration>,
    store_delay: Duration,
    #[cfg(feature = "store")]
    disk: Option<Disk>,
    panics_allowed: bool,
    keep_alive_every: Duration,
    shutdown_timeout: Duration,
    stopped: bool,
}

enum Event {
    Tick(Box<Tick>),
    Task(#[cfg_attr(not(feature = "store"), expect(dead_code, reason = "only a crash asks which"))] Pool, Task),
    KeepAlive(Client),
}

impl Sim {
    /// Starts `game` with the default settings.
    ///
    /// # Panics
    ///
    /// If the game cannot start.
    #[track_caller]
    pub fn new<P: Player>(game: Game<P>, seed: u64) -> Self {
        Self::with_config(game, &Config::default(), seed).expect("the game can start")
    }

    /// Starts `game` with `config`. If it has a store, that is new and in memory, whatever `store.url` says.
    pub fn with_config<P: Player>(game: Game<P>, config: &Config, seed: u64) -> Result<Self> {
        #[cfg(feature = "store")]
        if game.parts.has_store {
            return Self::with_disk(game, config, seed, &Disk::default());
        }
        Self::start(game, config, seed, None)
    }

    fn start<P: Player>(
        game: Game<P>,
        config: &Config,
        seed: u64,
        storage: Option<(Box<dyn Database>, Duration)>,
    ) -> Result<Self> {
        let (database, started) = storage.filter(|_| game.parts.has_store).unzip();
        let (mut rng, mut config) = (Rng::with_seed(seed), config.clone());
        // These defaults follow the machine, and a run must not.
        (config.settings.shard.scene_threads, config.settings.passwords.threads) = (2, 2);
        // The least that Argon2 takes, since no real password is at stake.
        config.settings.passwords.memory_kib = 8;
        Ok(Self {
            hub: Hub::new(
                Wire::default(),
                game.parts,
                &config,
                (rng.u64(..), started.unwrap_or_default()),
                database,
                None,
            )?,
            now: Duration::ZERO,
            seed,
            rng,
            agenda: BTreeMap::new(),
            scheduled: 0,
            clients: Vec::new(),
            resumers: BTreeMap::new(),
            jitter: Duration::from_millis(5),
            stalls: BTreeMap::new(),
            job_stalls: VecDeque::new(),
            store_delay: Duration::ZERO,
            #[cfg(feature = "store")]
            disk: None,
            panics_allowed: false,
            keep_alive_every: config.settings.net.idle_timeout / 3,
            shutdown_timeout: config.settings.shard.shutdown_timeout,
            stopped: false,
        })
    }

    /// The virtual time since the start.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// Lets `time` pass. It costs only the ticks in it: time in which every map sleeps is free.
    #[track_caller]
    pub fn run_for(&mut self, time: Duration) {
        self.run_until(time, |_| false);
    }

    /// Lets time pass until `condition` holds, but no more than `limit`. Tells whether it holds. The condition is
    /// tried after every event.
    #[track_caller]
    pub fn run_until(&mut self, limit: Duration, mut condition: impl FnMut(&Self) -> bool) -> bool {
        let end = self.now.saturating_add(limit);
        while !condition(self) {
            if !self.step_before(end) {
                self.now = end;
                self.hub.set_time(end);
                return condition(self);
            }
        }
        true
    }

    /// Runs the next event, such as the start or the end of one tick, so that a test can act between any two.
    /// Gives `false` if nothing will ever happen.
    #[track_caller]
    pub fn step(&mut self) -> bool {
        // A timer of `Duration::MAX` is a way to say never, and the clock would overflow on reaching it.
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
        self.step_before(CENTURY)
    }

    /// Sets the longest that a tick, a login step, a job or a commit takes: 5 ms by default. Beyond a map's period, ticks
    /// overrun, and the orders of a shard under stress turn up.
    pub fn set_jitter(&mut self, longest: Duration) {
        self.jitter = longest;
    }

    /// Makes the next tick of `map` take `time`.
    pub fn stall(&mut self, map: impl Into<MapId>, time: Duration) {
        self.stalls.insert(map.into(), time);
    }

    /// Makes the next job fail with [`JobError::Injected`](crate::JobError::Injected), without running it.
    pub fn fail_next_job(&mut self) {
        self.hub.jobs.to_fail += 1;
    }

    /// Makes the next job that starts take `time`.
    pub fn stall_next_job(&mut self, time: Duration) {
        self.job_stalls.push_back(time);
    }

    /// The last error of a login, or that a hook has logged, with where it was.
    pub fn last_error(&self) -> Option<&str> {
        self.hub.trouble.error.as_deref()
    }

    /// Lets the game panic with the consequences that it has on a real shard.
    pub fn allow_panics(&mut self) {
        self.panics_allowed = true;
    }

    /// The scene of `map`, if it is open and an `S`.
    pub fn scene<S: Scene>(&self, map: impl Into<MapId>) -> Option<&S> {
        self.find(map.into())?.map.state().0?.downcast_ref()
    }

    /// The players on `map`, if it is open.
    pub fn players<P: Player>(&self, map: impl Into<MapId>) -> Option<&Players<P>> {
        self.find(map.into())?.map.state().1.downcast_ref()
    }

    /// The shard's figures.
    pub fn stats(&self) -> Stats {
        self.hub.stats(crate::hub::Detail::AllMaps)
    }

    /// Stops the shard as SIGTERM does, letting time pass until it has. The clients can still read what is left.
    #[track_caller]
    pub fn stop(&mut self) -> Result {
        self.stopped = true;
        self.hub.stop();
        // A real shard lets its pools finish too: the last chores log failed jobs and drop the game's values.
        let has_tasks = |sim: &Self| sim.agenda.values().any(|event| matches!(event, Event::Task(..)));
        self.run_until(self.shutdown_timeout, |sim| sim.hub.has_stopped() && !has_tasks(sim));
        self.hub.finish()
    }

    fn find(&self, id: MapId) -> Option<&Tick> {
        let mut in_flight = self.agenda.values().filter_map(|event| match event {
            Event::Tick(tick) => Some(&**tick),
            _ => None,
        });
        self.hub.resting_map(id).or_else(|| in_flight.find(|tick| tick.id == id))
    }

    /// Plays the reactor for one turn, unless nothing happens by `end`.
    #[track_caller]
    fn step_before(&mut self, end: Duration) -> bool {
        self.serve_resumers();
        if let Some(ready) = self.hub.net().prompt.pop_front() {
            self.hub.handle_ready(ready);
        } else {
            let finishes = self.agenda.first_key_value().map(|(key, _)| key.0);
            let next = finishes.into_iter().chain(self.hub.next_wake()).min();
            let Some(next) = next.filter(|&next| next <= end) else { return false };
            self.now = self.now.max(next);
            self.hub.set_time(self.now);
            if let Some(first) = self.agenda.first_entry().filter(|first| first.key().0 <= self.now) {
                let event = first.remove();
                self.finish(event);
            }
        }
        if let Some(panic) = self.hub.trouble.panic.take().filter(|_| !self.panics_allowed) {
            panic!("the game panicked at {:?} (seed {}): {panic}", self.now, self.seed);
        }
        self.hub.handle_time();
        self.start_work();
        self.serve_resumers();
        true
    }

    fn finish(&mut self, event: Event) {
        match event {
            Event::Tick(mut tick) => {
                tick.run();
                self.hub.handle_done(Done::Tick(tick));
            }
            Event::Task(_, task) => task().into_iter().for_each(|done| self.hub.handle_done(done)),
            Event::KeepAlive(client) => self.keep_alive(client),
        }
    }

    fn start_work(&mut self) {
        while let Some(mut tick) = self.hub.ticks.pop_front() {
            let stall = if tick.input.beat.turn == Turn::Tick { self.stalls.remove(&tick.id) } else { None };
            tick.took = stall.unwrap_or_else(|| self.random_time());
            self.schedule(tick.took, Event::Tick(tick));
        }
        for (pool, task) in std::mem::take(&mut self.hub.tasks) {
            let time = self.job_stalls.pop_front_if(|_| pool == Pool::Jobs).unwrap_or_else(|| self.random_time());
            let delay = if pool == Pool::Store { self.store_delay } else { Duration::ZERO };
            self.schedule(time.saturating_add(delay), Event::Task(pool, task));
        }
    }

    /// Mostly short, as real work is.
    fn random_time(&mut self) -> Duration {
        let longest = self.jitter.as_micros() as u64 >> self.rng.u32(0..6);
        Duration::from_micros(1 + self.rng.u64(0..=longest))
    }

    fn schedule(&mut self, after: Duration, event: Event) {
        self.scheduled += 1;
        self.agenda.insert((self.now.saturating_add(after), self.scheduled), event);
    }
}
