//! One blocking connection to a server. It starts no thread: all its work happens inside its calls.

use std::fmt::{self, Debug, Formatter};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use mio::{Events, Poll, Token};

use crate::link::{Arrival, Batch, Link, Scratch};
use crate::protocol::{self, Decode, Encode, frame};
use crate::{Address, Error, KEEP_ALIVE_INTERVAL, Options, Scheme, ToAddress};

const TIMEOUT: Duration = Duration::from_secs(10);
/// A call may read for this long whatever its timeout, so that one of zero still finishes a long message.
const READING_MIN: Duration = Duration::from_millis(10);
const READ_BYTES: usize = 16 << 10;
/// With this much received and not taken, the server is made to wait.
const INBOX_BYTES_MAX: usize = 1 << 20;

/// A connection to a game, over TCP or ENet.
///
/// ```no_run
/// use mapbound_client::{Client, protocol::Rest};
///
/// let mut client = Client::connect("enet://127.0.0.1:7001")?;
/// client.send(Rest(b"hello"))?;
/// let Rest(answer) = client.recv()?;
/// client.close()?;
/// # Ok::<(), mapbound_client::Error>(())
/// ```
///
/// # Keep calling it
///
/// The client has no thread, so between calls nothing is sent. On TCP the server then closes it at its idle limit. On
/// ENet nothing is acknowledged or sent again either, so a lost message waits for the next call, and the server
/// closes it after `enet.timeout`, which is 15 seconds by default. Call [`try_recv`](Self::try_recv) every frame, on
/// loading screens too, or give the client a thread that waits in [`recv`](Self::recv).
///
/// Dropping it disconnects at once, and may lose what was sent last. [`close`](Self::close) delivers that first.
pub struct Client {
    link: Link,
    poll: Poll,
    events: Events,
    scratch: Scratch,
    is_open: bool,
    /// Received messages as frames, of which the first `taken` bytes have been handed out.
    inbox: Vec<u8>,
    taken: usize,
    timeout: Duration,
    keep_alive: Duration,
    last_sent: Instant,
}

impl Client {
    /// Connects to `HOST:PORT`, `tcp://HOST:PORT` or `enet://HOST:PORT`: to the first of the host's addresses that
    /// accepts within 10 seconds.
    pub fn connect(address: impl ToAddress) -> Result<Self, Error> {
        Self::connect_with(address, &Options::default())
    }

    /// As [`connect`](Self::connect), with ENet's checksum, say, or an [`Impairment`](crate::Impairment).
    pub fn connect_with(address: impl ToAddress, options: &Options) -> Result<Self, Error> {
        let address = address.to_address()?;
        let (scheme, mut failure) = (address.scheme(), ErrorKind::NotFound.into());
        options.check(scheme)?;
        for socket in address.sockets {
            let error = match Self::open(scheme, socket, options) {
                Ok(client) => return Ok(client),
                Err(Error::Connect(error) | Error::Io(error)) => error,
                Err(error @ Error::TimedOut(_)) => io::Error::new(ErrorKind::TimedOut, error),
                Err(error) => io::Error::other(error),
            };
            failure = io::Error::new(error.kind(), format!("{}: {error}", Address::new(scheme, socket)));
        }
        Err(Error::Connect(failure))
    }

    fn open(scheme: Scheme, socket: SocketAddr, options: &Options) -> Result<Self, Error> {
        let poll = Poll::new()?;
        let mut client = Self {
            link: Link::dial((scheme, socket), options, poll.registry(), Token(0))?,
            poll,
            events: Events::with_capacity(1),
            scratch: Scratch::new(READ_BYTES),
            is_open: false,
            inbox: Vec::new(),
            taken: 0,
            timeout: TIMEOUT,
            keep_alive: KEEP_ALIVE_INTERVAL,
            last_sent: Instant::now(),
        };
        client.serve_until(|client| client.is_open)?;
        Ok(client)
    }

    /// Sets how long one call may wait: 10 seconds unless set, and without limit for [`Duration::MAX`].
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    /// Sets how long the client stays silent, while it waits or polls, before it sends a keep-alive: 30 seconds
    /// unless set, and for ever for [`Duration::MAX`]. ENet has its own pings, and ignores this.
    pub fn set_keep_alive(&mut self, interval: Duration) {
        self.keep_alive = interval.max(Duration::from_millis(1));
    }

    /// Sends one message, and blocks while the server is not reading. On ENet the message's
    /// [`Delivery`](protocol::Delivery) picks its channel, and whether it is reliable.
    ///
    /// After [`Error::TimedOut`] the message is still queued, and later calls go on sending it.
    pub fn send(&mut self, message: impl Encode) -> Result<(), Error> {
        let mut batch = Batch::default();
        batch.push(message)?;
        self.write_batch(&batch)?;
        self.serve_until(|client| client.link.has_room())
    }

    /// Waits until the reliable messages sent so far need no further call: until ENet's are acknowledged, or the
    /// system has taken TCP's.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.serve_until(|client| client.link.queued_bytes() == 0)
    }

    /// Delivers the reliable messages sent so far, and disconnects. Messages that are not yet received are dropped.
    ///
    /// After an error the connection is over too, and the last messages may not have arrived.
    pub fn close(mut self) -> Result<(), Error> {
        let started = Instant::now();
        self.flush()?;
        self.link.close();
        self.keep_alive = Duration::MAX;
        loop {
            self.taken = self.inbox.len();
            match self.await_message(started) {
                Ok(_) => _ = self.time_left(started)?,
                Err(Error::Closed) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits for the next message. It may borrow from the client; ask for [`Rest`](protocol::Rest) to get raw bytes.
    pub fn recv<'a, T: Decode<'a>>(&'a mut self) -> Result<T, Error> {
        let body_bytes = self.await_message(Instant::now())?;
        self.take(body_bytes)
    }

    /// Returns the next message if all of it has arrived. It never blocks, so a game loop can call it every frame.
    pub fn try_recv<'a, T: Decode<'a>>(&'a mut self) -> Result<Option<T>, Error> {
        self.poll_message(Instant::now())?.map(|body_bytes| self.take(body_bytes)).transpose()
    }

    fn await_message(&mut self, started: Instant) -> Result<usize, Error> {
        loop {
            if let Some(body_bytes) = self.poll_message(started)? {
                return Ok(body_bytes);
            }
            self.wait(self.time_left(started)?.min(self.keep_alive_due_in()))?;
        }
    }

    /// The size of the next message, if it is there.
    fn poll_message(&mut self, started: Instant) -> Result<Option<usize>, Error> {
        loop {
            let wanted = self.taken == self.inbox.len();
            let is_due = wanted || self.link.deadline().is_some_and(|due| due <= Instant::now());
            let read = if is_due { self.read(wanted) } else { Ok(false) };
            // The server's last words may still be unread; the read after them reports the closed connection.
            if self.keep_alive_due_in().is_zero() {
                self.last_sent = Instant::now();
                _ = self.link.send(&Batch::keep_alive(), &mut self.scratch);
            } else if is_due {
                _ = self.link.send(&Batch::default(), &mut self.scratch);
            }
            if let Ok(Some((body, _))) = frame::split(&self.inbox[self.taken..], usize::MAX) {
                return Ok(Some(body.len()));
            } else if !read? || started.elapsed() > self.timeout.max(READING_MIN) {
                return Ok(None);
            }
        }
    }

    fn take<'a, T: Decode<'a>>(&'a mut self, body_bytes: usize) -> Result<T, Error> {
        let start = self.taken + frame::HEADER_BYTES;
        self.taken = start + body_bytes;
        protocol::decode(&self.inbox[start..self.taken]).map_err(Error::Malformed)
    }

    /// Tells whether the socket may have more to say without another event.
    fn read(&mut self, wanted: bool) -> Result<bool, Error> {
        if 2 * self.taken >= self.inbox.len() {
            self.inbox.drain(..std::mem::take(&mut self.taken));
        }
        let received = self.link.receive(wanted, &mut self.scratch, |arrival| {
            match arrival {
                Arrival::Opened => self.is_open = true,
                Arrival::Message(body) => {
                    self.inbox.extend((body.len() as u32).to_be_bytes());
                    self.inbox.extend_from_slice(body);
                }
            }
            self.inbox.len() - self.taken < INBOX_BYTES_MAX
        })?;
        // One event may stand for both the last bytes and the close.
        Ok(received.has_more || received.bytes > 0)
    }

    /// Keeps the link going until `is_done`.
    fn serve_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<(), Error> {
        let started = Instant::now();
        while !is_done(self) {
            let has_more = self.read(false)?;
            self.link.send(&Batch::default(), &mut self.scratch)?;
            if !is_done(self) {
                let left = self.time_left(started)?;
                self.wait(if has_more { Duration::ZERO } else { left })?;
            }
        }
        Ok(())
    }

    /// Blocks until the link needs serving, or for `limit`.
    fn wait(&mut self, limit: Duration) -> io::Result<()> {
        let due_in = self.link.deadline().map_or(TIMEOUT, |due| due.saturating_duration_since(Instant::now()));
        let polled = self.poll.poll(&mut self.events, Some(limit.min(due_in)));
        polled.or_else(|error| if error.kind() == ErrorKind::Interrupted { Ok(()) } else { Err(error) })
    }

    /// It reads first, or what has waited in the socket since the last call would be taken for silence.
    fn write_batch(&mut self, batch: &Batch) -> Result<(), Error> {
        self.last_sent = Instant::now();
        self.read(false)?;
        self.link.send(batch, &mut self.scratch)
    }

    /// Sends whole frames without blocking. Later calls go on with what the socket does not take.
    pub(crate) fn write_now(&mut self, frames: &[u8]) -> Result<(), Error> {
        self.write_batch(&Batch::reliable(frames))
    }

    /// The number of bytes that the socket has yet to take.
    pub(crate) fn unsent_bytes(&self) -> usize {
        self.link.queued_bytes()
    }

    fn keep_alive_due_in(&self) -> Duration {
        self.keep_alive.saturating_sub(self.last_sent.elapsed())
    }

    fn time_left(&self, started: Instant) -> Result<Duration, Error> {
        self.timeout.checked_sub(started.elapsed()).ok_or(Error::TimedOut(self.timeout))
    }
}

impl Debug for Client {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.debug_struct("Client").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
