//! What the engine asks of the operating system beyond sockets.

use std::io;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// For standard streams, the poller, logs and the like.
const SPARE_DESCRIPTORS: u64 = 64;

/// Raises the process's descriptor limit as far as it goes, and fails if that leaves no room for `sockets`.
///
/// [`Swarm::new`](super::Swarm::new) does this for its own bots. Call it when the process holds their server too.
pub fn reserve_descriptors(sockets: usize) -> io::Result<()> {
    let needed = (sockets as u64).saturating_add(SPARE_DESCRIPTORS);
    let limit = rlimit::increase_nofile_limit(u64::MAX)?;
    if limit < needed {
        return Err(io::Error::other(format!(
            "{sockets} sockets need {needed} file descriptors, but the limit is {limit}; \
             raise the hard limit (`ulimit -Hn`) or run fewer bots in this process"
        )));
    }
    Ok(())
}

/// The CPU time that the calling thread has used, in the kernel too.
pub(super) fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
