//! A TCP connection with TLS, WebSocket or both on top, which reads and writes as a plain one does.
//!
//! A write is taken whole or not at all, and is one WebSocket message. The stream is busy until its socket has it.

mod pipe;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;
mod websocket;

pub(super) use pipe::{Pipe, send};
pub(super) use tls::{Identity, Tls};

use crate::Reason;
use crate::link::Watch;
use mio::net::TcpStream;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::Shutdown;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use websocket::{HEADER_BYTES_MAX, WebSocket};

/// A header and as many slices as the table of connections writes at once.
const SLICES_MAX: usize = 1 + crate::link::SLICES_MAX;

/// Below this size, a message is copied behind its header, since the kernel takes one slice faster than two.
pub(super) const JOINED_BYTES_MAX: usize = 4096;

pub(super) struct Stream {
    pub(super) pipe: Pipe,
    pub(super) tls: Option<Box<Tls>>,
    pub(super) watch: Option<Watch>,
    websocket: Option<WebSocket>,
    /// What came behind the request to upgrade.
    early: Vec<u8>,
    /// The body of the WebSocket's close frame, until it is sent.
    last_words: Box<[u8]>,
    /// The last read may have left something.
    has_more: bool,
    /// Its input is only discarded.
    closing: bool,
    finished: bool,
}

impl Stream {
    pub(super) fn new(tcp: TcpStream) -> Self {
        let (tls, watch, websocket, early, last_words, closing, finished) = Default::default();
        Self { pipe: Pipe::new(tcp), tls, watch, websocket, early, last_words, has_more: true, closing, finished }
    }

    /// Speaks WebSocket from now on, starting with `early`.
    pub(super) fn upgrade(&mut self, early: &[u8]) {
        (self.websocket, self.early, self.has_more) = (Some(WebSocket::default()), early.into(), true);
    }

    pub(super) fn is_plain(&self) -> bool {
        self.tls.is_none() && self.websocket.is_none()
    }

    #[inline]
    pub(super) fn has_more(&self) -> bool {
        self.has_more
    }

    pub(super) fn take_pinged(&mut self) -> bool {
        self.websocket.as_mut().is_some_and(|websocket| std::mem::take(&mut websocket.pinged))
    }

    #[inline]
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Even if a layer has ended, the socket must be emptied, or closing it would destroy the last words.
        if self.closing {
            return self.pipe.read(buffer);
        }
        loop {
            match self.websocket.as_ref().and_then(|websocket| websocket.ended) {
                Some(true) => return Err(io::Error::other(Reason::BadFrame)),
                Some(false) => return Ok(0),
                None => {}
            }
            let count = self.read_beneath(buffer)?;
            let Some(websocket) = self.websocket.as_mut().filter(|_| count > 0) else { return Ok(count) };
            let count = websocket.decode(&mut buffer[..count]);
            let ended = websocket.ended.is_some();
            self.has_more |= ended;
            self.answer_ping();
            match count {
                1.. => return Ok(count),
                _ if ended => {}
                _ => return Err(ErrorKind::Interrupted.into()),
            }
        }
    }

    #[inline]
    fn read_beneath(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.early.is_empty() {
            let count = self.early.as_slice().read(buffer)?;
            self.early = self.early.split_off(count);
            return Ok(count);
        }
        let read = match &mut self.tls {
            Some(tls) => tls.read(&mut self.pipe, buffer),
            None => self.pipe.read(buffer),
        };
        self.has_more = !self.pipe.drained || read.as_ref().is_ok_and(|&count| count == buffer.len());
        read
    }

    /// `joined` is room for a short message and its header.
    #[inline]
    pub(super) fn write(&mut self, slices: &[IoSlice], joined: &mut Vec<u8>) -> io::Result<usize> {
        if !self.pipe.is_clear() {
            return Err(ErrorKind::WouldBlock.into());
        }
        let (total, mut header) = (slices.iter().map(|slice| slice.len()).sum(), [0; HEADER_BYTES_MAX]);
        if self.websocket.is_none() {
            return self.write_beneath(slices).map(|()| total);
        }
        let header = websocket::header(OpCode::Data(Data::Binary), total, &mut header);
        if total <= JOINED_BYTES_MAX && self.tls.is_none() {
            joined.clear();
            joined.extend_from_slice(header);
            slices.iter().for_each(|slice| joined.extend_from_slice(slice));
            return self.write_beneath(&[IoSlice::new(joined)]).map(|()| total);
        }
        let mut all = [IoSlice::new(header); SLICES_MAX];
        all[1..=slices.len()].copy_from_slice(slices);
        self.write_beneath(&all[..=slices.len()]).map(|()| total)
    }

    /// Writes with no WebSocket framing, however busy it is.
    #[inline]
    pub(super) fn write_beneath(&mut self, slices: &[IoSlice]) -> io::Result<()> {
        match &mut self.tls {
            Some(tls) => tls.write(&mut self.pipe, slices),
            None => self.pipe.write_vectored(slices).map(drop),
        }
    }

    /// Writes what is waiting, and tells whether any of it went.
    pub(super) fn flush(&mut self) -> bool {
        let progress = self.pipe.go_on().unwrap_or(false);
        self.answer_ping();
        progress
    }

    pub(super) fn note_close(&mut self, reason: &Reason) {
        self.closing = true;
        self.last_words = self.websocket.as_ref().map_or_default(|_| websocket::close_body(reason)).into();
    }

    /// Ends each layer, and tells whether the kernel has all of that.
    pub(super) fn finish(&mut self) -> bool {
        if !std::mem::replace(&mut self.finished, true) {
            if self.websocket.is_some() {
                let body = std::mem::take(&mut self.last_words);
                self.write_control(Control::Close, &body);
            }
            self.tls.iter_mut().for_each(|tls| _ = tls.finish(&mut self.pipe));
        }
        if self.pipe.is_clear() {
            _ = self.pipe.tcp.shutdown(Shutdown::Write);
        }
        self.pipe.is_clear()
    }

    /// Only the latest is answered, and only when the socket has room, so pings take no memory.
    #[inline]
    fn answer_ping(&mut self) {
        let may = self.pipe.is_clear() && !self.finished;
        if let Some(body) = self.websocket.as_mut().and_then(|websocket| websocket.pong.take_if(|_| may)) {
            self.write_control(Control::Pong, &body);
        }
    }

    /// A broken socket is found by the next read.
    fn write_control(&mut self, control: Control, body: &[u8]) {
        let mut header = [0; HEADER_BYTES_MAX];
        let header = websocket::header(OpCode::Control(control), body.len(), &mut header);
        _ = self.write_beneath(&[IoSlice::new(header), IoSlice::new(body)]);
    }
}
