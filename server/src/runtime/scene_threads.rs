//! The threads that run ticks.
//!
//! Each has a queue of its own maps. A thread with nothing to do takes over a map that has been kept waiting
//! behind another, and keeps it. So load evens out by itself, and a stuck map holds up no neighbour. A map is in at
//! most one queue, which bounds them.

use super::reactor::{Notice, Postbox};
use crate::hub::{Done, Tick};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a tick waits for its own thread before another may take it. Also how much finished work a thread
/// gathers before it wakes the reactor.
const PATIENCE: Duration = Duration::from_millis(1);

pub(super) struct SceneThreads(Arc<Shared>);

struct Shared {
    queues: Mutex<Queues>,
    work: Condvar,
}

struct Queues {
    /// By thread: each tick, and when another thread may take it.
    waiting: Vec<VecDeque<(Box<Tick>, Instant)>>,
    stopped: bool,
}

impl SceneThreads {
    pub(super) fn start(threads: usize, postbox: &Postbox) -> std::io::Result<Self> {
        let queues = Queues { waiting: (0..threads).map(|_| VecDeque::new()).collect(), stopped: false };
        let all = Self(Arc::new(Shared { queues: Mutex::new(queues), work: Condvar::new() }));
        for thread in 0..threads {
            let (shared, postbox) = (all.0.clone(), postbox.clone());
            super::spawn(format!("scene-{thread}"), move || shared.serve(thread, &postbox))?;
        }
        Ok(all)
    }

    pub(super) fn submit(&self, ticks: &mut VecDeque<Box<Tick>>) {
        if ticks.is_empty() {
            return;
        }
        let (mut queues, free_from) = (self.0.queues.lock(), Instant::now() + PATIENCE);
        ticks.drain(..).for_each(|tick| queues.waiting[tick.thread].push_back((tick, free_from)));
        drop(queues);
        self.0.work.notify_all();
    }
}

impl Drop for SceneThreads {
    fn drop(&mut self) {
        self.0.queues.lock().stopped = true;
        self.0.work.notify_all();
    }
}

impl Shared {
    fn serve(&self, thread: usize, postbox: &Postbox) {
        let mut unreported = Duration::ZERO;
        while let Some((mut tick, more)) = self.take(thread) {
            let start = Instant::now();
            tick.run();
            (tick.thread, tick.took) = (thread, start.elapsed());
            unreported += tick.took;
            postbox.leave(Notice::Done(Done::Tick(tick)));
            if !more || unreported >= PATIENCE {
                postbox.wake();
                unreported = Duration::ZERO;
            }
        }
    }

    /// Waits for a tick to run, and tells whether more of this thread's own are waiting.
    fn take(&self, thread: usize) -> Option<(Box<Tick>, bool)> {
        let mut queues = self.queues.lock();
        while !queues.stopped {
            let fronts = queues.waiting.iter().enumerate();
            let oldest = fronts.filter_map(|(index, queue)| Some((queue.front()?.1, index))).min();
            let from = match oldest {
                Some((free_from, index)) if index != thread && free_from <= Instant::now() => index,
                _ => thread,
            };
            if let Some((tick, _)) = queues.waiting[from].pop_front() {
                return Some((tick, !queues.waiting[thread].is_empty()));
            }
            match oldest {
                Some((free_from, _)) => _ = self.work.wait_until(&mut queues, free_from),
                None => self.work.wait(&mut queues),
            }
        }
        None
    }
}
