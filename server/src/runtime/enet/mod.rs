//! Makes ENet peers look like sockets: it accepts them, reads and writes them, and reports their readiness.
//!
//! Owned by the reactor. It stands where the kernel does for TCP, but counts its buffers, so that the table of
//! connections can keep them within the shard's two memory limits.

mod intake;
mod udp;

pub(super) use udp::UDP;

use super::os::Route;
use crate::config::Settings;
use crate::link::{ConnectionId, Memory, Phase, Ready, Watch};
use crate::protocol::enet::{self, Bytes, Fault, Host, PeerKey, SendError, State};
use crate::protocol::{Delivery, control, frame};
use crate::{Reason, Result, Stats};
use intake::Intake;
use mapbound_scene::host::LogGate;
use mio::Registry;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;
use udp::Udp;

/// Datagrams are sent once they take this much, while they are still in the cache.
const BATCH_BYTES: usize = 64 * 1024;

#[derive(Default)]
struct Client {
    intake: Intake,
    watch: Option<(ConnectionId, Watch)>,
    accepted: bool,
    /// It is among the readable of its phase.
    listed: bool,
    /// It has been served since its last read, as an open peer is at least every few seconds.
    served: bool,
    /// It was cut off for a message that ENet cannot carry.
    overfed: bool,
    /// Once it is closing, the least that has been left to acknowledge.
    unfinished_bytes: Option<u32>,
    /// Its part of `Enet::memory`.
    memory: Memory,
}

pub(super) struct Enet {
    /// Clients that have proved their address, for the hub to take in.
    pub(super) accepted: Vec<(PeerKey, IpAddr)>,
    /// Events for the hub, as the prompt poller gives them.
    pub(super) prompt: Vec<Ready>,
    pub(super) memory: Memory,
    phases: [Vec<PeerKey>; Phase::COUNT],
    host: Host<Route, Client>,
    udp: Udp,
    now: Duration,
    intake_bytes_max: usize,
    faults: BTreeMap<&'static str, (u64, LogGate)>,
}

impl Enet {
    pub(super) fn bind(Settings { enet, limits, .. }: &Settings, registry: &Registry) -> Result<Self> {
        let (mtu, timeout, packet_bytes_max) = (enet.mtu, enet.timeout, limits.frame_bytes_max);
        let settings = enet::Settings { mtu, timeout, packet_bytes_max, last_words: true, ..enet::Settings::default() };
        // The keys of a `RandomState` come from the system's secure source.
        let [high, low] = [0u8, 1].map(|half| u128::from(RandomState::new().hash_one(half)));
        Ok(Self {
            accepted: Vec::new(),
            prompt: Vec::new(),
            phases: Default::default(),
            host: Host::new(settings, high << 64 | low),
            udp: Udp::bind(&enet.listen, mtu.into(), registry)?,
            now: Duration::ZERO,
            intake_bytes_max: limits.inbox_bytes_max.max(packet_bytes_max),
            memory: Memory::default(),
            faults: BTreeMap::new(),
        })
    }

    pub(super) fn addresses(&self) -> io::Result<Vec<SocketAddr>> {
        self.udp.addresses()
    }

    pub(super) fn set_time(&mut self, now: Duration) {
        self.now = now;
    }

    pub(super) fn handle_ready(&mut self) {
        self.udp.handle_ready(self.now);
    }

    pub(super) fn stop_accepting(&mut self) {
        self.host.stop_accepting();
    }

    pub(super) fn next_wake(&self) -> Option<Duration> {
        let events = self.prompt.first().map(|_| Duration::ZERO);
        [events, self.host.deadline(), self.udp.next_wake()].into_iter().flatten().min()
    }

    /// Reads the sockets if it is time, and serves the peers that need it.
    pub(super) fn receive(&mut self) {
        self.udp.receive(self.now, |route, datagram| {
            let handled = self.host.handle_datagram(self.now, route, datagram, |client, packet| {
                client.intake.push(packet);
                client.intake.has_room(self.intake_bytes_max)
            });
            if let Err(fault) = handled {
                let (count, logged) = self.faults.entry(fault.label()).or_default();
                *count += 1;
                logged.admit(self.now).inspect(|&suppressed| log_fault(fault, route.remote, suppressed));
            }
        });
        while let Some(key) = self.host.poll(self.now) {
            self.host.get_mut(key).1.served = true;
            self.report(key);
            self.account(key);
        }
    }

    /// Sends what the turn has made.
    pub(super) fn transmit(&mut self) {
        self.udp.send(self.now, &mut self.host.out);
    }

    #[inline]
    pub(super) fn read(&mut self, key: PeerKey, buffer: &mut [u8]) -> io::Result<usize> {
        let (peer, client) = self.host.get_mut(key);
        let (count, served) = (client.intake.read(buffer), std::mem::take(&mut client.served));
        let outcome = match peer.state() {
            _ if count > 0 => Ok(count),
            _ if client.overfed => Err(io::Error::other(Reason::SlowReader)),
            _ if peer.offence().is_some() => Err(io::Error::other(Reason::BadFrame)),
            State::Closed(_) => Ok(0),
            // ENet's own pings do the work of keep-alives.
            _ if served && buffer.len() >= frame::HEADER_BYTES => {
                buffer[..frame::HEADER_BYTES].copy_from_slice(&frame::KEEP_ALIVE);
                Ok(frame::HEADER_BYTES)
            }
            _ => Err(ErrorKind::WouldBlock.into()),
        };
        if peer.is_paused() && client.intake.has_room(self.intake_bytes_max) {
            peer.resume(|packet| {
                client.intake.push(packet);
                client.intake.has_room(self.intake_bytes_max)
            });
            self.host.touch(key);
        }
        self.account(key);
        outcome
    }

    /// See [`Net::send_packets`](crate::link::Net::send_packets).
    #[inline]
    pub(super) fn send<'a>(
        &mut self,
        key: PeerKey,
        frames: &mut impl Iterator<Item = (&'a [u8], Delivery)>,
        all: bool,
        keep: impl Fn(&[u8]) -> Bytes,
    ) -> usize {
        let (mut bytes, mut failure) = (0, None);
        self.host.send(self.now, key, |burst| {
            _ = (all || burst.has_room())
                && frames.all(|(frame, delivery)| {
                    let (channel, mode) = enet::route(delivery, burst.channels());
                    let channel = if frame::is_control(frame) { control::CHANNEL } else { channel };
                    failure = burst.send_shared(channel, mode, &frame[frame::HEADER_BYTES..], &keep).err();
                    bytes += frame.len();
                    failure.is_none() && (all || burst.has_room())
                });
        });
        if failure == Some(SendError::TooLarge) {
            self.cut_off(key);
        }
        self.account(key);
        bytes
    }

    #[inline]
    pub(super) fn is_busy(&self, key: PeerKey) -> bool {
        let peer = self.host.get(key).0;
        !peer.has_room() && peer.state() == State::Connected
    }

    pub(super) fn memory_of(&self, key: PeerKey) -> Memory {
        self.host.get(key).1.memory
    }

    /// Tells whether the client has all that it was sent, or never will.
    pub(super) fn finish(&mut self, key: PeerKey) -> bool {
        let (peer, client) = self.host.get_mut(key);
        let (left, done) = (queued_bytes(peer), peer.queued_bytes() == 0);
        client.unfinished_bytes = Some(client.unfinished_bytes.map_or(left, |least| least.min(left)));
        client.intake.end_login();
        if done {
            peer.disconnect(0);
            self.host.touch(key);
        }
        done
    }

    pub(super) fn close(&mut self, key: PeerKey) {
        let Client { memory, .. } = self.host.remove(self.now, key);
        self.memory.replace_part(memory, Memory::default());
    }

    pub(super) fn watch(&mut self, key: PeerKey, id: ConnectionId, watch: Watch) {
        let client = self.host.get_mut(key).1;
        client.listed &= client.watch.replace((id, watch)).is_some_and(|(_, old)| old.phase == watch.phase);
        if watch.phase.is_some() {
            client.intake.end_login();
        }
        self.report(key);
    }

    pub(super) fn poll_phase(&mut self, phase: Phase, mut each: impl FnMut(Ready)) {
        for key in self.phases[usize::from(phase.0)].drain(..) {
            if self.host.contains(key)
                && let (peer, client @ Client { watch: Some(_), .. }) = self.host.get_mut(key)
                && let Some((id, _)) = client.watch.filter(|(_, watch)| watch.phase == Some(phase))
            {
                client.listed = false;
                each(Ready { id, readable: true, hangup: has_hung_up(peer), writable: false });
            }
        }
    }

    pub(super) fn add_to(&self, stats: &mut Stats) {
        stats.inbox_bytes += self.memory.input;
        stats.backlog_bytes += self.memory.output;
        stats.enet = crate::EnetStats {
            datagrams_in: self.udp.datagrams_in,
            datagrams_out: self.udp.datagrams_out,
            datagrams_unsent: self.udp.unsent,
            dropped: self.faults.iter().map(|(&label, &(count, _))| (label, count)).collect(),
            unproven: self.host.unproven(),
            packets: self.host.counters(),
        };
    }

    /// Raises the events for what a peer has become.
    #[inline]
    fn report(&mut self, key: PeerKey) {
        let (busy, address) = (self.is_busy(key), self.host.get(key).2.remote.ip());
        let (peer, client) = self.host.get_mut(key);
        let Some((id, watch)) = client.watch else {
            return self.accepted.extend((!std::mem::replace(&mut client.accepted, true)).then_some((key, address)));
        };
        let hangup = has_hung_up(peer);
        let readable = hangup || !client.intake.is_empty();
        if let Some(phase) = watch.phase.filter(|_| readable && !client.listed) {
            client.listed = true;
            self.phases[usize::from(phase.0)].push(key);
        }
        // Pings come and go, so only a new low is progress towards a close.
        let progress = client.unfinished_bytes.is_some_and(|least| queued_bytes(peer) < least);
        let (readable, writable) = (readable && watch.phase.is_none(), (watch.writable && !busy) || progress);
        if readable || writable {
            self.prompt.push(Ready { id, readable, hangup: hangup && readable, writable });
        }
    }

    /// Follows every change to a peer.
    #[inline]
    fn account(&mut self, key: PeerKey) {
        let (peer, client) = self.host.get_mut(key);
        let [input, output] = peer.memory();
        let memory = Memory { input: input + client.intake.memory(), output };
        self.memory.replace_part(std::mem::replace(&mut client.memory, memory), memory);
        if self.host.out.bytes() >= BATCH_BYTES {
            self.udp.send(self.now, &mut self.host.out);
        }
    }

    #[cold]
    fn cut_off(&mut self, key: PeerKey) {
        tracing::warn!("a message needs more fragments than ENet allows, which ends its recipient's session");
        let (peer, client) = self.host.get_mut(key);
        peer.abort(0);
        (client.intake, client.overfed) = (Intake::default(), true);
        self.host.touch(key);
    }
}

fn has_hung_up(peer: &enet::Peer) -> bool {
    matches!(peer.state(), State::Closed(_)) || peer.offence().is_some()
}

fn queued_bytes(peer: &enet::Peer) -> u32 {
    peer.queued_bytes().try_into().unwrap_or(u32::MAX)
}

/// Only compression is a mistake that somebody can mend. The rest is what any open port receives.
fn log_fault(fault: Fault, address: SocketAddr, suppressed: u64) {
    if fault == Fault::Compressed {
        tracing::warn!(%address, suppressed, "dropped a datagram: {fault}");
    } else {
        tracing::debug!(%address, suppressed, "dropped a datagram: {fault}");
    }
}
