//! Threads for work that may block. The hub keeps the queue, and its bound.

use super::reactor::{Notice, Postbox};
use crate::hub::Task;
use crossbeam_channel::{Receiver, Sender};
use std::time::Instant;

pub(super) struct Pool {
    tasks: Sender<Task>,
    /// Disconnects when the last thread ends.
    alive: Receiver<!>,
}

impl Pool {
    pub(super) fn start(name: &str, threads: usize, postbox: &Postbox) -> std::io::Result<Self> {
        let (tasks, queue) = crossbeam_channel::unbounded::<Task>();
        let (pulse, alive) = crossbeam_channel::bounded(0);
        for index in 0..threads {
            let (queue, postbox, pulse) = (queue.clone(), postbox.clone(), pulse.clone());
            super::spawn(format!("{name}-{index}"), move || {
                queue.iter().filter_map(|task| task()).for_each(|done| postbox.deliver(Notice::Done(done)));
                drop(pulse);
            })?;
        }
        Ok(Self { tasks, alive })
    }

    pub(super) fn submit(&self, task: Task) {
        self.tasks.send(task).expect("a pool's threads outlive it");
    }

    /// Lets the threads finish what they have, but waits no longer than `deadline`.
    pub(super) fn finish(self, deadline: Instant) {
        drop(self.tasks);
        _ = self.alive.recv_deadline(deadline);
    }
}
