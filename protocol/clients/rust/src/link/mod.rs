//! One non-blocking connection, on any transport: messages in, messages out, and a deadline.
//!
//! The rest of the crate knows transports only through [`Link`]. Its owner calls
//! [`receive`](Link::receive) and then [`send`](Link::send) on each event of its socket, and by its
//! [`deadline`](Link::deadline). An idle TCP or ENet link owns no buffer: it works in its owner's [`Scratch`].

mod enet;
mod impair;
mod layers;
mod onward;
mod outbox;
mod route;
mod tcp;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;
mod websocket;

use std::io;
use std::net::SocketAddr;
use std::time::Instant;

use mio::event::Source;
use mio::{Interest, Registry, Token};

use crate::Error;
use crate::protocol::enet::Datagrams;
use crate::protocol::{Delivery, Encode, control, frame};
use enet::Enet;
pub(crate) use onward::Lookup;
pub(crate) use route::Route;
use tcp::Tcp;

/// Dropping it disconnects without waiting.
#[derive(Debug)]
pub(crate) enum Link {
    Tcp(Tcp),
    Enet(Box<Enet>),
}

const _: () = assert!(size_of::<Link>() == size_of::<Tcp>(), "box a transport that would make TCP bots larger");

/// What a link tells its owner.
pub(crate) enum Arrival<'a> {
    /// Messages can be sent from now on. This comes first, and once.
    Opened,
    /// Its body, and which of the [counts](control::Control) it adds to.
    Message(&'a [u8], Option<usize>),
    /// The body of a control frame. A plain link has none.
    Control(&'a [u8]),
    /// A session goes on over a new link. A link itself never says this.
    Resumed,
    /// A session goes on at another shard, whose messages follow. A link itself never says this.
    Moved,
}

/// What differs between the links of one [`Route`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dial {
    pub(crate) socket: SocketAddr,
    /// Where the socket's events are sent.
    pub(crate) token: Token,
    /// That of the impairment.
    pub(crate) seed: u64,
}

/// What one [`Link::receive`] did.
#[derive(Default)]
pub(crate) struct Received {
    pub(crate) bytes: usize,
    /// It stopped to give others a turn, and what it left in the socket raises no new event.
    pub(crate) has_more: bool,
}

/// Messages on their way to a link.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub(crate) frames: Vec<u8>,
    /// One for each of the first frames. The rest are reliable.
    deliveries: Vec<Delivery>,
}

/// Room that any number of links can work in, one at a time.
pub(crate) struct Scratch {
    bytes: Box<[u8]>,
    buffers: layers::Buffers,
    datagrams: Datagrams<()>,
}

impl Batch {
    pub(crate) const EMPTY: Self = Self { frames: Vec::new(), deliveries: Vec::new() };

    pub(crate) fn push(&mut self, message: impl Encode) -> Result<(), Error> {
        let delivery = message.delivery();
        frame::write(&mut self.frames, message).map_err(Error::Unencodable)?;
        self.deliveries.push(delivery);
        Ok(())
    }

    /// Adds whole frames of either kind.
    pub(crate) fn push_frames(&mut self, frames: &[u8], delivery: Delivery) {
        self.frames.extend_from_slice(frames);
        self.deliveries.extend(frame::each(frames).map(|_| delivery));
    }

    /// Adds a frame inside a control frame, so that a stream's count leaves it out.
    pub(crate) fn push_loose(&mut self, frame: &[u8]) {
        self.frames.extend(control::header(1 + frame.len()).iter().chain(&[control::LOOSE]).chain(frame));
        self.deliveries.push(Delivery::RELIABLE);
    }

    /// For a transport that has no keep-alive of its own. The others leave it out.
    pub(crate) fn keep_alive() -> Self {
        Self::reliable(&frame::KEEP_ALIVE)
    }

    pub(crate) fn reliable(frames: &[u8]) -> Self {
        Self { frames: frames.into(), deliveries: Vec::new() }
    }

    #[cfg(feature = "bots")]
    pub(crate) fn clear(&mut self) {
        self.frames.clear();
        self.deliveries.clear();
    }

    /// Its frames, headers included, without the keep-alives.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&[u8], Delivery)> {
        let deliveries = self.deliveries.iter().copied().chain(std::iter::repeat(Delivery::RELIABLE));
        frame::each(&self.frames).zip(deliveries).filter(|(frame, _)| frame.len() > frame::HEADER_BYTES)
    }
}

impl Scratch {
    /// `bytes` is the most that one read takes, and must be more than any datagram.
    pub(crate) fn new(bytes: usize) -> Self {
        Self { bytes: vec![0; bytes].into(), buffers: Default::default(), datagrams: Datagrams::default() }
    }
}

impl Link {
    /// Starts to connect.
    pub(crate) fn dial(route: &Route, Dial { socket, token, seed }: Dial, registry: &Registry) -> io::Result<Self> {
        let mut link = if route.address.scheme().is_stream() {
            Self::Tcp(Tcp::dial(socket, route)?)
        } else {
            Self::Enet(Box::new(Enet::dial(socket, &route.options, seed)?))
        };
        let (source, interest) = link.source();
        registry.register(source, token, interest)?;
        Ok(link)
    }

    /// Asks for another event if the socket is still ready.
    #[cfg(feature = "bots")]
    pub(crate) fn rearm(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        let (source, interest) = self.source();
        registry.reregister(source, token, interest)
    }

    fn source(&mut self) -> (&mut dyn Source, Interest) {
        match self {
            Self::Tcp(tcp) => (&mut tcp.socket, Interest::READABLE | Interest::WRITABLE),
            Self::Enet(enet) => (&mut enet.port.socket, Interest::READABLE),
        }
    }

    /// Does a bounded amount of reading. A failure is final, and comes after the messages that arrived before it.
    ///
    /// Without `wanted`, a link reads only if it must to keep going. Such a link holds messages back from when `sink`
    /// returns `false` until they are next wanted.
    #[inline]
    pub(crate) fn receive(
        &mut self,
        wanted: bool,
        scratch: &mut Scratch,
        sink: impl FnMut(Arrival<'_>) -> bool,
    ) -> Result<Received, Error> {
        match self {
            Self::Tcp(tcp) => tcp.receive(wanted, scratch, sink),
            Self::Enet(enet) => enet.receive(wanted, &mut scratch.bytes, sink),
        }
    }

    /// Sends what is due and then `batch`, and keeps what cannot go yet. The owner bounds that.
    #[inline]
    pub(crate) fn send(&mut self, batch: &Batch, scratch: &mut Scratch) -> Result<(), Error> {
        match self {
            Self::Tcp(tcp) => tcp.send(&batch.frames, &mut scratch.buffers),
            Self::Enet(enet) => enet.send(batch, &mut scratch.datagrams),
        }
    }

    /// Takes no more messages, and disconnects once those it has are delivered. The end is [`Error::Closed`].
    pub(crate) fn close(&mut self) {
        match self {
            Self::Tcp(tcp) => tcp.close(),
            Self::Enet(enet) => enet.peer.disconnect(0),
        }
    }

    /// Says Bye as well as it can without waiting, and disconnects.
    pub(crate) fn leave(self) {
        match self {
            Self::Tcp(tcp) => tcp.leave(),
            Self::Enet(enet) => enet.leave(),
        }
    }

    /// When it needs its owner, if its socket has no event first.
    #[inline]
    pub(crate) fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Tcp(_) => None,
            Self::Enet(enet) => enet.deadline(),
        }
    }

    /// The bytes that reach the server only if the link is served further.
    #[inline]
    pub(crate) fn queued_bytes(&self) -> usize {
        match self {
            Self::Tcp(tcp) => tcp.outbox.len(),
            Self::Enet(enet) => enet.peer.queued_bytes(),
        }
    }

    /// Whether it is keeping up with what it is given.
    pub(crate) fn has_room(&self) -> bool {
        match self {
            Self::Tcp(tcp) => tcp.outbox.len() == 0,
            Self::Enet(enet) => enet.peer.has_room(),
        }
    }
}
