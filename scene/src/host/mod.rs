//! What the `mapbound` crate needs to run maps. Games do not use it, and it may change in any release.

mod batch;
mod guard;
mod input;
mod ledger;
mod line;
mod log_gate;
mod mail;
mod map;
mod notices;
mod outbox;
mod post;
mod presence;
mod probe;
mod saves;
mod space;
mod tickets;
mod timers;
mod waits;

pub use crate::travel::{Pass, Place};
pub use batch::{Beat, Ended, Input, Journeys, Output, Turn};
pub use bytes::Bytes;
pub(crate) use guard::Cause;
pub use guard::contain;
pub(crate) use ledger::Ledger;
pub use ledger::{DurableOut, Record, RecordId, SaveRules, Snapshot, Transaction};
pub use log_gate::LogGate;
pub use mail::{Mail, Parcel};
pub use map::{Factory, Map, Opening, factory, saved_factory};
pub use notices::report_unheard;
pub(crate) use outbox::Outbox;
pub use post::{
    Abroad, Arrival, Audience, Body, Command, Encoded, Job, Journey, Letter, MapHandle, Notice, Request, Sealed, Work,
};
pub use presence::Luggage;
pub use probe::{Hook, Probe};
pub use space::{Asked, Awaited, Found, Space, SpaceLimits, WaiterId};
pub use waits::{Answer, Call, Target};
pub(crate) use waits::{Owner, TupleCall, Wait, Waits};

/// Empties a buffer that is reused every tick, and gives back the memory of a spike.
fn recycle<T>(buffer: &mut Vec<T>) {
    trim(buffer);
    buffer.clear();
}

/// Does the same for a buffer that is emptied by draining. It must be called while the buffer is still full.
fn trim<T>(buffer: &mut Vec<T>) {
    const KEPT_BYTES: usize = 128;
    if buffer.capacity() > 4 * buffer.len().max(KEPT_BYTES.div_ceil(size_of::<T>())) {
        buffer.shrink_to(buffer.capacity() / 2);
    }
}
