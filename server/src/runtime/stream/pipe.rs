//! A TCP socket that takes whatever it is given, since the layers above it cannot take back half a record.

use mio::net::TcpStream;
use socket2::SockRef;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::Shutdown;

pub(in crate::runtime) struct Pipe {
    pub(in crate::runtime) tcp: TcpStream,
    /// What the socket has not taken. It owns no memory while the client keeps up.
    unsent: Vec<u8>,
    taken: usize,
    /// The last read left nothing in the socket.
    pub(super) drained: bool,
}

/// A write to a closed socket is an error, and never a signal.
#[inline]
pub(in crate::runtime) fn send(mut tcp: &TcpStream, slices: &[IoSlice]) -> io::Result<usize> {
    match slices {
        [one] => tcp.write(one),
        many => SockRef::from(tcp).send_vectored_with_flags(many, crate::runtime::os::SEND_FLAGS),
    }
}

/// Any other failure ends the stream, since a layer cannot tell how much of it went.
#[inline]
fn send_some(tcp: &TcpStream, slices: &[IoSlice]) -> io::Result<usize> {
    let sent =
        send(tcp, slices).or_else(|error| if error.kind() == ErrorKind::WouldBlock { Ok(0) } else { Err(error) });
    sent.inspect_err(|_| _ = tcp.shutdown(Shutdown::Write))
}

impl Pipe {
    pub(super) fn new(tcp: TcpStream) -> Self {
        Self { tcp, unsent: Vec::new(), taken: 0, drained: false }
    }

    #[inline]
    pub(in crate::runtime) fn is_clear(&self) -> bool {
        self.unsent.is_empty()
    }

    #[inline]
    pub(in crate::runtime) fn memory(&self) -> usize {
        self.unsent.capacity()
    }

    /// Writes what is waiting, and tells whether any of it went. A broken socket loses it all.
    pub(in crate::runtime) fn go_on(&mut self) -> io::Result<bool> {
        if self.is_clear() {
            return Ok(false);
        }
        let sent = send_some(&self.tcp, &[IoSlice::new(&self.unsent[self.taken..])]);
        self.taken = sent.as_ref().map_or(self.unsent.len(), |sent| self.taken + sent);
        if self.taken == self.unsent.len() {
            (self.unsent, self.taken) = (Vec::new(), 0);
        }
        sent.map(|sent| sent > 0)
    }
}

impl Read for Pipe {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.tcp.read(buffer);
        self.drained = !read.as_ref().is_ok_and(|&count| count == buffer.len());
        read
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    #[inline]
    fn write_vectored(&mut self, slices: &[IoSlice]) -> io::Result<usize> {
        let mut skipped = if self.is_clear() { send_some(&self.tcp, slices)? } else { 0 };
        for slice in slices {
            self.unsent.extend_from_slice(slice.get(skipped..).unwrap_or_default());
            skipped = skipped.saturating_sub(slice.len());
        }
        Ok(slices.iter().map(|slice| slice.len()).sum())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.go_on().map(drop)
    }
}
