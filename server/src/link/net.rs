//! What the shard needs of a network, so that the same logic can run on sockets and in memory.

use super::ConnectionId;
use crate::protocol::Delivery;
use crate::protocol::enet::Bytes;
use std::io::{self, IoSlice};

/// Non-blocking links with edge-triggered readiness. Each is read as a stream of frames, and most are written as one.
pub(crate) trait Net {
    /// One link.
    type Socket;

    /// An error may hold the [`Reason`](crate::Reason) that the link was ended for. `Interrupted` means that what was
    /// read held nothing for the table.
    fn read(&mut self, socket: &mut Self::Socket, buffer: &mut [u8]) -> io::Result<usize>;

    fn write(&mut self, socket: &mut Self::Socket, slices: &[IoSlice]) -> io::Result<usize>;

    /// A link that is never ready, and takes nothing.
    fn vacant() -> Self::Socket;

    /// Whether it has TLS or WebSocket on top, and so takes each write whole or not at all.
    fn is_layered(_socket: &Self::Socket) -> bool {
        false
    }

    /// Whether more may be read, although the last read gave less than it was asked for.
    fn has_more(_socket: &Self::Socket) -> bool {
        false
    }

    /// Whether the link's own protocol has shown, since this was last asked, that the client is there.
    fn take_pinged(&mut self, _socket: &mut Self::Socket) -> bool {
        false
    }

    /// Writes some of what a busy stream holds, and tells whether it could.
    fn flush(&mut self, _socket: &mut Self::Socket) -> bool {
        false
    }

    /// Whether it is written with [`send_packets`](Self::send_packets) instead.
    fn carries_packets(_socket: &Self::Socket) -> bool {
        false
    }

    /// Sends frames as packets: `all` of them, or until the link is busy. Tells how many bytes it took. `keep` makes
    /// a body outlive the call.
    fn send_packets<'a>(
        &mut self,
        _socket: &mut Self::Socket,
        _frames: &mut impl Iterator<Item = (&'a [u8], Delivery)>,
        _all: bool,
        _keep: impl Fn(&[u8]) -> Bytes,
    ) -> usize {
        unreachable!("this network has only streams")
    }

    /// Whether a link that takes whatever it is given has as much as it should. It becomes writable when it has not.
    fn is_busy(&self, _socket: &Self::Socket) -> bool {
        false
    }

    /// What the network holds in this process for all its links, which counts towards the shard's limits.
    fn memory(&self) -> Memory {
        Memory::default()
    }

    /// One link's part of [`memory`](Self::memory).
    fn memory_of(&self, _socket: &Self::Socket) -> Memory {
        Memory::default()
    }

    /// Hears why a connection is about to be closed.
    fn note_close(&mut self, _socket: &mut Self::Socket, _reason: &crate::Reason) {}

    /// Ends the outgoing stream, unless some of what was written would not outlive the process. Then it tells so, and
    /// the link becomes writable as that shrinks.
    fn finish(&mut self, socket: &mut Self::Socket) -> bool;

    fn close(&mut self, _socket: Self::Socket) {}

    /// Adds what the network itself holds and has counted.
    fn add_to(&self, _stats: &mut crate::Stats) {}

    /// Sets how the socket's readiness is reported. A change reports what is ready already.
    fn watch(&mut self, socket: &mut Self::Socket, id: ConnectionId, watch: Watch) -> io::Result<()>;

    /// Reports, without waiting, the sockets of `phase` that have become readable.
    fn poll_phase(&mut self, phase: Phase, each: impl FnMut(Ready));
}

/// Bytes of buffers, for each direction.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Memory {
    pub(crate) input: usize,
    pub(crate) output: usize,
}

impl Memory {
    /// Follows a change in one of the parts that this is the sum of.
    #[inline]
    pub(crate) fn replace_part(&mut self, old: Self, new: Self) {
        *self = Self { input: self.input + new.input - old.input, output: self.output + new.output - old.output };
    }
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
