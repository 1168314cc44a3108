//! The thread that does handshakes and serves the game's files, so that a burst of them holds up no tick.
//!
//! The reactor accepts a connection, lends it here, and gets it back ready to play. While this thread is full, new
//! connections wait in the kernel, and the slowest here give way.

mod http;
mod proxy;
mod visitor;

pub(super) use visitor::Visitor;

use super::SPARE_DESCRIPTORS;
use super::reactor::{Notice, Postbox};
use super::stream::Identity;
use crate::link::household;
use crate::{Config, Result};
use crossbeam_channel::{Receiver, Sender, TryRecvError};
use http::Site;
use mapbound_scene::host::LogGate;
use mio::{Events, Interest, Poll, Token, Waker};
use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use visitor::Outcome;

/// How many handshakes may be under way.
const VISITORS_MAX: usize = 2048;

/// While it is full, a handshake gets no longer than this.
const PATIENCE_WHEN_FULL: Duration = Duration::from_secs(2);

const HANG_UPS: [ErrorKind; 3] = [ErrorKind::UnexpectedEof, ErrorKind::ConnectionReset, ErrorKind::BrokenPipe];

const WAKER: Token = Token(0);

/// The reactor's end. Dropping it ends the thread, and closes the connections that are there.
pub(super) struct Door {
    arrivals: Option<Sender<Visitor>>,
    waker: Arc<Waker>,
    counts: Arc<Counts>,
    shards: Arc<Mutex<Vec<String>>>,
}

#[derive(Default)]
struct Counts {
    visitors: AtomicUsize,
    failures: AtomicU64,
}

struct Hall {
    poll: Poll,
    /// Oldest first, each with `waited` as it was when it came, and the address that it is counted under.
    visitors: BTreeMap<usize, (Visitor, Duration, Option<IpAddr>)>,
    serials: usize,
    per_address: HashMap<IpAddr, usize>,
    per_address_max: usize,
    timeout: Duration,
    site: Site,
    identity: Option<Identity>,
    counts: Arc<Counts>,
    postbox: Postbox,
    started: Instant,
    /// The time spent in the poller, which is the clock of the deadlines. By the wall clock, a storm would use up each
    /// client's time in the queue for this thread, which would then answer it and close it.
    waited: Duration,
    failures_logged: LogGate,
}

impl Door {
    pub(super) fn start(config: &Config, files: BTreeMap<String, &'static [u8]>, postbox: &Postbox) -> Result<Self> {
        let (settings, poll, counts) = (&config.settings, Poll::new()?, Arc::<Counts>::default());
        // Handshakes come on top of the connection limit. Without these, a full shard only accepts more slowly.
        _ = rlimit::increase_nofile_limit((settings.limits.connections_max + VISITORS_MAX) as u64 + SPARE_DESCRIPTORS);
        let has_tls = !(settings.tls.listen.is_empty() && settings.tls.ws_listen.is_empty());
        let (waker, (arrivals, queue)) =
            (Arc::new(Waker::new(poll.registry(), WAKER)?), crossbeam_channel::unbounded());
        let shards = Arc::<Mutex<_>>::default();
        let hall = Hall {
            poll,
            visitors: BTreeMap::new(),
            serials: WAKER.0,
            per_address: HashMap::new(),
            per_address_max: settings.limits.connections_per_address_max,
            timeout: settings.net.handshake_timeout,
            site: Site { files, origins: settings.ws.origins.clone(), shards: shards.clone() },
            identity: has_tls.then(|| Identity::load(config)).transpose()?,
            counts: counts.clone(),
            postbox: postbox.clone(),
            started: Instant::now(),
            waited: Duration::ZERO,
            failures_logged: LogGate::default(),
        };
        // Closing a waker withdraws the wake-up that it has just raised, so the thread keeps it too.
        let kept = waker.clone();
        super::spawn("door".into(), move || (hall.run(&queue), kept).0)?;
        Ok(Self { arrivals: Some(arrivals), waker, counts, shards })
    }

    /// Admits the pages that are served at these addresses, in place of the last such list.
    pub(super) fn admit_pages_of(&self, shards: Vec<String>) {
        *self.shards.lock().unwrap_or_else(PoisonError::into_inner) = shards;
    }

    pub(super) fn is_full(&self) -> bool {
        self.counts.visitors.load(Relaxed) >= VISITORS_MAX
    }

    pub(super) fn failures(&self) -> u64 {
        self.counts.failures.load(Relaxed)
    }

    pub(super) fn lend(&self, visitor: Visitor) {
        self.counts.visitors.fetch_add(1, Relaxed);
        self.arrivals.iter().zip([visitor]).for_each(|(arrivals, visitor)| _ = arrivals.send(visitor));
        _ = self.waker.wake();
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        self.arrivals = None;
        _ = self.waker.wake();
    }
}

impl Hall {
    fn run(mut self, arrivals: &Receiver<Visitor>) {
        let mut events = Events::with_capacity(256);
        loop {
            let (timeout, since) = (self.oldest().map(|(_, due)| due.saturating_sub(self.waited)), Instant::now());
            // It fails only if a signal interrupts it.
            _ = self.poll.poll(&mut events, timeout);
            self.waited += since.elapsed();
            events.iter().for_each(|event| self.serve(event.token().0));
            loop {
                match arrivals.try_recv() {
                    Ok(visitor) => self.take_in(visitor),
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => return,
                }
            }
            while let Some((serial, _)) = self.oldest().filter(|oldest| oldest.1 <= self.waited) {
                // The process may have been paused in the poller.
                self.serve(serial);
                match self.visitors.get(&serial) {
                    Some((visitor, ..)) if visitor.has_its_reply() => drop(self.remove(serial)),
                    Some(_) => self.fail(serial, &io::Error::other("it took too long; see `net.handshake_timeout`")),
                    None => {}
                }
            }
        }
    }

    /// The oldest visitor, and when its time is up.
    fn oldest(&self) -> Option<(usize, Duration)> {
        let patience =
            if self.visitors.len() >= VISITORS_MAX { self.timeout.min(PATIENCE_WHEN_FULL) } else { self.timeout };
        self.visitors.first_key_value().map(|(&serial, (_, came, _))| (serial, *came + patience))
    }

    fn take_in(&mut self, mut visitor: Visitor) {
        self.serials += 1;
        let (serial, interest) = (self.serials, Interest::READABLE | Interest::WRITABLE);
        let registered = self.poll.registry().register(&mut visitor.stream.pipe.tcp, Token(serial), interest);
        let identified = visitor.is_identified();
        self.visitors.insert(serial, (visitor, self.waited, None));
        if let Err(error) = registered.and_then(|()| if identified { self.count(serial) } else { Ok(()) }) {
            self.fail(serial, &error);
        }
    }

    fn count(&mut self, serial: usize) -> io::Result<()> {
        let (visitor, _, counted) = self.visitors.get_mut(&serial).expect("it is here");
        let Some(key) = household(visitor.address) else { return Ok(()) };
        let count = self.per_address.entry(*counted.insert(key)).or_default();
        *count += 1;
        if *count > self.per_address_max { Err(io::Error::other(crate::Reason::AddressFull)) } else { Ok(()) }
    }

    fn serve(&mut self, serial: usize) {
        while let Some((visitor, ..)) = self.visitors.get_mut(&serial) {
            match visitor.advance(&self.site, self.identity.as_mut(), self.started.elapsed()) {
                Ok(Outcome::Waits) => return,
                Ok(Outcome::Identified) => self.count(serial).unwrap_or_else(|error| self.fail(serial, &error)),
                Ok(Outcome::Refused(why)) => self.report(serial, &why),
                Ok(Outcome::Served) => drop(self.remove(serial)),
                Ok(Outcome::Enters) => {
                    let mut visitor = self.remove(serial);
                    _ = self.poll.registry().deregister(&mut visitor.stream.pipe.tcp);
                    self.postbox.deliver(Notice::Enter(Box::new(visitor)));
                }
                // Browsers open spare connections, and load balancers check the port.
                Err(error) if HANG_UPS.contains(&error.kind()) => drop(self.remove(serial)),
                Err(error) => self.fail(serial, &error),
            }
        }
    }

    fn fail(&mut self, serial: usize, error: &io::Error) {
        self.report(serial, &error.to_string());
        self.remove(serial);
    }

    fn report(&mut self, serial: usize, cause: &str) {
        self.counts.failures.fetch_add(1, Relaxed);
        if let Some(suppressed) = self.failures_logged.admit(self.started.elapsed()) {
            tracing::info!(address = %self.visitors[&serial].0.address, ?cause, suppressed, "a handshake failed");
        }
    }

    fn remove(&mut self, serial: usize) -> Visitor {
        let (visitor, _, counted) = self.visitors.remove(&serial).expect("it is here");
        if let Some(key) = counted {
            let left = self.per_address.remove(&key).expect("it was counted") - 1;
            self.per_address.extend((left > 0).then_some((key, left)));
        }
        self.counts.visitors.fetch_sub(1, Relaxed);
        visitor
    }
}
