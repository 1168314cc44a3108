//! Drives thousands of scripted players from one thread, and checks what they see.
//!
//! A [`Scenario`] says what the bots do, a [`Plan`] says where and how many, and a [`Swarm`] runs them:
//!
//! 1. **Log in.** Bots connect, a bounded number at a time, until each has called [`Context::logged_in`].
//! 2. **Play.** Each bot beats once per [`Scenario::period`], on a schedule that nothing the server does can shift.
//! 3. **Drain.** The beats stop, and the bots read on until [`Scenario::is_drained`].
//! 4. **Judge.** [`Scenario::on_finish`] has the last word, and the [`Report`] lists every check.
//!
//! A [`Ramp`] repeats such runs to find the largest population that holds a latency target.

mod context;
mod fleet;
mod plan;
mod progress;
mod ramp;
mod report;
mod scenario;
mod schedule;
mod seats;
mod swarm;
mod system;
mod tally;
mod timers;

pub use clap;

pub use context::{Context, Stamp};
pub use plan::Plan;
pub use ramp::{Limit, Ramp, RampReport, RampStep};
pub use report::{Check, Percentiles, Report, Verdict};
pub use scenario::{Scenario, SetupError};
pub use swarm::Swarm;
pub use system::reserve_descriptors;
pub use tally::Tally;
