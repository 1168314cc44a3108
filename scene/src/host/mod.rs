//! What the `mapbound` crate needs to run maps. Games do not use it, and it may change in any release.

mod batch;
mod guard;
mod log_gate;
mod mail;
mod map;
mod outbox;
mod probe;

pub use batch::{Arrival, Beat, Ended, Input, Output};
pub use guard::contain;
pub use log_gate::LogGate;
pub use mail::{Mail, Parcel};
pub use map::{Factory, Map, Opening, factory};
pub(crate) use outbox::Outbox;
pub use probe::{Hook, Probe};

/// Empties a buffer that is reused every tick, and gives back the memory of a spike.
fn recycle<T>(buffer: &mut Vec<T>) {
    const KEPT_BYTES: usize = 4096;
    let used = buffer.len().max(KEPT_BYTES / size_of::<T>());
    buffer.clear();
    if buffer.capacity() > 4 * used {
        buffer.shrink_to(buffer.capacity() / 2);
    }
}
