//! Stands between clients and one listener, and breaks their connections at a chosen byte.

use mapbound::client::{Address, Scheme};
use std::collections::{HashMap, VecDeque};
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// How often a thread looks whether the relay has been dropped.
const POLL: Duration = Duration::from_millis(50);

/// Who learns that a connection has broken. On UDP nobody does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Break {
    Cut,
    /// Only the client, so that the shard still holds the old connection when the new one comes.
    HalfOpen,
    Silence,
}

#[derive(Default)]
struct Shared {
    /// Each comes after so many more bytes, in either direction.
    breaks: Mutex<VecDeque<(Break, usize)>>,
    /// Keeps the sockets of broken connections open.
    held: Mutex<Vec<TcpStream>>,
    is_blocked: AtomicBool,
    is_over: AtomicBool,
}

impl Shared {
    /// How many of a connection's next `bytes` get through, and how it breaks after them.
    fn admit(&self, bytes: usize, is_broken: &AtomicBool) -> (usize, Option<Break>) {
        let mut breaks = self.breaks.lock().unwrap();
        let (passed, how) = match breaks.front_mut() {
            _ if is_broken.load(SeqCst) => return (0, None),
            _ if self.is_blocked.load(SeqCst) => (0, Break::Cut),
            Some((_, left)) if *left < bytes => breaks.pop_front().map(|(how, left)| (left, how)).unwrap(),
            next => {
                next.into_iter().for_each(|(_, left)| *left -= bytes);
                return (bytes, None);
            }
        };
        is_broken.store(true, SeqCst);
        (passed, Some(how))
    }
}

pub struct Relay {
    pub address: Address,
    shared: Arc<Shared>,
}

impl Relay {
    pub fn new(scheme: Scheme, shard: SocketAddr) -> Self {
        let shared = Arc::<Shared>::default();
        let socket =
            if scheme.is_stream() { relay_tcp(shard, shared.clone()) } else { relay_udp(shard, shared.clone()) };
        Self { address: Address::new(scheme, socket), shared }
    }

    pub fn plan(&self, how: Break, after_bytes: usize) {
        self.shared.breaks.lock().unwrap().push_back((how, after_bytes));
    }

    pub fn has_plans(&self) -> bool {
        !self.shared.breaks.lock().unwrap().is_empty()
    }

    /// While it is blocked, any connection is cut at its next byte.
    pub fn block(&self, is_blocked: bool) {
        self.shared.is_blocked.store(is_blocked, SeqCst);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.is_over.store(true, SeqCst);
        self.shared.held.lock().unwrap().drain(..).for_each(|socket| _ = socket.shutdown(Shutdown::Both));
        // This wakes the thread that accepts.
        self.address.scheme().is_stream().then(|| TcpStream::connect(self.address.socket()));
    }
}

fn relay_tcp(shard: SocketAddr, shared: Arc<Shared>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().take_while(|_| !shared.is_over.load(SeqCst)) {
            let ends = Arc::new(([client.unwrap(), TcpStream::connect(shard).unwrap()], AtomicBool::new(false)));
            for from in [0, 1] {
                ends.0[from].set_nodelay(true).unwrap();
                shared.held.lock().unwrap().push(ends.0[from].try_clone().unwrap());
                let (ends, shared) = (ends.clone(), shared.clone());
                thread::spawn(move || pump(&ends.0, from, &ends.1, &shared));
            }
        }
    });
    address
}

/// `ends` are the client's and the shard's.
fn pump(ends: &[TcpStream; 2], from: usize, is_broken: &AtomicBool, shared: &Shared) {
    let mut buffer = [0; 4096];
    while let Ok(bytes @ 1..) = (&ends[from]).read(&mut buffer) {
        let (passed, how) = shared.admit(bytes, is_broken);
        _ = (&ends[1 - from]).write_all(&buffer[..passed]);
        let told = match how {
            Some(Break::Cut) => &ends[..],
            Some(Break::HalfOpen) => &ends[..1],
            Some(Break::Silence) | None => &[],
        };
        told.iter().for_each(|end| _ = end.shutdown(Shutdown::Both));
    }
    if !is_broken.load(SeqCst) {
        _ = ends[1 - from].shutdown(Shutdown::Write);
    }
}

fn udp_socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(POLL)).unwrap();
    socket
}

fn each_datagram(socket: &UdpSocket, shared: &Shared, mut each: impl FnMut(&[u8], SocketAddr)) {
    let mut buffer = [0; 4096];
    while !shared.is_over.load(SeqCst) {
        socket.recv_from(&mut buffer).into_iter().for_each(|(bytes, from)| each(&buffer[..bytes], from));
    }
}

fn relay_udp(shard: SocketAddr, shared: Arc<Shared>) -> SocketAddr {
    let (front, mut backs) = (Arc::new(udp_socket()), HashMap::new());
    let address = front.local_addr().unwrap();
    let pass = |shared: &Shared, is_broken: &AtomicBool, datagram: &[u8], by: &UdpSocket, to: SocketAddr| {
        _ = (shared.admit(datagram.len(), is_broken).0 == datagram.len()).then(|| by.send_to(datagram, to));
    };
    thread::spawn(move || {
        each_datagram(&front, &shared, |datagram, client| {
            let back = backs.entry(client).or_insert_with(|| {
                let back = Arc::new((udp_socket(), AtomicBool::new(false)));
                let (it, front, shared) = (back.clone(), front.clone(), shared.clone());
                thread::spawn(move || {
                    each_datagram(&it.0, &shared, |data, _| pass(&shared, &it.1, data, &front, client))
                });
                back
            });
            pass(&shared, &back.1, datagram, &back.0, shard);
        });
    });
    address
}
