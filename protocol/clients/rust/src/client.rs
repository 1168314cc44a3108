//! One blocking connection to a server. It starts no thread: all its work happens inside its calls.

use std::io::{self, ErrorKind, Read};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use crate::error::{Error, bytes_moved};
use crate::outbox::Outbox;
use crate::protocol::{self, Decode, Encode, frame};
use crate::{BODY_BYTES_MAX, KEEP_ALIVE_INTERVAL};

const TIMEOUT: Duration = Duration::from_secs(10);
const READ_BYTES: usize = 16 << 10;

/// A connection to a game's TCP port. Dropping it disconnects.
///
/// ```no_run
/// use mapbound_client::{Client, protocol::Rest};
///
/// let mut client = Client::connect("127.0.0.1:7000")?;
/// client.send(Rest(b"hello"))?;
/// let Rest(answer) = client.recv()?;
/// # Ok::<(), mapbound_client::Error>(())
/// ```
#[derive(Debug)]
pub struct Client {
    socket: TcpStream,
    /// How long a call on the socket blocks at present; zero is non-blocking.
    socket_wait: Duration,
    /// Received bytes, of which the first `taken` have been handed out.
    inbox: Vec<u8>,
    taken: usize,
    outbox: Outbox,
    timeout: Duration,
    keep_alive: Duration,
    last_sent: Instant,
}

impl Client {
    /// Connects to the first of the addresses that accepts within 10 seconds.
    pub fn connect(address: impl ToSocketAddrs) -> Result<Self, Error> {
        let mut failure = io::Error::new(ErrorKind::NotFound, "the name has no address");
        for address in address.to_socket_addrs().map_err(Error::Connect)? {
            match Self::open(address) {
                Ok(client) => return Ok(client),
                Err(error) => failure = io::Error::new(error.kind(), format!("{address}: {error}")),
            }
        }
        Err(Error::Connect(failure))
    }

    fn open(address: SocketAddr) -> io::Result<Self> {
        let socket = TcpStream::connect_timeout(&address, TIMEOUT)?;
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            socket_wait: Duration::ZERO,
            inbox: Vec::new(),
            taken: 0,
            outbox: Outbox::default(),
            timeout: TIMEOUT,
            keep_alive: KEEP_ALIVE_INTERVAL,
            last_sent: Instant::now(),
        })
    }

    /// Sets how long one [`send`](Self::send) or [`recv`](Self::recv) may take: 10 seconds unless set, and without
    /// limit for [`Duration::MAX`].
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    /// Sets how long the client stays silent, while it waits or polls, before it sends a keep-alive: 30 seconds
    /// unless set, and for ever for [`Duration::MAX`].
    pub fn set_keep_alive(&mut self, interval: Duration) {
        self.keep_alive = interval.max(Duration::from_millis(1));
    }

    /// Sends one message, and blocks while the server is not reading.
    ///
    /// After [`Error::TimedOut`] the message is still queued, and later calls go on sending it.
    pub fn send(&mut self, message: impl Encode) -> Result<(), Error> {
        let mut bytes = Vec::new();
        frame::write(&mut bytes, message).map_err(Error::Unencodable)?;
        let started = Instant::now();
        self.last_sent = started;
        self.write_now(&bytes)?;
        while self.outbox.len() > 0 {
            self.block_for(self.time_left(started)?)?;
            self.outbox.write(&mut self.socket, &[])?;
        }
        Ok(())
    }

    /// Waits for the next message. It may borrow from the client; ask for [`Rest`](protocol::Rest) to get raw bytes.
    pub fn recv<'a, T: Decode<'a>>(&'a mut self) -> Result<T, Error> {
        let started = Instant::now();
        let mut wait = Duration::ZERO;
        loop {
            if let Some(body_bytes) = self.await_frame(wait)? {
                return self.take(body_bytes);
            }
            // The rest of a send that timed out may be what the server is waiting for.
            let next_write = if self.outbox.len() > 0 { Duration::from_millis(1) } else { self.keep_alive_due_in() };
            wait = self.time_left(started)?.min(next_write);
        }
    }

    /// Returns the next message if all of it has arrived. It never blocks, so a game loop can call it every frame.
    pub fn try_recv<'a, T: Decode<'a>>(&'a mut self) -> Result<Option<T>, Error> {
        self.await_frame(Duration::ZERO)?.map(|body_bytes| self.take(body_bytes)).transpose()
    }

    /// The size of the next message, once it is whole. Blocks once at most, for `wait`.
    fn await_frame(&mut self, mut wait: Duration) -> Result<Option<usize>, Error> {
        self.keep_alive();
        loop {
            if let Some((body, _)) = frame::split(&self.inbox[self.taken..], BODY_BYTES_MAX).map_err(Error::BadFrame)? {
                return Ok(Some(body.len()));
            }
            self.block_for(std::mem::take(&mut wait))?;
            let mut chunk = [0; READ_BYTES];
            let read = bytes_moved(self.socket.read(&mut chunk))?;
            if read == 0 {
                return Ok(None);
            }
            self.inbox.drain(..std::mem::take(&mut self.taken));
            self.inbox.extend_from_slice(&chunk[..read]);
        }
    }

    fn take<'a, T: Decode<'a>>(&'a mut self, body_bytes: usize) -> Result<T, Error> {
        let start = self.taken + frame::HEADER_BYTES;
        self.taken = start + body_bytes;
        protocol::decode(&self.inbox[start..self.taken]).map_err(Error::Malformed)
    }

    /// Sends a keep-alive if one is due, or else what an earlier send left behind.
    fn keep_alive(&mut self) {
        let waiting = self.outbox.len() > 0;
        if waiting || self.keep_alive_due_in().is_zero() {
            self.last_sent = Instant::now();
            // The server's last words may still be unread; the read after them reports the closed connection.
            let _ = self.write_now(if waiting { &[] } else { &frame::KEEP_ALIVE });
        }
    }

    fn keep_alive_due_in(&self) -> Duration {
        self.keep_alive.saturating_sub(self.last_sent.elapsed())
    }

    /// The number of bytes that the socket has yet to take.
    pub(crate) fn unsent_bytes(&self) -> usize {
        self.outbox.len()
    }

    /// Sends whole frames without blocking. Later calls go on with what the socket does not take.
    pub(crate) fn write_now(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.block_for(Duration::ZERO)?;
        self.outbox.write(&mut self.socket, bytes)
    }

    fn time_left(&self, started: Instant) -> Result<Duration, Error> {
        self.timeout.checked_sub(started.elapsed()).ok_or(Error::TimedOut(self.timeout))
    }

    /// Makes the socket's next call block for at most `wait`.
    fn block_for(&mut self, wait: Duration) -> io::Result<()> {
        if wait.is_zero() != self.socket_wait.is_zero() {
            self.socket.set_nonblocking(wait.is_zero())?;
        }
        self.socket_wait = wait;
        if !wait.is_zero() {
            // Some systems reject very long timeouts, and every caller loops.
            let wait = Some(wait.min(TIMEOUT));
            self.socket.set_read_timeout(wait)?;
            self.socket.set_write_timeout(wait)?;
        }
        Ok(())
    }
}
