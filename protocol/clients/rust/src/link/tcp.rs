//! Frames on a TCP socket, bare or inside layers. It keeps only a partial frame, and what the socket would not take.

use std::io::{self, ErrorKind, Read};
use std::net::{Shutdown, SocketAddr};

use mio::net::TcpStream;

use super::layers::{Buffers, Layers};
use super::outbox::Outbox;
use super::{Arrival, Received, Route, Scratch};
use crate::BODY_BYTES_MAX;
use crate::error::{Error, bytes_moved};
use crate::protocol::control::Control;
use crate::protocol::{FrameError, frame};

/// The most input that a link discards on leaving.
const DISCARD_BYTES_MAX: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Dialling,
    Handshaking,
    Open,
    /// The layers have yet to say goodbye.
    Closing,
    /// To be shut down once the outbox is empty.
    Draining,
    ShutDown,
    /// A layer has ended or failed.
    Over,
}

#[derive(Debug)]
pub(crate) struct Tcp {
    pub(super) socket: TcpStream,
    pub(super) outbox: Outbox,
    layers: Option<Box<Layers>>,
    partial: Vec<u8>,
    state: State,
    takes_controls: bool,
}

impl Tcp {
    pub(super) fn dial(address: SocketAddr, route: &Route) -> io::Result<Self> {
        let (layers, socket, takes_controls) = (route.layers()?, TcpStream::connect(address)?, route.options.resume);
        let (outbox, partial) = Default::default();
        Ok(Self { socket, outbox, layers, partial, state: State::Dialling, takes_controls })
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
        scratch: &mut Scratch,
        mut sink: impl FnMut(Arrival<'_>) -> bool,
    ) -> Result<Received, Error> {
        if self.state == State::Dialling && self.is_connected().map_err(Error::Connect)? {
            self.state = State::Handshaking;
            self.notice_opening(&mut sink);
        }
        match self.state {
            State::Dialling => Ok(Received::default()),
            State::Handshaking => self.read(scratch, sink).map_err(|error| match error {
                _ if self.layers.as_ref().is_none_or(|layers| layers.is_open()) => error,
                Error::Io(error) => Error::Connect(error),
                _ => {
                    Error::Connect(io::Error::other("the server hung up in the handshake; check the address's scheme"))
                }
            }),
            _ if !wanted => Ok(Received::default()),
            State::Over => Err(Error::Closed),
            _ => self.read(scratch, sink),
        }
    }

    fn notice_opening(&mut self, sink: &mut impl FnMut(Arrival<'_>) -> bool) {
        if self.state == State::Handshaking && self.layers.as_ref().is_none_or(|layers| layers.is_open()) {
            self.state = State::Open;
            sink(Arrival::Opened);
        }
    }

    #[inline]
    fn read(&mut self, scratch: &mut Scratch, mut sink: impl FnMut(Arrival<'_>) -> bool) -> Result<Received, Error> {
        // A bad header stays, so that every later call fails on it too.
        self.split(&self.partial).map_err(Error::BadFrame)?;
        let bytes = bytes_moved(self.socket.read(&mut scratch.bytes))?;
        let (fresh, outcome) = match &mut self.layers {
            Some(layers) => layers.unwrap(&scratch.bytes[..bytes], &mut scratch.buffers),
            None => (&scratch.bytes[..bytes], Ok(())),
        };
        self.notice_opening(&mut sink);
        self.cut(fresh, sink)?;
        outcome.inspect_err(|_| self.state = State::Over)?;
        Ok(Received { bytes, has_more: bytes == scratch.bytes.len() })
    }

    #[inline]
    #[expect(clippy::type_complexity, reason = "as in `frame::split`")]
    fn split<'a>(&self, bytes: &'a [u8]) -> Result<Option<(&'a [u8], &'a [u8])>, FrameError> {
        if self.takes_controls { frame::split_any(bytes, BODY_BYTES_MAX) } else { frame::split(bytes, BODY_BYTES_MAX) }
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
            match self.split(rest) {
                Ok(Some((body, after))) => {
                    sink(if frame::is_control(rest) {
                        Arrival::Control(body)
                    } else {
                        Arrival::Message(body, Some(0))
                    });
                    rest = after;
                }
                end => break end.map(drop).map_err(Error::BadFrame),
            }
        };
        self.partial = if rest.len() == joined.len() && rest.len() > fresh.len() { joined } else { rest.to_vec() };
        outcome
    }

    #[inline]
    pub(super) fn send(&mut self, frames: &[u8], buffers: &mut Buffers) -> Result<(), Error> {
        let bytes = match (self.state, &mut self.layers) {
            (State::Dialling, _) => return Ok(()),
            (State::Over, _) => return Err(Error::Closed),
            (state, Some(layers)) => layers.wrap(frames, state == State::Closing, buffers)?,
            (_, None) => frames,
        };
        if self.state == State::Closing {
            self.state = State::Draining;
        }
        self.outbox.write(&mut self.socket, bytes)?;
        if self.state == State::Draining && self.outbox.len() == 0 {
            self.state = State::ShutDown;
            // It fails only if the connection is over, which the next read reports.
            _ = self.socket.shutdown(Shutdown::Write);
        }
        Ok(())
    }

    /// Closing the socket with input unread would reset it and lose output, so the server is left to close first.
    pub(super) fn close(&mut self) {
        if self.state == State::Open {
            self.state = State::Closing;
        }
    }

    pub(super) fn leave(mut self) {
        self.close();
        _ = self.send(&Control::Bye.frame(), &mut Buffers::default());
        _ = io::copy(&mut (&self.socket).take(DISCARD_BYTES_MAX), &mut io::sink());
    }
}
