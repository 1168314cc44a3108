//! The work that the hub hands to other threads, and what comes back.

use super::jobs::JobDone;
use super::journal::Applied;
use super::lease::Renewed;
use super::logins::StepDone;
use super::maps::Tick;
use crate::link::ConnectionId;

/// The threads that a [`Task`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pool {
    Login,
    Jobs,
    /// One thread, for dropping the game's values.
    Chores,
    /// For passwords, so that a storm of them holds up no other login.
    Hashers,
    /// One thread.
    Store,
    /// One thread.
    Lease,
}

/// Work that may block.
pub(crate) type Task = Box<dyn FnOnce() -> Option<Done> + Send>;

/// What another thread has finished.
pub(crate) enum Done {
    Tick(Box<Tick>),
    Step(Box<StepDone>),
    Job(JobDone),
    Store(Box<Applied>),
    Lease(Box<Renewed>),
    /// What to tell the logins that are queued.
    Places(Vec<(ConnectionId, Vec<u8>)>),
}
