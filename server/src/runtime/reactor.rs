//! The reactor thread: it waits for sockets, other threads and deadlines, and tells the hub.

use super::bus::Bus;
use super::enet::UDP;
use super::listeners::{LISTENER, Listeners};
use super::pool::Pool;
use super::scene_threads::SceneThreads;
use super::sockets::{self, Socket, Sockets};
use crate::hub::{Detail, Done, Hub};
use crate::link::Port;
use crate::{Result, Stats};
use anyhow::Context as _;
use crossbeam_channel::{Receiver, Sender};
use mio::{Events, Token, Waker};
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(super) const WAKER: Token = Token(0);

/// A scene thread wakes the reactor once for a run of short ticks. This is the longest that a finished one waits
/// if the next turns out to be slow.
const COLLECT_AFTER: Duration = Duration::from_millis(5);

/// How many messages from other shards one turn handles.
const HEARD_MAX: usize = 1024;

pub(super) enum Notice {
    Done(Done),
    /// A client is through its handshakes.
    Enter(Box<super::door::Visitor>),
    /// An operator's.
    Order(Box<dyn FnOnce(&mut Reactor) + Send>),
    Stop,
}

/// The way to the reactor from other threads. The work that it has handed out bounds the channel.
#[derive(Clone, Debug)]
pub(super) struct Postbox {
    pub(super) notices: Sender<Notice>,
    pub(super) waker: Arc<Waker>,
}

impl Postbox {
    /// Leaves a notice for the reactor's next turn. One that comes after the reactor has stopped is dropped.
    pub(super) fn leave(&self, notice: Notice) {
        _ = self.notices.send(notice);
    }

    pub(super) fn wake(&self) {
        _ = self.waker.wake();
    }

    pub(super) fn deliver(&self, notice: Notice) {
        self.leave(notice);
        self.wake();
    }
}

pub(super) struct Reactor {
    pub(super) hub: Hub<Sockets>,
    pub(super) listeners: Listeners,
    pub(super) notices: Receiver<Notice>,
    pub(super) scene_threads: SceneThreads,
    /// In the order of [`hub::Pool`](crate::hub::Pool).
    pub(super) pools: [Pool; 6],
    pub(super) bus: Option<Bus>,
    /// The last turn may have left messages on the bus.
    pub(super) has_unheard: bool,
    pub(super) shutdown_timeout: Duration,
    pub(super) started: Instant,
    /// Set once the shard has been told to stop.
    pub(super) give_up_at: Option<Duration>,
}

impl Reactor {
    pub(super) fn run(mut self) -> Result {
        let mut events = Events::with_capacity(1024);
        while !self.hub.has_stopped() && self.give_up_at.is_none_or(|limit| self.started.elapsed() < limit) {
            let timeout = self.timeout();
            match self.hub.net().prompt.poll(&mut events, timeout) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                polled => polled.context("cannot wait for the sockets")?,
            }
            self.turn(&events);
        }
        let finished = self.hub.finish();
        self.hub.net().enet.transmit();
        finished?;
        let deadline = self.started + self.give_up_at.unwrap_or_default();
        self.pools.into_iter().for_each(|pool| pool.finish(deadline));
        Ok(())
    }

    fn timeout(&mut self) -> Option<Duration> {
        let due = [self.hub.next_wake(), self.hub.net().enet.next_wake(), self.listeners.due, self.give_up_at]
            .into_iter()
            .chain([self.has_unheard.then_some(Duration::ZERO)])
            .flatten()
            .min();
        let timeout = due.map(|due| due.saturating_sub(self.started.elapsed()));
        timeout.map(|timeout| if self.hub.ticks_in_flight() > 1 { timeout.min(COLLECT_AFTER) } else { timeout })
    }

    fn turn(&mut self, events: &Events) {
        let now = self.read_clock();
        // Only those that are here already, so that a stream of them cannot keep the sockets waiting.
        for _ in 0..self.notices.len() {
            match self.notices.try_recv() {
                Ok(Notice::Done(done)) => {
                    // The process may have stood still since the last, and its lease have run out.
                    if self.hub.has_lease() {
                        self.read_clock();
                    }
                    self.hub.handle_done(done);
                }
                Ok(Notice::Enter(visitor)) if !self.hub.is_stopping() => {
                    self.hub.handle_accept(visitor.stream.into(), visitor.address, Port::Game);
                }
                Ok(Notice::Enter(_)) => {}
                Ok(Notice::Order(order)) => order(self),
                Ok(Notice::Stop) => self.stop(now),
                Err(_) => break,
            }
        }
        // The hub stops by itself when it can no longer save.
        if self.hub.is_stopping() && self.give_up_at.is_none() {
            self.stop(now);
        }
        for event in events {
            match event.token() {
                WAKER => {}
                UDP => self.hub.net().enet.handle_ready(),
                LISTENER => self.listeners.handle_ready(now),
                _ => self.hub.handle_ready(sockets::ready(event)),
            }
        }
        self.listeners.accept_due(now, |socket, address, port| self.hub.handle_accept(socket, address, port));
        std::mem::take(&mut self.hub.net().fresh).into_iter().for_each(|ready| self.hub.handle_ready(ready));
        self.serve_enet();
        self.hear_shards();
        self.read_clock();
        self.hub.handle_time();
        self.scene_threads.submit(&mut self.hub.ticks);
        self.hub.net().enet.transmit();
        if let Some(bus) = &mut self.bus {
            self.hub.poll_outbound().into_iter().for_each(|(to, message)| bus.send(to, message));
            if let Some((door, shards)) = self.listeners.door.as_ref().zip(self.hub.poll_shard_addresses()) {
                door.admit_pages_of(shards);
            }
        }
        self.hub.tasks.drain(..).for_each(|(pool, task)| self.pools[pool as usize].submit(task));
        self.hub.busy += self.started.elapsed() - now;
    }

    pub(super) fn stats(&self, detail: Detail) -> Stats {
        let failed_handshakes = self.listeners.door.as_ref().map_or(0, |door| door.failures());
        Stats { failed_handshakes, ..self.hub.stats(detail) }
    }

    fn hear_shards(&mut self) {
        let Some(bus) = &mut self.bus else { return };
        let heard = std::iter::from_fn(|| bus.poll()).take(HEARD_MAX).map(|heard| self.hub.handle_heard(heard));
        self.has_unheard = heard.count() == HEARD_MAX;
    }

    fn serve_enet(&mut self) {
        let enet = &mut self.hub.net().enet;
        enet.receive();
        for (key, address) in std::mem::take(&mut enet.accepted) {
            self.hub.handle_accept(Socket::Enet(key), address, Port::Game);
        }
        std::mem::take(&mut self.hub.net().enet.prompt).into_iter().for_each(|ready| self.hub.handle_ready(ready));
    }

    fn read_clock(&mut self) -> Duration {
        let now = self.started.elapsed();
        self.hub.net().enet.set_time(now);
        self.hub.set_time(now);
        now
    }

    fn stop(&mut self, now: Duration) {
        self.give_up_at.get_or_insert(now + self.shutdown_timeout);
        self.listeners = Listeners::default();
        self.hub.net().enet.stop_accepting();
        self.hub.stop();
    }
}
