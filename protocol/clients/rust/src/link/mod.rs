//! One non-blocking connection, on any transport: messages in, messages out, and a deadline.
//!
//! The blocking client and the bot engine know transports only through [`Link`]. Its owner calls
//! [`receive`](Link::receive) and then [`send`](Link::send) on each event of its socket, and by its
//! [`deadline`](Link::deadline). An idle link owns no buffer: it works in its owner's [`Scratch`].

mod enet;
mod impair;
mod outbox;
mod tcp;

use std::io;
use std::net::SocketAddr;
use std::time::Instant;

use mio::event::Source;
use mio::{Interest, Registry, Token};

use crate::protocol::enet::Datagrams;
use crate::protocol::{Delivery, Encode, frame};
use crate::{Error, Options, Scheme};
use enet::Enet;
use tcp::Tcp;

/// Dropping it disconnects without waiting.
#[derive(Debug)]
pub(crate) enum Link {
    Tcp(Tcp),
    Enet(Box<Enet>),
}

/// What a link tells its owner.
pub(crate) enum Arrival<'a> {
    /// Messages can be sent from now on. This comes first, and once.
    Opened,
    Message(&'a [u8]),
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
    datagrams: Datagrams<()>,
}

impl Batch {
    pub(crate) fn push(&mut self, message: impl Encode) -> Result<(), Error> {
        let delivery = message.delivery();
        frame::write(&mut self.frames, message).map_err(Error::Unencodable)?;
        self.deliveries.push(delivery);
        Ok(())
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

    fn messages(&self) -> impl Iterator<Item = (&[u8], Delivery)> {
        let deliveries = self.deliveries.iter().copied().chain(std::iter::repeat(Delivery::RELIABLE));
        let bodies = frame::each(&self.frames).map(|frame| &frame[frame::HEADER_BYTES..]);
        bodies.zip(deliveries).filter(|(body, _)| !body.is_empty())
    }
}

impl Scratch {
    /// `bytes` is the most that one read takes, and must be more than any datagram.
    pub(crate) fn new(bytes: usize) -> Self {
        Self { bytes: vec![0; bytes].into(), datagrams: Datagrams::default() }
    }
}

impl Link {
    /// Starts to connect, and has the socket's events sent to `token`.
    pub(crate) fn dial(
        (scheme, address): (Scheme, SocketAddr),
        options: &Options,
        registry: &Registry,
        token: Token,
    ) -> io::Result<Self> {
        let mut link = match scheme {
            Scheme::Tcp => Self::Tcp(Tcp::dial(address)?),
            Scheme::Enet => Self::Enet(Box::new(Enet::dial(address, options)?)),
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
            Self::Tcp(tcp) => tcp.receive(wanted, &mut scratch.bytes, sink),
            Self::Enet(enet) => enet.receive(wanted, &mut scratch.bytes, sink),
        }
    }

    /// Sends what is due and then `batch`, and keeps what cannot go yet. The owner bounds that.
    #[inline]
    pub(crate) fn send(&mut self, batch: &Batch, scratch: &mut Scratch) -> Result<(), Error> {
        match self {
            Self::Tcp(tcp) => tcp.send(&batch.frames),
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
