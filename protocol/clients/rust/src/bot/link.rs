//! One bot's connection: whole messages in and out of a non-blocking TCP socket.
//!
//! This is the only part of the engine that knows the transport. An idle link owns no buffer: it reads into the
//! fleet's scratch space, and keeps only a partial frame and what the socket would not take.

use std::io::{self, ErrorKind, Read};
use std::net::SocketAddr;

use mio::event::Event;
use mio::net::TcpStream;
use mio::{Interest, Registry, Token};

use crate::BODY_BYTES_MAX;
use crate::error::{Error, bytes_moved};
use crate::outbox::Outbox;
use crate::protocol::frame;

const INTEREST: Interest = Interest::READABLE.add(Interest::WRITABLE);

pub(super) struct Link {
    socket: TcpStream,
    partial: Vec<u8>,
    outbox: Outbox,
}

impl Link {
    /// Starts to connect. The outcome comes as an event for `token`.
    pub(super) fn dial(address: SocketAddr, registry: &Registry, token: Token) -> io::Result<Self> {
        let mut socket = TcpStream::connect(address)?;
        registry.register(&mut socket, token, INTEREST)?;
        Ok(Self { socket, partial: Vec::new(), outbox: Outbox::default() })
    }

    /// Whether the connection is open yet.
    pub(super) fn finish_dialling(&mut self) -> io::Result<bool> {
        if let Some(error) = self.socket.take_error()? {
            return Err(error);
        }
        match self.socket.peer_addr() {
            Ok(_) => self.socket.set_nodelay(true).map(|()| true),
            Err(error) if error.kind() == ErrorKind::NotConnected => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Writes what is waiting and then `frames`. Returns the number of bytes still waiting.
    pub(super) fn write(&mut self, frames: &[u8]) -> Result<usize, Error> {
        match self.outbox.write(&mut self.socket, frames) {
            // The reason for a close may still be unread, so it is left to the read to report it.
            Ok(()) | Err(Error::Closed) => Ok(self.outbox.len()),
            Err(error) => Err(error),
        }
    }

    /// Reads once and passes each whole message to `deliver`. Returns the number of bytes read.
    pub(super) fn read(
        &mut self,
        event: &Event,
        registry: &Registry,
        scratch: &mut [u8],
        deliver: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<usize, Error> {
        let closing = event.is_read_closed() || event.is_error();
        if !event.is_readable() && !closing {
            return Ok(0);
        }
        let read = bytes_moved(self.socket.read(scratch))?;
        // Events are edge-triggered. Asking for another, not reading on, keeps a flooded bot from starving the rest.
        if read == scratch.len() || closing {
            registry.reregister(&mut self.socket, event.token(), INTEREST)?;
        }
        self.cut(&scratch[..read], deliver)?;
        Ok(read)
    }

    fn cut(&mut self, fresh: &[u8], mut deliver: impl FnMut(&[u8]) -> Result<(), Error>) -> Result<(), Error> {
        let mut joined = std::mem::take(&mut self.partial);
        let mut rest = fresh;
        if !joined.is_empty() {
            joined.extend_from_slice(fresh);
            rest = &joined;
        }
        while let Some((body, after)) = frame::split(rest, BODY_BYTES_MAX).map_err(Error::BadFrame)? {
            deliver(body)?;
            rest = after;
        }
        self.partial = if rest.len() == joined.len() && rest.len() > fresh.len() { joined } else { rest.to_vec() };
        Ok(())
    }
}
