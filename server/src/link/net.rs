//! What the shard needs of a network, so that the same logic can run on sockets and in memory.

use super::ConnectionId;
use std::io::{self, IoSlice};

/// Non-blocking byte streams with edge-triggered readiness.
pub(crate) trait Net {
    /// One stream. Dropping it closes it.
    type Socket;

    fn read(&mut self, socket: &mut Self::Socket, buffer: &mut [u8]) -> io::Result<usize>;

    fn write(&mut self, socket: &mut Self::Socket, slices: &[IoSlice]) -> io::Result<usize>;

    /// Hears why a connection is about to be closed.
    fn note_close(&mut self, _socket: &mut Self::Socket, _reason: &crate::Reason) {}

    /// Ends the outgoing stream after what has been written.
    fn finish(&mut self, socket: &mut Self::Socket);

    /// Sets how the socket's readiness is reported. A change reports what is ready already.
    fn watch(&mut self, socket: &mut Self::Socket, id: ConnectionId, watch: Watch) -> io::Result<()>;

    /// Reports, without waiting, the sockets of `phase` that have become readable.
    fn poll_phase(&mut self, phase: Phase, each: impl FnMut(Ready));
}

/// Which part of the period a map ticks in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Phase(pub(crate) u8);

impl Phase {
    pub(crate) const COUNT: usize = 10;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Watch {
    /// Input wakes nobody, and is found by polling this phase. Without one, it wakes the reactor.
    pub(crate) phase: Option<Phase>,
    /// Room to write wakes the reactor.
    pub(crate) writable: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ready {
    pub(crate) id: ConnectionId,
    pub(crate) readable: bool,
    /// The end of the stream, or an error, lies behind whatever can be read.
    pub(crate) hangup: bool,
    pub(crate) writable: bool,
}
