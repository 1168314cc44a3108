//! The shard's logic, apart from sockets, threads and clocks: it joins connections to logins, sessions and maps.
//!
//! Owned by the reactor, which feeds it events and the time, and carries its ticks and tasks to other threads.
//! It runs no game code, not even a `Drop`.

mod logins;
mod maps;
mod pace;
mod sessions;
mod ticks;

pub(crate) use maps::Tick;

use crate::config::Settings;
use crate::game::Parts;
use crate::link::{Links, Net, Owner, Ready};
use crate::{Config, Reason, Result, Stats};
use logins::{Logins, StepDone};
use mapbound_scene::host::contain;
use maps::{Activity, Maps};
use sessions::Sessions;
use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

/// Work that may block, for a login thread.
pub(crate) type Task = Box<dyn FnOnce() -> Option<Done> + Send>;

/// What another thread has finished.
pub(crate) enum Done {
    Tick(Box<Tick>),
    Step(Box<StepDone>),
}

pub(crate) struct Hub<N: Net> {
    /// Ticks for the scene threads to run.
    pub(crate) ticks: VecDeque<Box<Tick>>,
    /// Tasks for the login threads to run.
    pub(crate) tasks: Vec<Task>,
    links: Links<N>,
    logins: Logins,
    sessions: Sessions,
    maps: Maps,
    settings: Settings,
    /// When to look for stuck ticks next.
    next_watch: Duration,
    stopping: bool,
}

impl<N: Net> Hub<N> {
    pub(crate) fn new(net: N, parts: Parts, config: &Config, seed: u64) -> Result<Self> {
        Ok(Self {
            ticks: VecDeque::new(),
            tasks: Vec::new(),
            links: Links::new(net, &config.settings, parts.farewell),
            logins: Logins::new(parts.login),
            sessions: Sessions::default(),
            maps: Maps::new(parts.plans, config, seed)?,
            settings: config.settings.clone(),
            next_watch: Duration::ZERO,
            stopping: false,
        })
    }

    pub(crate) fn net(&mut self) -> &mut N {
        &mut self.links.net
    }

    /// Sets the time, counted from the shard's start, for the calls that follow.
    pub(crate) fn set_time(&mut self, now: Duration) {
        self.links.now = now;
    }

    fn now(&self) -> Duration {
        self.links.now
    }

    pub(crate) fn handle_accept(&mut self, socket: N::Socket, address: IpAddr) {
        if let Some(id) = self.links.accept(socket, address) {
            self.logins.start(id);
        }
    }

    pub(crate) fn handle_ready(&mut self, ready: Ready) {
        match self.links.handle_ready(ready) {
            Some(Owner::Login) => self.read_login(ready.id),
            Some(Owner::Session(player)) => self.sessions.mark_readable(player, &mut self.maps),
            Some(Owner::Closing) | None => {}
        }
    }

    pub(crate) fn handle_done(&mut self, done: Done) {
        match done {
            Done::Tick(tick) => self.finish_tick(tick),
            Done::Step(step) => self.finish_step(*step),
        }
    }

    /// Does all that is due. It follows every batch of events.
    pub(crate) fn handle_time(&mut self) {
        for ready in self.links.poll_postponed() {
            self.handle_ready(ready);
        }
        while let Some((id, owner)) = self.links.poll_expired() {
            match owner {
                Owner::Login => self.abandon_login(id, &Reason::LoginTimeout),
                Owner::Session(player) => self.handle_session_deadline(player, id),
                Owner::Closing => self.links.remove(id),
            }
        }
        self.start_due_ticks();
        while let Some((id, owner, reason)) = self.links.evicted.pop() {
            match owner {
                Owner::Session(player) => self.end_session(player, reason),
                Owner::Login | Owner::Closing => self.abandon_login(id, &reason),
            }
        }
        self.start_steps();
        self.watch_ticks();
    }

    /// When [`handle_time`](Self::handle_time) is needed, if no event comes first.
    pub(crate) fn next_wake(&self) -> Option<Duration> {
        let watch = (self.maps.in_flight > 0).then_some(self.next_watch);
        [self.links.next_wake(), self.maps.next_due(), watch].into_iter().flatten().min()
    }

    pub(crate) fn ticks_in_flight(&self) -> usize {
        self.maps.in_flight
    }

    /// Refuses the logins, and has every map run a last tick that ends its sessions.
    pub(crate) fn stop(&mut self) {
        self.stopping = true;
        self.links.stop();
        for id in self.logins.connections() {
            self.abandon_login(id, &Reason::Shutdown);
        }
        for key in self.maps.slots.keys().collect::<Vec<_>>() {
            self.close_map(key, Reason::Shutdown);
        }
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.stopping && self.maps.slots.is_empty() && self.links.len() == 0
    }

    /// Names the maps that have not closed, and where they are.
    pub(crate) fn unfinished(&self) -> Vec<String> {
        let describe = |slot: &maps::MapSlot| match slot.activity {
            Activity::Ticking(_) => format!("map {} (hook: {})", slot.id, slot.probe.get().name()),
            _ => format!("map {}", slot.id),
        };
        self.maps.slots.values().map(describe).collect()
    }

    pub(crate) fn stats(&self) -> Stats {
        let maps = self.maps.slots.values().map(|slot| (slot.id, slot.stats.clone())).collect();
        Stats { connections: self.links.len(), players: self.sessions.len(), maps, ..self.links.stats.clone() }
    }

    /// Drops a game's value on another thread.
    fn discard(&mut self, value: impl Send + 'static) {
        self.tasks.push(Box::new(move || contain(|| drop(value)).ok().and(None)));
    }
}
