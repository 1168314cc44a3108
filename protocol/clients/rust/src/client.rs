//! One blocking connection to a server. All its work happens inside its calls, except looking up the name of a shard
//! that it is redirected to.

use std::fmt::{self, Debug, Formatter};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Poll, Token};

use crate::connection::Connection;
use crate::inbox::{Inbox, Next};
use crate::link::{Arrival, Batch, Dial, Route, Scratch};
use crate::protocol::{self, Decode, Encode};
use crate::resume::Session;
use crate::{Address, Error, KEEP_ALIVE_INTERVAL, Options, ToAddress};

const TIMEOUT: Duration = Duration::from_secs(10);
/// A call may read for this long whatever its timeout, so that one of zero still finishes a long message.
const READING_MIN: Duration = Duration::from_millis(10);
const READ_BYTES: usize = 16 << 10;
/// With this much received and not taken, the server is made to wait.
const INBOX_BYTES_MAX: usize = 1 << 20;

/// A connection to a game, over TCP, TLS, WebSocket or ENet. If it drops, the client resumes the session by itself,
/// and no reliable message is lost or repeated. In the same way it follows the session to another shard.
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
/// The client has no thread, so between calls nothing is sent, acknowledged or resumed. By default a shard takes 15
/// seconds of that for a drop, and ends the session a minute later. Call [`try_recv`](Self::try_recv) every frame, on
/// loading screens too, or give the client a thread that waits in [`recv`](Self::recv).
///
/// Dropping it leaves at once, and may lose what was sent last. [`close`](Self::close) delivers that first.
pub struct Client {
    link: Connection,
    route: Arc<Route>,
    poll: Poll,
    events: Events,
    scratch: Scratch,
    is_open: bool,
    resumes: u64,
    inbox: Inbox,
    timeout: Duration,
    keep_alive: Duration,
    last_sent: Instant,
}

impl Client {
    /// Connects to an [`Address`]: to the first of the host's sockets that accepts within 10 seconds.
    pub fn connect(address: impl ToAddress) -> Result<Self, Error> {
        Self::connect_with(address, &Options::default())
    }

    /// As [`connect`](Self::connect), with a certificate to trust, say, or without resuming.
    pub fn connect_with(address: impl ToAddress, options: &Options) -> Result<Self, Error> {
        let (route, mut failure) = (Route::new(address.to_address()?, options)?, None);
        let advice = if options.resume { "; check the scheme, and use `Options::plain` if it is no shard" } else { "" };
        for &socket in &route.address.sockets {
            let (kind, cause) = match Self::open(&route, socket) {
                Ok(client) => return Ok(client),
                Err(Error::Connect(error) | Error::Io(error)) => (error.kind(), error.to_string()),
                Err(error @ (Error::TimedOut(_) | Error::Silent)) => (ErrorKind::TimedOut, format!("{error}{advice}")),
                Err(error @ Error::Ended { .. }) => return Err(error),
                Err(error) => (ErrorKind::Other, format!("{error}{advice}")),
            };
            // A bad certificate at one socket says more than that nothing listens at another.
            if failure.is_none() || kind == ErrorKind::InvalidData {
                let address = Address::new(route.address.scheme(), socket);
                failure = Some(io::Error::new(kind, format!("{address}: {cause}")));
            }
        }
        Err(Error::Connect(failure.expect("an address has a socket")))
    }

    fn open(route: &Arc<Route>, socket: SocketAddr) -> Result<Self, Error> {
        let (poll, dial) = (Poll::new()?, Dial { socket, token: Token(0), seed: route.options.impairment.seed });
        let mut client = Self {
            link: Connection::dial(route, dial, poll.registry())?,
            route: route.clone(),
            poll,
            events: Events::with_capacity(1),
            scratch: Scratch::new(READ_BYTES),
            is_open: false,
            resumes: 0,
            inbox: Inbox::default(),
            timeout: TIMEOUT,
            keep_alive: KEEP_ALIVE_INTERVAL,
            last_sent: Instant::now(),
        };
        let outcome = client.serve_until(|client| client.is_open);
        // An end that came with the opening is found again, after the server's last words.
        if client.is_open { Ok(client) } else { outcome.map(|()| client) }
    }

    /// Whether the connection has dropped, and the client is trying to get the session back.
    pub fn is_resuming(&self) -> bool {
        self.link.session().is_some_and(Session::is_resuming)
    }

    /// How often the session has been resumed.
    pub fn resumes(&self) -> u64 {
        self.resumes
    }

    /// Whether the session is on its way to another shard.
    pub fn is_moving(&self) -> bool {
        self.link.session().is_some_and(Session::is_moving)
    }

    /// How often the session has moved to another shard, as of the last message received. When it changes, forget what
    /// belonged to the old shard, such as a [`Mirror`](crate::Mirror).
    ///
    /// [`try_recv`](Self::try_recv) returns `None` once between the messages of two shards, so a game loop can look
    /// here after it has taken a frame's messages. After [`recv`](Self::recv), look before using the message.
    pub fn moves(&self) -> u64 {
        self.inbox.moves
    }

    /// The shard that the client is connected to, or is dialling.
    pub fn address(&self) -> &Address {
        self.link.session().map_or(&self.route.address, Session::address)
    }

    /// The quickest of the last eight pings. `None` until one is answered, and for a plain client.
    pub fn round_trip(&self) -> Option<Duration> {
        self.link.session()?.round_trip()
    }

    /// The shard's clock, which its hooks read as `now`, to within half of [`round_trip`](Self::round_trip).
    pub fn server_time(&self) -> Option<Duration> {
        self.link.session()?.server_time()
    }

    /// Sets how long one call may wait: 10 seconds unless set, and without limit for [`Duration::MAX`].
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    /// Sets how long the client stays silent, while it waits or polls, before it sends a keep-alive: 30 seconds
    /// unless set, and for ever for [`Duration::MAX`]. ENet and a client that resumes have pings, and ignore this.
    pub fn set_keep_alive(&mut self, interval: Duration) {
        self.keep_alive = interval.max(Duration::from_millis(1));
    }

    /// Sends one message, and blocks while the server is not reading. On ENet the message's
    /// [`Delivery`](protocol::Delivery) picks its channel, and whether it is reliable.
    ///
    /// After [`Error::TimedOut`] the message is still queued, and later calls go on sending it. After
    /// [`Error::Full`] it is not. While the client is resuming or moving, a reliable message waits and a droppable one
    /// is dropped.
    pub fn send(&mut self, message: impl Encode) -> Result<(), Error> {
        let mut batch = Batch::default();
        batch.push(message)?;
        let fits =
            |it: &Self| it.link.session().map_or(0, Session::unacknowledged_bytes) < it.route.options.replay_bytes_max;
        self.serve_until(fits).map_err(|error| if let Error::TimedOut(_) = error { Error::Full } else { error })?;
        self.write_batch(&batch)?;
        self.serve_until(|client| client.link.has_room())
    }

    /// Waits until the reliable messages sent so far need no further call: until they are acknowledged, or on a
    /// plain stream until the system has taken them.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.link.session_mut().map(Session::hurry);
        self.serve_until(|client| client.link.queued_bytes() == 0)
    }

    /// Delivers the reliable messages sent so far, and leaves. Messages that are not yet received are dropped.
    ///
    /// After an error the connection is over too, and the last messages may not have arrived.
    pub fn close(mut self) -> Result<(), Error> {
        let started = Instant::now();
        if self.link.session().is_none() {
            self.flush()?;
        }
        self.link.close();
        self.keep_alive = Duration::MAX;
        loop {
            self.inbox.discard();
            match self.await_message(started) {
                Ok(_) => _ = self.time_left(started)?,
                Err(Error::Closed) if self.link.session().is_none_or(|it| it.queued_bytes() == 0) => return Ok(()),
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
        match self.poll_next(Instant::now())? {
            Some(Next::Message(body_bytes)) => self.take(body_bytes).map(Some),
            Some(Next::Move) | None => Ok(None),
        }
    }

    fn await_message(&mut self, started: Instant) -> Result<usize, Error> {
        loop {
            match self.poll_next(started)? {
                Some(Next::Message(body_bytes)) => return Ok(body_bytes),
                Some(Next::Move) => _ = self.time_left(started)?,
                None => self.wait(self.time_left(started)?.min(self.keep_alive_due_in()))?,
            }
        }
    }

    fn poll_next(&mut self, started: Instant) -> Result<Option<Next>, Error> {
        loop {
            let wanted = self.inbox.len() == 0;
            let is_due = wanted || self.link.deadline().is_some_and(|due| due <= Instant::now());
            let read = if is_due { self.read(wanted) } else { Ok(false) };
            // The server's last words may still be unread; the read after them reports the closed connection.
            if self.keep_alive_due_in().is_zero() {
                self.last_sent = Instant::now();
                _ = self.link.send(&Batch::keep_alive(), &mut self.scratch);
            } else if is_due {
                _ = self.link.send(&Batch::default(), &mut self.scratch);
            }
            if let Some(next) = self.inbox.poll() {
                return Ok(Some(next));
            } else if !read? || started.elapsed() > self.timeout.max(READING_MIN) {
                return Ok(None);
            }
        }
    }

    fn take<'a, T: Decode<'a>>(&'a mut self, body_bytes: usize) -> Result<T, Error> {
        protocol::decode(self.inbox.take(body_bytes)).map_err(Error::Malformed)
    }

    /// Tells whether the socket may have more to say without another event.
    fn read(&mut self, wanted: bool) -> Result<bool, Error> {
        self.inbox.compact();
        let received = self.link.receive(wanted, &mut self.scratch, self.poll.registry(), |arrival| {
            match arrival {
                Arrival::Opened => self.is_open = true,
                Arrival::Resumed => self.resumes += 1,
                Arrival::Control(_) => {}
                Arrival::Moved => self.inbox.push_move(),
                Arrival::Message(body, _) => self.inbox.push(body),
            }
            self.inbox.len() < INBOX_BYTES_MAX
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
