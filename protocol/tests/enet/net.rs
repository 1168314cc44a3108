//! Clients, a host and the links between them. It checks on every turn that no deadline would make a caller spin.

use mapbound_protocol::enet::{Burst, Datagrams, Host, Mode, Packet, Peer, PeerKey, Settings, State};
use std::collections::BTreeMap;
use std::time::Duration;

/// One end of the connection of the client that has this index, which is its address too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Client(usize),
    Server(usize),
}

pub const CLIENT: Side = Side::Client(0);
pub const SERVER: Side = Side::Server(0);

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Client(index) => Self::Server(index),
            Self::Server(index) => Self::Client(index),
        }
    }
}

pub type Got = (u8, Mode, Vec<u8>);

#[derive(Default)]
pub struct Inbox {
    pub got: Vec<Got>,
    /// It asks for a pause after each packet.
    pub full: bool,
}

impl Inbox {
    pub fn take(&mut self, Packet { channel, mode, data }: Packet) -> bool {
        self.got.push((channel, mode, data.to_vec()));
        !self.full
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub loss_percent: u8,
    pub duplicate_percent: u8,
    pub delay_millis: u64,
    /// Each datagram takes up to this much longer, which reorders them.
    pub jitter_millis: u64,
}

pub const GOOD: Link = Link { loss_percent: 0, duplicate_percent: 0, delay_millis: 10, jitter_millis: 0 };
pub const BAD: Link = Link { loss_percent: 20, duplicate_percent: 10, delay_millis: 10, jitter_millis: 20 };
pub const DEAD: Link = Link { loss_percent: 100, ..GOOD };

pub struct Client {
    pub peer: Peer,
    inbox: Inbox,
    key: Option<PeerKey>,
}

pub struct Net {
    pub now: Duration,
    pub host: Host<usize, Inbox>,
    pub clients: Vec<Client>,
    pub link: Link,
    pub rng: fastrand::Rng,
    /// The bytes that have been sent to each end, with those that were lost.
    pub bytes_to: BTreeMap<Side, usize>,
    /// By time of arrival, and then of sending.
    flying: BTreeMap<(Duration, u64), (Side, Vec<u8>)>,
    launched: u64,
}

pub fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

impl Net {
    pub fn new(server: Settings, seed: u64) -> Self {
        let (now, clients, bytes_to, flying, launched) = Default::default();
        let (host, rng) = (Host::new(server, seed.into()), fastrand::Rng::with_seed(seed));
        Self { now, host, clients, link: GOOD, rng, bytes_to, flying, launched }
    }

    /// One client that is connected, on a good link.
    pub fn pair(server: Settings, client: Settings) -> Self {
        let mut net = Self::new(server, 1);
        net.dial(client);
        net.run_until(|net| net.is_accepted(0));
        net
    }

    pub fn plain() -> Self {
        Self::pair(Settings::default(), Settings::default())
    }

    pub fn dial(&mut self, settings: Settings) {
        let peer = Peer::connect(settings, self.rng.u32(..), self.now);
        self.clients.push(Client { peer, inbox: Inbox::default(), key: None });
        self.flush(Side::Client(self.clients.len() - 1), |_| {});
    }

    pub fn is_accepted(&self, index: usize) -> bool {
        self.clients[index].key.is_some()
    }

    pub fn key(&self, index: usize) -> PeerKey {
        self.clients[index].key.expect("the host has accepted it")
    }

    pub fn end(&mut self, side: Side) -> (&mut Peer, &mut Inbox) {
        match side {
            Side::Server(index) => self.host.get_mut(self.key(index)),
            Side::Client(index) => {
                let Client { peer, inbox, .. } = &mut self.clients[index];
                (peer, inbox)
            }
        }
    }

    pub fn peer(&mut self, side: Side) -> &mut Peer {
        self.end(side).0
    }

    pub fn state(&mut self, side: Side) -> State {
        self.peer(side).state()
    }

    pub fn got(&mut self, side: Side) -> &mut Vec<Got> {
        &mut self.end(side).1.got
    }

    /// With `full`, it takes one packet and pauses again.
    pub fn resume(&mut self, side: Side, full: bool) {
        let (peer, inbox) = self.end(side);
        inbox.full = full;
        peer.resume(|packet| inbox.take(packet));
        self.flush(side, |_| {});
    }

    pub fn disconnect(&mut self, side: Side, data: u32) {
        self.peer(side).disconnect(data);
        self.flush(side, |_| {});
    }

    pub fn send(&mut self, from: Side, channel: u8, mode: Mode, data: &[u8]) {
        self.flush(from, |burst| burst.send(channel, mode, data).unwrap());
    }

    pub fn flush(&mut self, side: Side, send: impl FnOnce(&mut Burst<usize>)) {
        match side {
            Side::Server(index) => {
                self.host.send(self.now, self.key(index), send);
                self.launch_from_host();
            }
            Side::Client(index) => {
                let (peer, mut out) = (&mut self.clients[index].peer, Datagrams::default());
                peer.flush(self.now, &mut out, index, send);
                assert!(peer.deadline().is_none_or(|due| due > self.now), "{side:?} would spin");
                self.launch(&out, Side::Server);
            }
        }
    }

    pub fn run(&mut self, span_millis: u64) {
        let end = self.now + millis(span_millis);
        while self.now < end {
            self.turn(end);
        }
    }

    /// Tells how long it took.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) -> Duration {
        let (start, end) = (self.now, self.now + Duration::from_secs(300));
        while !done(self) {
            assert!(self.now < end, "no progress");
            self.turn(end);
        }
        self.now - start
    }

    /// Goes to the next arrival or deadline. A peer is flushed only when its contract asks for it.
    fn turn(&mut self, limit: Duration) {
        self.launch_from_host();
        let deadlines = self.clients.iter().map(|it| it.peer.deadline()).chain([self.host.deadline()]).flatten();
        let next = deadlines.chain(self.flying.keys().next().map(|first| first.0)).fold(limit, Duration::min);
        self.now = self.now.max(next);
        let mut heard = vec![false; self.clients.len()];
        while let Some(first) = self.flying.first_entry().filter(|first| first.key().0 <= self.now) {
            match first.remove() {
                (Side::Server(from), datagram) => _ = self.host.handle_datagram(self.now, from, &datagram, Inbox::take),
                (Side::Client(index), datagram) => {
                    let Client { peer, inbox, .. } = &mut self.clients[index];
                    heard[index] |= peer.handle_datagram(self.now, &datagram, |it| inbox.take(it)).is_ok();
                }
            }
        }
        for (index, heard) in heard.into_iter().enumerate() {
            if heard || self.clients[index].peer.deadline().is_some_and(|due| due <= self.now) {
                self.flush(Side::Client(index), |_| {});
            }
        }
        self.poll_host();
    }

    fn poll_host(&mut self) {
        for polls in 0.. {
            let Some(key) = self.host.poll(self.now) else { break };
            assert!(polls < 4 * self.clients.len(), "poll would never end");
            self.clients[self.host.get(key).2].key = Some(key);
        }
        assert!(self.host.deadline().is_none_or(|due| due > self.now), "the host would spin");
        self.launch_from_host();
    }

    fn launch_from_host(&mut self) {
        let out = std::mem::take(&mut self.host.out);
        self.launch(&out, Side::Client);
    }

    fn launch(&mut self, out: &Datagrams<usize>, side: fn(usize) -> Side) {
        let Link { loss_percent, duplicate_percent, delay_millis, jitter_millis } = self.link;
        for (&to, datagram) in out.iter() {
            *self.bytes_to.entry(side(to)).or_default() += datagram.len();
            for _ in 0..1 + u8::from(self.rng.u8(..100) < duplicate_percent) {
                if self.rng.u8(..100) >= loss_percent {
                    let arrives = self.now + millis(delay_millis + self.rng.u64(..=jitter_millis));
                    self.launched += 1;
                    self.flying.insert((arrives, self.launched), (side(to), datagram.to_vec()));
                }
            }
        }
    }
}
