//! What waits between the reactor and the bus's thread. A queue that is full drops the newest.

use crate::hub::cluster::Heard;
use crate::store::shared::LeaseId;
use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeMap, VecDeque};
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::sync::Notify;

/// The most that waits in each direction.
pub(super) const BYTES_MAX: usize = 32 << 20;

/// What a message costs beside its bytes.
const OVERHEAD_BYTES: usize = 64;

/// Counts of messages, by why they were dropped.
pub(super) type Drops = BTreeMap<&'static str, u64>;

const DISCONNECTED: &str = "there is no connection to NATS";
const SLOW_SERVER: &str = "NATS takes them more slowly than this shard sends them";
pub(super) const SLOW_SHARD: &str = "they come faster than this shard handles them";

pub(super) struct Queues {
    state: Mutex<State>,
    /// Whether the reactor has been woken for something that it has not taken.
    has_news: AtomicBool,
    wake: Box<dyn Fn() + Send + Sync>,
    /// Wake the bus's thread, within a runtime and between two.
    work: Notify,
    stopped: Condvar,
}

#[derive(Default)]
struct State {
    connected: bool,
    stopping: bool,
    outgoing: VecDeque<(Option<LeaseId>, Vec<u8>)>,
    outgoing_bytes: usize,
    heard: VecDeque<Heard>,
    heard_bytes: usize,
    drops: Drops,
}

impl State {
    fn count(&mut self, cause: &'static str, count: u64) {
        if count > 0 {
            *self.drops.entry(cause).or_default() += count;
        }
    }
}

fn cost(message: &Vec<u8>) -> usize {
    message.capacity() + OVERHEAD_BYTES
}

impl Queues {
    pub(super) fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (state, has_news, work, stopped) = Default::default();
        Self { state, has_news, wake: Box::new(wake), work, stopped }
    }

    pub(super) fn send(&self, to: Option<LeaseId>, message: Vec<u8>) {
        self.change(|state| match state.outgoing_bytes + cost(&message) {
            _ if !state.connected => state.count(DISCONNECTED, 1),
            bytes if bytes > BYTES_MAX => state.count(SLOW_SERVER, 1),
            bytes => {
                state.outgoing_bytes = bytes;
                state.outgoing.push_back((to, message));
            }
        });
        self.work.notify_waiters();
    }

    pub(super) fn take_heard(&self) -> Option<(VecDeque<Heard>, Drops)> {
        let mut state = self.has_news.load(Ordering::SeqCst).then(|| self.state.lock())?;
        self.has_news.store(false, Ordering::SeqCst);
        state.heard_bytes = 0;
        Some((take(&mut state.heard), take(&mut state.drops)))
    }

    pub(super) fn stop(&self) {
        self.state.lock().stopping = true;
        self.work.notify_waiters();
        self.stopped.notify_one();
    }

    /// `None` once the bus is stopping and all has been taken.
    pub(super) async fn next_outgoing(&self) -> Option<(Option<LeaseId>, Vec<u8>)> {
        self.until(|state| match state.outgoing.pop_front() {
            Some((to, message)) => {
                state.outgoing_bytes -= cost(&message);
                Some(Some((to, message)))
            }
            None => state.stopping.then_some(None),
        })
        .await
    }

    /// Ends `grace` after the bus has been told to stop.
    pub(super) async fn stopping(&self, grace: Duration) {
        self.until(|state| state.stopping.then_some(())).await;
        tokio::time::sleep(grace).await;
    }

    /// Sleeps, and tells whether the bus is to go on.
    pub(super) fn rest(&self, time: Duration) -> bool {
        let mut state = self.state.lock();
        self.stopped.wait_while_for(&mut state, |state| !state.stopping, time);
        !state.stopping
    }

    pub(super) fn deliver(&self, messages: Vec<Vec<u8>>) {
        self.change(|state| {
            for message in messages {
                if state.heard_bytes + cost(&message) > BYTES_MAX {
                    state.count(SLOW_SHARD, 1);
                } else {
                    state.heard_bytes += cost(&message);
                    state.heard.push_back(Heard::Message(message));
                }
            }
        });
    }

    pub(super) fn count_dropped(&self, cause: &'static str, count: u64) {
        self.change(|state| state.count(cause, count));
    }

    pub(super) fn set_connected(&self, connected: bool) {
        self.change(|state| {
            let unsent = take(&mut state.outgoing).len();
            state.count(DISCONNECTED, unsent as u64);
            (state.connected, state.outgoing_bytes) = (connected, 0);
            state.heard.push_back(Heard::Connected(connected));
        });
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        let has_news = !state.heard.is_empty() || !state.drops.is_empty();
        if has_news && !self.has_news.swap(true, Ordering::SeqCst) {
            drop(state);
            (self.wake)();
        }
    }

    async fn until<T>(&self, look: impl Fn(&mut State) -> Option<T>) -> T {
        loop {
            let notified = self.work.notified();
            if let Some(found) = look(&mut self.state.lock()) {
                return found;
            }
            notified.await;
        }
    }
}
