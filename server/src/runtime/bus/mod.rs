//! Carries messages between shards over NATS, at most once and in order.
//!
//! The reactor owns the [`Bus`], and one thread owns the connection. What cannot go now is dropped and counted: it is
//! not kept for the next connection.

mod connection;
mod order;
mod queues;
mod servers;

use crate::hub::cluster::Heard;
use crate::store::shared::LeaseId;
use crate::{Config, Result};
use anyhow::Context;
use connection::Courier;
use crossbeam_channel::Receiver;
use mapbound_scene::host::LogGate;
use queues::{Drops, Queues};
use servers::Servers;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The longest that dropping a bus waits for NATS to take its last messages.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) struct Bus {
    queues: Arc<Queues>,
    taken: VecDeque<Heard>,
    /// It closes when the thread ends.
    ended: Receiver<()>,
    unlogged: Drops,
    gate: LogGate,
    started: Instant,
}

impl Bus {
    /// `wake` is called, on any thread, when there is something to [`poll`](Self::poll). It may not be called again
    /// until that has given `None`. The bus starts out disconnected.
    pub(super) fn start(
        config: &Config,
        world: u64,
        lease: LeaseId,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self> {
        let (servers, queues) = (Servers::new(config)?, Arc::new(Queues::new(wake)));
        let (courier, (running, ended)) = (Courier::new(queues.clone(), world, lease), crossbeam_channel::bounded(0));
        let run = move || {
            courier.run(&servers);
            drop(running);
        };
        std::thread::Builder::new().name("bus".into()).spawn(run).context("cannot start the thread for NATS")?;
        let (unlogged, gate) = Default::default();
        Ok(Self { queues, taken: VecDeque::new(), ended, unlogged, gate, started: Instant::now() })
    }

    /// Fails as a start would because of the config, but connects to nothing.
    pub(super) fn check(config: &Config) -> Result {
        Servers::new(config).map(drop)
    }

    /// Sends to one shard, or to all the others. It never blocks.
    pub(super) fn send(&mut self, to: Option<LeaseId>, message: Vec<u8>) {
        self.queues.send(to, message);
    }

    /// It never blocks, and is cheap when there is nothing.
    pub(super) fn poll(&mut self) -> Option<Heard> {
        if self.taken.is_empty() {
            let drops;
            (self.taken, drops) = self.queues.take_heard()?;
            if let count @ 1.. = drops.values().sum() {
                self.taken.push_back(Heard::Dropped(count));
                self.log(drops);
            }
        }
        self.taken.pop_front()
    }

    fn log(&mut self, drops: Drops) {
        drops.into_iter().for_each(|(cause, count)| *self.unlogged.entry(cause).or_default() += count);
        if self.gate.admit(self.started.elapsed()).is_some() {
            for (cause, count) in std::mem::take(&mut self.unlogged) {
                tracing::warn!(count, "messages between shards were dropped: {cause}");
            }
        }
    }
}

impl Drop for Bus {
    fn drop(&mut self) {
        self.queues.stop();
        _ = self.ended.recv_timeout(2 * FLUSH_TIMEOUT);
    }
}

#[cfg(test)]
mod tests;
