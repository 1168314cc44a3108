//! The queue of the game's blocking work.
//!
//! At its bounds a job is answered with an error and not run. One that a session's last leave starts is always
//! taken: it is how a game saves, and the number of sessions bounds those.

use super::{Done, Hub, Pool};
use crate::link::Net;
use crate::{JobError, PlayerId, Ticket};
use mapbound_scene::host::{Answer, Job, contain, report_unheard};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

#[derive(Default)]
pub(crate) struct Jobs {
    /// How many of the next jobs the test kit wants to fail.
    pub(crate) to_fail: usize,
    pub(super) failed_while_stopping: usize,
    queue: VecDeque<Job>,
    running: usize,
    /// How many are waiting or running for each sponsor.
    sponsored: FxHashMap<PlayerId, usize>,
}

pub(crate) struct JobDone {
    asker: Option<Ticket>,
    sponsor: Option<PlayerId>,
    /// An `Err` is the message of a panic.
    outcome: Result<Answer, String>,
}

impl Jobs {
    pub(super) fn unfinished(&self) -> usize {
        self.queue.len() + self.running
    }

    pub(super) fn count_for(&self, player: PlayerId) -> usize {
        self.sponsored.get(&player).copied().unwrap_or(0)
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn queue_job(&mut self, job: Job) {
        let limits = &self.settings.jobs;
        let last_words = self.stopping || job.sponsor.is_some_and(|player| self.sessions.leavers.contains_key(&player));
        let own = job.sponsor.map_or(0, |player| self.jobs.count_for(player));
        let refusal = if self.jobs.to_fail > 0 {
            self.jobs.to_fail -= 1;
            JobError::Injected
        } else if !last_words && (own >= limits.per_player_max || self.jobs.queue.len() >= limits.queue_max) {
            JobError::Busy
        } else {
            self.jobs.sponsored.extend(job.sponsor.map(|player| (player, own + 1)));
            return self.jobs.queue.push_back(job);
        };
        self.discard(job.work);
        self.answer_job(job.asker, Err(refusal.into()));
    }

    /// Hands waiting jobs to the threads that are free. Without the lease they wait: one may save what is by now another's.
    pub(super) fn start_jobs(&mut self) {
        while self.jobs.running < self.settings.jobs.threads
            && self.may_play()
            && let Some(Job { work, asker, sponsor }) = self.jobs.queue.pop_front()
        {
            self.jobs.running += 1;
            let run = move || Some(Done::Job(JobDone { asker, sponsor, outcome: contain(work) }));
            self.tasks.push((Pool::Jobs, Box::new(run)));
        }
    }

    pub(super) fn finish_job(&mut self, JobDone { asker, sponsor, outcome }: JobDone) {
        self.jobs.running -= 1;
        let answer = outcome.unwrap_or_else(|panic| {
            self.trouble.panic = Some(format!("a job: {panic}"));
            Err(JobError::Panicked(panic).into())
        });
        self.answer_job(asker, answer);
        if let Some(player) = sponsor {
            let left = self.jobs.sponsored.remove(&player).expect("a job is counted") - 1;
            self.jobs.sponsored.extend((left > 0).then_some((player, left)));
            self.release_if_done(player);
        }
    }

    fn answer_job(&mut self, asker: Option<Ticket>, answer: Answer) {
        self.links.stats.failed_jobs += u64::from(answer.is_err());
        self.jobs.failed_while_stopping += usize::from(self.stopping && answer.is_err());
        match asker {
            Some(asker) => self.answer(asker, answer),
            None if answer.is_ok() => {}
            None => self.off_reactor(move || report_unheard(answer)),
        }
    }
}
