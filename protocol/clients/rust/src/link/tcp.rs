//! Frames on a TCP socket. It keeps only a partial frame, and what the socket would not take.

use std::io::{self, ErrorKind, Read};
use std::net::{Shutdown, SocketAddr};

use mio::net::TcpStream;

use super::outbox::Outbox;
use super::{Arrival, Received};
use crate::BODY_BYTES_MAX;
use crate::error::{Error, bytes_moved};
use crate::protocol::frame;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Dialling,
    Open,
    /// To be shut down once the outbox is empty.
    Closing,
    ShutDown,
}

#[derive(Debug)]
pub(crate) struct Tcp {
    pub(super) socket: TcpStream,
    pub(super) outbox: Outbox,
    partial: Vec<u8>,
    state: State,
}

impl Tcp {
    pub(super) fn dial(address: SocketAddr) -> io::Result<Self> {
        let socket = TcpStream::connect(address)?;
        Ok(Self { socket, outbox: Outbox::default(), partial: Vec::new(), state: State::Dialling })
    }

    fn is_connected(&self) -> io::Result<bool> {
        match (self.socket.peer_addr(), self.socket.take_error()?) {
            (Ok(_), _) => self.socket.set_nodelay(true).map(|()| true),
            (Err(_), Some(cause)) => Err(cause),
            (Err(error), None) if error.kind() == ErrorKind::NotConnected => Ok(false),
            (Err(error), None) => Err(error),
        }
    }

    #[inline]
    pub(super) fn receive(
        &mut self,
        wanted: bool,
        scratch: &mut [u8],
        mut sink: impl FnMut(Arrival<'_>) -> bool,
    ) -> Result<Received, Error> {
        if self.state == State::Dialling && self.is_connected().map_err(Error::Connect)? {
            self.state = State::Open;
            sink(Arrival::Opened);
        }
        if !wanted || self.state == State::Dialling {
            return Ok(Received::default());
        }
        // A bad header stays, so that every later call fails on it too.
        frame::split(&self.partial, BODY_BYTES_MAX).map_err(Error::BadFrame)?;
        let bytes = bytes_moved(self.socket.read(scratch))?;
        self.cut(&scratch[..bytes], sink)?;
        Ok(Received { bytes, has_more: bytes == scratch.len() })
    }

    #[inline]
    fn cut(&mut self, fresh: &[u8], mut sink: impl FnMut(Arrival<'_>) -> bool) -> Result<(), Error> {
        let mut joined = std::mem::take(&mut self.partial);
        let mut rest = fresh;
        if !joined.is_empty() {
            joined.extend_from_slice(fresh);
            rest = &joined;
        }
        let outcome = loop {
            match frame::split(rest, BODY_BYTES_MAX) {
                Ok(Some((body, after))) => (_, rest) = (sink(Arrival::Message(body)), after),
                end => break end.map(drop).map_err(Error::BadFrame),
            }
        };
        self.partial = if rest.len() == joined.len() && rest.len() > fresh.len() { joined } else { rest.to_vec() };
        outcome
    }

    #[inline]
    pub(super) fn send(&mut self, frames: &[u8]) -> Result<(), Error> {
        self.outbox.write(&mut self.socket, frames)?;
        if self.state == State::Closing && self.outbox.len() == 0 {
            self.state = State::ShutDown;
            // It fails only if the connection is over, which the next read reports.
            _ = self.socket.shutdown(Shutdown::Write);
        }
        Ok(())
    }

    /// Closing the socket with input unread would reset it and lose output, so the server is left to close first.
    pub(super) fn close(&mut self) {
        self.state = State::Closing;
    }
}
