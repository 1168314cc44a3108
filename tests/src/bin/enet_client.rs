//! Exchanges every kind of packet, in the client role, with an ENet server that sends each back as it came.
//!
//! `test-enet-client plain|crc32|client PORT`. The first two use a [`Peer`], which tells each packet's channel and
//! mode, and the last a [`Client`]. The messages are those of `tests/interop/enet/probe.h`.

use anyhow::{Context, Result, bail, ensure};
use mapbound::client::{Client, Options};
use mapbound::protocol::enet::{Datagrams, Mode, Peer, Settings, State};
use mapbound::protocol::{Delivery, Encode, Lane, Rest};
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, UdpSocket};
use std::time::{Duration, Instant};

const MODES: [Mode; 3] = [Mode::Reliable, Mode::Unreliable, Mode::Unsequenced];
const DELIVERIES: [Delivery; 3] = [Delivery::RELIABLE, Delivery::DROPPABLE, Delivery::UNSEQUENCED];
const LANES: u8 = 2;
const SMALL: usize = 40;
const LARGE: usize = 3000;
/// How many of each kind and size must come back in each lane.
const ENOUGH: usize = 10;
const ROUND: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(90);

/// The messages of one kind in one lane.
struct Stream {
    kind: u8,
    lane: u8,
    sent: u32,
    seen: BTreeSet<u32>,
}

impl Stream {
    fn route(&self) -> (u8, Mode) {
        (2 * self.lane + u8::from(self.kind > 0), MODES[usize::from(self.kind)])
    }

    /// ENet has no unsequenced fragments.
    fn is_large(&self, index: u32) -> bool {
        self.route().1 != Mode::Unsequenced && index % 3 == 2
    }

    fn message(&self, index: u32) -> Vec<u8> {
        let body = (6..if self.is_large(index) { LARGE } else { SMALL }).map(|at| ((index as usize + at) % 251) as u8);
        [self.kind, self.lane].into_iter().chain(index.to_be_bytes()).chain(body).collect()
    }

    fn next_message(&mut self) -> Vec<u8> {
        self.sent += 1;
        self.message(self.sent - 1)
    }

    fn check(&mut self, index: u32, data: &[u8], route: Option<(u8, Mode)>) -> Result<()> {
        ensure!(index < self.sent && data == self.message(index), "it is not what was sent");
        ensure!(route.is_none_or(|route| route == self.route()), "it came by {route:?}");
        let (mode, next) = (self.route().1, self.seen.last().map_or(0, |last| last + 1));
        ensure!(self.seen.insert(index), "it came twice");
        ensure!(mode != Mode::Reliable || index == next, "it came in place of {next}");
        ensure!(mode != Mode::Unreliable || index >= next, "it came behind a later one");
        Ok(())
    }

    fn has_enough(&self) -> bool {
        if self.route().1 == Mode::Reliable {
            return self.sent as usize >= 3 * ENOUGH;
        }
        let large = self.seen.iter().filter(|&&index| self.is_large(index)).count();
        self.seen.len() - large >= ENOUGH && (large >= ENOUGH || !self.is_large(2))
    }

    fn is_done(&self) -> bool {
        self.has_enough() && (self.route().1 != Mode::Reliable || self.seen.len() == self.sent as usize)
    }
}

struct Exchange {
    socket: UdpSocket,
    peer: Peer,
    start: Instant,
    streams: Vec<Stream>,
}

impl Exchange {
    /// Sends the next message of each stream that needs more, and serves the connection for a round.
    fn round(&mut self) -> Result<()> {
        let (end, mut sending) = (self.start.elapsed() + ROUND, self.peer.state() == State::Connected);
        ensure!(end < PATIENCE, "gave up in the state {:?}", self.peer.state());
        while self.start.elapsed() < end {
            let (mut out, mut sent) = (Datagrams::default(), Ok(()));
            self.peer.flush(self.start.elapsed(), &mut out, (), |burst| {
                sent = self
                    .streams
                    .iter_mut()
                    .filter(|it| sending && !it.has_enough())
                    .try_for_each(|stream| burst.send(stream.route().0, stream.route().1, &stream.next_message()));
            });
            sent?;
            out.iter().try_for_each(|(_, datagram)| self.socket.send(datagram).map(drop))?;
            self.receive()?;
            sending = false;
            if let State::Closed(end) = self.peer.state() {
                bail!(end);
            }
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<()> {
        let (mut datagram, mut faults) = ([0; 4096], Vec::new());
        let bytes = match self.socket.recv(&mut datagram) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => return Ok(()),
            received => received?,
        };
        self.peer.handle_datagram(self.start.elapsed(), &datagram[..bytes], |packet| {
            faults.extend(check(&mut self.streams, packet.data, Some((packet.channel, packet.mode))).err());
            true
        })?;
        faults.into_iter().next().map_or(Ok(()), Err)
    }
}

/// Checks a message that has come back, and its channel and mode if they are known.
fn check(streams: &mut [Stream], data: &[u8], route: Option<(u8, Mode)>) -> Result<()> {
    let &[kind, lane, a, b, c, d, ..] = data else { bail!("a packet has no header") };
    let index = u32::from_be_bytes([a, b, c, d]);
    let stream = streams.iter_mut().find(|it| (it.kind, it.lane) == (kind, lane)).context("a packet has no stream")?;
    stream.check(index, data, route).with_context(|| format!("message {index} of kind {kind} in lane {lane}"))
}

fn on_peer(port: u16, checksum: bool, streams: Vec<Stream>) -> Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    socket.connect((Ipv4Addr::LOCALHOST, port))?;
    socket.set_read_timeout(Some(ROUND / 4))?;
    let settings = Settings { channels: 2 * LANES, checksum, ..Settings::default() };
    let peer = Peer::connect(settings, 0xC0FFEE, Duration::ZERO);
    let mut exchange = Exchange { socket, peer, start: Instant::now(), streams };
    while !exchange.streams.iter().all(Stream::is_done) {
        exchange.round()?;
    }
    Ok(())
}

fn on_client(port: u16, mut streams: Vec<Stream>) -> Result<()> {
    let mut client = Client::connect_with(format!("enet://127.0.0.1:{port}"), &Options::plain())?;
    let start = Instant::now();
    while !streams.iter().all(Stream::is_done) {
        ensure!(start.elapsed() < PATIENCE, "gave up");
        for stream in streams.iter_mut().filter(|it| !it.has_enough()) {
            let delivery = DELIVERIES[usize::from(stream.kind)].in_lane(Lane(stream.lane));
            client.send(Rest(&stream.next_message()).with_delivery(delivery))?;
        }
        std::thread::sleep(ROUND);
        while let Some(Rest(data)) = client.try_recv()? {
            check(&mut streams, data, None)?;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let lane = |lane| (0..3).map(move |kind| Stream { kind, lane, sent: 0, seen: BTreeSet::new() });
    let streams = (0..LANES).flat_map(lane).collect();
    match &arguments[1..] {
        [way, port] if way == "plain" || way == "crc32" => on_peer(port.parse()?, way == "crc32", streams),
        [way, port] if way == "client" => on_client(port.parse()?, streams),
        _ => bail!("usage: test-enet-client plain|crc32|client PORT"),
    }
}
