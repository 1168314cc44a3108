//! An ENet client on a plain socket. A thread of its own keeps it acknowledging while the test waits.

use crate::paths::{Path, Way, clear};
use crate::support::*;
use mapbound::protocol::enet::{Datagrams, End, Mode, Peer, Settings, State};
use mapbound::protocol::{Encode, encode};
use mapbound_tests::Lab;
use std::collections::{BTreeMap, VecDeque};
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub const ENET: &str = "enet.listen=127.0.0.1:0";

/// The lab, with an ENet port.
pub fn lab(settings: &[&str]) -> (Server, Lab) {
    Server::lab(&[&[ENET], settings].concat())
}

/// The demo game, with an ENet port.
pub fn plaza(settings: &[&str]) -> Server {
    Server::demo(&quick(&[&[ENET], settings].concat()))
}

pub struct Arrival {
    pub channel: u8,
    pub mode: Mode,
    pub body: Vec<u8>,
}

struct Link {
    peer: Peer,
    socket: UdpSocket,
    started: Instant,
    path: Path,
    under_way: BTreeMap<Duration, Vec<(Way, Vec<u8>)>>,
    arrivals: VecDeque<Arrival>,
    /// It neither sends nor receives.
    frozen: bool,
    last_sent: Vec<u8>,
}

impl Link {
    fn launch(&mut self, way: Way, datagram: &[u8]) {
        for due in (self.path)(self.started.elapsed(), way, datagram) {
            self.under_way.entry(due).or_default().push((way, datagram.to_vec()));
        }
    }

    /// Ends the journeys that are due.
    fn land(&mut self) {
        let now = self.started.elapsed();
        while let Some(due) = self.under_way.first_entry().filter(|first| *first.key() <= now) {
            for (way, datagram) in due.remove() {
                if way == Way::Up {
                    _ = self.socket.send(&datagram);
                    self.last_sent = datagram;
                    continue;
                }
                _ = self.peer.handle_datagram(now, &datagram, |it| {
                    self.arrivals.push_back(Arrival { channel: it.channel, mode: it.mode, body: it.data.to_vec() });
                    true
                });
            }
        }
    }

    fn step(&mut self, packets: &[(u8, Mode, Vec<u8>)]) {
        if self.frozen {
            return;
        }
        self.land();
        let mut out = Datagrams::default();
        self.peer.flush(self.started.elapsed(), &mut out, (), |burst| {
            packets.iter().for_each(|(channel, mode, body)| burst.send(*channel, *mode, body).unwrap());
        });
        out.iter().for_each(|(_, datagram)| self.launch(Way::Up, datagram));
        self.land();
    }
}

/// Dropping it disconnects, whatever its path, so that the shard need not wait for it to stop.
pub struct Client {
    link: Arc<Mutex<Link>>,
    /// From its WELCOME.
    pub number: i32,
}

impl Client {
    /// Its socket is connected, so it hears only what comes from `address`.
    #[track_caller]
    pub fn connect(address: SocketAddr, settings: Settings, path: Path) -> Self {
        let socket = UdpSocket::bind(if address.is_ipv6() { "[::1]:0" } else { "127.0.0.1:0" }).unwrap();
        _ = socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20);
        socket.connect(address).unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(4))).unwrap();
        let (reader, peer) = (socket.try_clone().unwrap(), Peer::connect(settings, 0xC0FFEE, Duration::ZERO));
        let (under_way, arrivals, frozen, last_sent) = Default::default();
        let link = Link { peer, socket, started: Instant::now(), path, under_way, arrivals, frozen, last_sent };
        let client = Self { link: Arc::new(Mutex::new(link)), number: 0 };
        let (weak, mut buffer) = (Arc::downgrade(&client.link), [0; 8192]);
        client.link().step(&[]);
        std::thread::spawn(move || {
            while let (received, Some(link)) = (reader.recv(&mut buffer), weak.upgrade()) {
                let mut link = link.lock().unwrap();
                if let (Ok(bytes), false) = (received, link.frozen) {
                    link.launch(Way::Down, &buffer[..bytes]);
                }
                link.step(&[]);
            }
        });
        wait_for("the handshake", || (client.link().peer.state() != State::Connecting).then_some(()));
        client
    }

    fn link(&self) -> MutexGuard<'_, Link> {
        self.link.lock().unwrap()
    }

    #[track_caller]
    pub fn enter(mut self, map: i32, name: &str) -> Self {
        self.send(login(map, name));
        self.expect_welcome(map);
        self
    }

    /// Sends messages in one flush.
    pub fn send_on<M: Encode>(&self, channel: u8, mode: Mode, messages: impl IntoIterator<Item = M>) {
        let packets: Vec<_> = messages.into_iter().map(|it| (channel, mode, encode(it).unwrap())).collect();
        self.link().step(&packets);
    }

    /// The next packet, or `None` once the shard has disconnected.
    #[track_caller]
    pub fn packet(&self) -> Option<Arrival> {
        let next = wait_for("a packet", || {
            let mut link = self.link();
            match (link.arrivals.pop_front(), link.peer.state()) {
                (None, State::Closed(end)) => Some(Err(end)),
                (arrival, _) => arrival.map(Ok),
            }
        });
        next.inspect_err(|end| assert_eq!(*end, End::Disconnected(0))).ok()
    }

    /// The packets that have come, without waiting.
    pub fn arrived(&self) -> Vec<Arrival> {
        self.link().arrivals.drain(..).collect()
    }

    /// Stops or starts again, as a suspended process does.
    pub fn freeze(&self, frozen: bool) {
        self.link().frozen = frozen;
    }

    /// Disconnects once the shard has acknowledged everything.
    pub fn disconnect(&self) {
        self.link().peer.disconnect(0);
    }

    /// Disconnects now.
    pub fn abort(&self) {
        let mut link = self.link();
        link.peer.abort(0);
        link.step(&[]);
    }

    pub fn unacknowledged_bytes(&self) -> usize {
        self.link().peer.queued_bytes()
    }

    /// Sends a datagram that starts with this connection's header.
    pub fn forge(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let link = self.link();
        let mut datagram = link.last_sent[..4].to_vec();
        change(&mut datagram);
        link.socket.send(&datagram).unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if !self.link.is_poisoned() {
            self.link().path = clear();
            self.freeze(false);
            self.abort();
        }
    }
}

impl Talker for Client {
    fn send(&mut self, message: impl Encode) {
        self.send_on(0, Mode::Reliable, [message]);
    }

    #[track_caller]
    fn body(&mut self) -> Option<Vec<u8>> {
        self.packet().map(|arrival| arrival.body)
    }

    fn set_number(&mut self, number: i32) {
        self.number = number;
    }
}

/// A shard with an ENet port.
pub trait Porting {
    fn ports(&self) -> Vec<SocketAddr>;

    #[track_caller]
    fn dial_with(&self, settings: Settings, path: Path) -> Client {
        Client::connect(self.ports()[0], settings, path)
    }

    #[track_caller]
    fn dial_over(&self, path: Path) -> Client {
        self.dial_with(Settings::default(), path)
    }

    #[track_caller]
    fn dial(&self) -> Client {
        self.dial_over(clear())
    }
}

impl Porting for Server {
    fn ports(&self) -> Vec<SocketAddr> {
        self.0.addresses_of("enet").to_vec()
    }
}

impl Porting for Process {
    fn ports(&self) -> Vec<SocketAddr> {
        self.await_log("the shard is running");
        self.stdout().lines().filter_map(|line| line.strip_prefix("listening on enet://")?.parse().ok()).collect()
    }
}
