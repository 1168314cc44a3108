//! The calls that only Linux has, and what other systems do instead.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod calls;

pub(super) use calls::*;

use std::net::{IpAddr, SocketAddr};

/// The two ends of a datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Route {
    /// Which of the shard's UDP sockets it belongs to.
    pub(super) socket: u16,
    pub(super) remote: SocketAddr,
    /// The address that the client dialled, on a socket that is bound to all. Replies must come from it.
    pub(super) local: Option<IpAddr>,
}
