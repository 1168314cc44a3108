//! The UDP sockets, read and written in batches.
//!
//! While datagrams keep coming they wake nobody: the sockets are out of the poller, and are read after short naps.

use crate::Result;
use crate::protocol::enet::{Datagrams, MTU_EXCESS};
use crate::runtime::os::{self, Batches, Route};
use crate::runtime::sockets;
use anyhow::Context as _;
use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};
use socket2::Type;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

/// The token of every UDP socket.
pub(in crate::runtime) const UDP: Token = Token(2);

/// What the kernel is asked to hold in each direction.
const BUFFER_BYTES: usize = 4 << 20;

/// The nap with a whole buffer. It delays acknowledgements, and stock clients take a longer delay for congestion.
const NAP: Duration = Duration::from_millis(5);
const NAP_MIN: Duration = Duration::from_millis(1);

/// How many batches one turn of the reactor reads from each socket, so that ticks stay on time in a flood.
const BATCHES_MAX: usize = 64;

/// What may wait for a socket that takes no more. Past it, that is all lost, as it would be on the way.
const UNSENT_BYTES_MAX: usize = 16 << 20;

pub(super) struct Udp {
    sockets: Vec<UdpSocket>,
    registry: Registry,
    batches: Batches,
    nap: Duration,
    /// When to read next. With none, the sockets are in the poller.
    read_at: Option<Duration>,
    /// When to go on sending, after a socket has been full.
    send_at: Option<Duration>,
    pub(super) datagrams_in: u64,
    pub(super) datagrams_out: u64,
    pub(super) unsent: u64,
}

impl Udp {
    pub(super) fn bind(addresses: &[SocketAddr], mtu: usize, registry: &Registry) -> Result<Self> {
        let bind =
            |&address: &SocketAddr| bind(address).with_context(|| format!("cannot listen for ENet on {address}"));
        let sockets: Vec<_> = addresses.iter().map(bind).collect::<Result<_>>()?;
        let granted = sockets.first().map_or(Ok(BUFFER_BYTES), |it| socket2::SockRef::from(it).recv_buffer_size())?;
        if granted < BUFFER_BYTES {
            tracing::info!(
                "UDP buffers hold {granted} bytes; for thousands of ENet players, set net.core.rmem_max and wmem_max to {BUFFER_BYTES}"
            );
        }
        let mut udp = Self {
            sockets,
            registry: registry.try_clone()?,
            // One byte more, to tell a datagram that is too long.
            batches: Batches::new(mtu + MTU_EXCESS + 1),
            nap: NAP.mul_f64(granted as f64 / BUFFER_BYTES as f64).clamp(NAP_MIN, NAP),
            read_at: None,
            send_at: None,
            datagrams_in: 0,
            datagrams_out: 0,
            unsent: 0,
        };
        udp.listen()?;
        Ok(udp)
    }

    pub(super) fn addresses(&self) -> io::Result<Vec<SocketAddr>> {
        self.sockets.iter().map(UdpSocket::local_addr).collect()
    }

    pub(super) fn next_wake(&self) -> Option<Duration> {
        self.read_at.into_iter().chain(self.send_at).min()
    }

    pub(super) fn handle_ready(&mut self, now: Duration) {
        if self.read_at.replace(now).is_none() {
            self.sockets.iter_mut().for_each(|socket| _ = self.registry.deregister(socket));
        }
    }

    /// Reads what has come, if the nap is over or nearly so.
    #[inline]
    pub(super) fn receive(&mut self, now: Duration, mut each: impl FnMut(Route, &[u8])) {
        let Some(due) = self.read_at.filter(|&due| due <= now + self.nap / 2) else { return };
        let (before, mut drained) = (self.datagrams_in, true);
        for (socket, index) in self.sockets.iter().zip(0..) {
            let mut count = |route, datagram: &[u8]| {
                self.datagrams_in += 1;
                each(route, datagram);
            };
            drained &= (0..BATCHES_MAX).any(|_| !self.batches.receive(socket, index, &mut count));
        }
        self.read_at = match self.datagrams_in - before {
            0 if due > now => Some(due),
            0 if self.listen().is_ok() => None,
            _ => Some(if drained { now + self.nap } else { now }),
        };
    }

    /// Sends all of `out`, or as much as the sockets take.
    pub(super) fn send(&mut self, now: Duration, out: &mut Datagrams<Route>) {
        if self.send_at.is_some_and(|at| at > now) && out.bytes() <= UNSENT_BYTES_MAX {
            return;
        }
        let (mut done, total) = (0, out.runs().len());
        let datagrams = |from, runs| {
            out.runs_from(from).take(runs).map(|it| it.bytes.len().div_ceil(it.datagram_bytes) as u64).sum::<u64>()
        };
        while let Some(first) = out.runs_from(done).next() {
            let index = first.to.socket;
            let runs = out.runs_from(done).take_while(|run| run.to.socket == index);
            let (runs, counter) = match self.batches.send(&self.sockets[usize::from(index)], runs) {
                Ok(runs) => (runs, &mut self.datagrams_out),
                Err(error) if error.kind() != ErrorKind::WouldBlock => (1, &mut self.unsent),
                Err(_) if out.bytes() > UNSENT_BYTES_MAX => (total - done, &mut self.unsent),
                Err(_) => break,
            };
            *counter += datagrams(done, runs);
            done += runs;
        }
        out.consume(done);
        self.send_at = (done < total).then_some(now + NAP_MIN);
    }

    fn listen(&mut self) -> io::Result<()> {
        self.sockets.iter_mut().try_for_each(|socket| self.registry.register(socket, UDP, Interest::READABLE))
    }
}

fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = sockets::open(address, Type::DGRAM)?;
    // Some systems refuse a size over their limit, where Linux takes the limit.
    _ = (socket.set_recv_buffer_size(BUFFER_BYTES), socket.set_send_buffer_size(BUFFER_BYTES));
    if address.ip().is_unspecified() {
        os::report_destinations(&socket, address.is_ipv6())?;
    }
    socket.bind(&address.into())?;
    Ok(UdpSocket::from_std(socket.into()))
}
