//! The queue of the game's blocking work.
//!
//! At its bounds a job is answered with an error and not run. One that a player's last leave hook starts is always
//! taken: it is how a game saves, and the number of sessions bounds those.

use super::{Done, Hub, Pool};
use crate::JobError;
use crate::link::Net;
use mapbound_scene::host::{Answer, Asker, Work, contain};
use std::collections::VecDeque;

#[derive(Default)]
pub(crate) struct Jobs {
    /// How many of the next jobs the test kit wants to fail.
    pub(crate) to_fail: usize,
    queue: VecDeque<(Asker, Work)>,
    running: usize,
}

impl Jobs {
    pub(super) fn unfinished(&self) -> usize {
        self.queue.len() + self.running
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn queue_job(&mut self, asker: Asker, work: Work) {
        let (limits, owner) = (&self.settings.jobs, asker.ticket.owner);
        let session = owner.and_then(|player| self.sessions.get_mut(player));
        let last_words = self.stopping || (owner.is_some() && session.is_none());
        let own = session.map_or(0, |session| {
            session.jobs += 1;
            session.jobs as usize
        });
        let refusal = if self.jobs.to_fail > 0 {
            self.jobs.to_fail -= 1;
            JobError::Injected
        } else if !last_words && (own > limits.per_player_max || self.jobs.queue.len() >= limits.queue_max) {
            JobError::Busy
        } else {
            return self.jobs.queue.push_back((asker, work));
        };
        self.discard(work);
        self.answer_job(asker, Err(refusal.into()));
    }

    /// Hands waiting jobs to the threads that are free.
    pub(super) fn start_jobs(&mut self) {
        while self.jobs.running < self.settings.jobs.threads
            && let Some((asker, work)) = self.jobs.queue.pop_front()
        {
            self.jobs.running += 1;
            let run = move || contain(work).unwrap_or_else(|panic| Err(JobError::Panicked(panic).into()));
            self.tasks.push((Pool::Jobs, Box::new(move || Some(Done::Job(asker, run())))));
        }
    }

    pub(super) fn finish_job(&mut self, asker: Asker, answer: Answer) {
        self.jobs.running -= 1;
        self.answer_job(asker, answer);
    }

    fn answer_job(&mut self, asker: Asker, answer: Answer) {
        self.links.stats.failed_jobs += u64::from(answer.is_err());
        if let Some(session) = asker.ticket.owner.and_then(|player| self.sessions.get_mut(player)) {
            session.jobs -= 1;
        }
        self.answer(asker, answer);
    }
}
