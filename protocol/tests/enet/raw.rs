//! Datagrams that are written field by field, as no [`Peer`] would, and a client that is made of them.

use crate::net::{Got, Inbox};
use mapbound_protocol::enet::{Fault, Host, Mode, Peer, PeerKey, Settings};
use mapbound_protocol::{Encode, Rest, encode};
use std::hash::Hash;
use std::time::Duration;

pub const RELIABLE_FRAGMENT: u8 = 0x88;
pub const UNRELIABLE_FRAGMENT: u8 = 12;

fn bytes(fields: impl Encode) -> Vec<u8> {
    encode(fields).unwrap()
}

pub fn datagram(to: u16, commands: &[u8]) -> Vec<u8> {
    bytes((to | 0x8000, 0u16, Rest(commands)))
}

/// A whole datagram.
pub fn connect(number: u16, connect_id: u32) -> Vec<u8> {
    let terms = ([1392u32, 65_536, 32, 0, 0], [5000u32, 2, 2], connect_id, 0u32);
    datagram(0xFFF, &bytes((0x82FF_0001u32, number, 0xFFFFu16, terms)))
}

pub fn ack(channel: u8, seq: u16, time: u16) -> Vec<u8> {
    bytes((1u8, channel, seq, seq, time))
}

pub fn ping(seq: u16) -> Vec<u8> {
    bytes((0x85FFu16, seq))
}

pub fn bandwidth(seq: u16, incoming_bytes_per_sec: u32) -> Vec<u8> {
    bytes((0x8AFFu16, seq, incoming_bytes_per_sec, 0u32))
}

pub fn throttle(seq: u16, rule: [u32; 3]) -> Vec<u8> {
    bytes((0x8BFFu16, seq, rule))
}

pub fn reliable(channel: u8, seq: u16, data: &[u8]) -> Vec<u8> {
    bytes((0x86u8, channel, seq, data.len() as u16, Rest(data)))
}

pub fn unreliable(channel: u8, seq: u16, counter: u16, data: &[u8]) -> Vec<u8> {
    bytes((7u8, channel, seq, counter, data.len() as u16, Rest(data)))
}

/// A fragment of the packet numbered `start`. `place` is the count, its number, the total size and its offset.
pub fn fragment(kind: u8, channel: u8, start: u16, place: [u32; 4], data: &[u8]) -> Vec<u8> {
    let seq = if kind == RELIABLE_FRAGMENT { start + place[1] as u16 } else { 0 };
    bytes(((kind, channel, seq, start), data.len() as u16, place, Rest(data)))
}

/// What VERIFY_CONNECT tells a client.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    pub id: u16,
    pub challenge: u16,
}

impl Answer {
    pub fn proof(self) -> Vec<u8> {
        datagram(self.id, &ack(0xFF, 1, self.challenge))
    }
}

/// A host, with the time, for datagrams to be given to.
pub struct Door<A = usize> {
    pub host: Host<A, Inbox>,
    pub now: Duration,
}

impl<A: Copy + Eq + Hash> Door<A> {
    pub fn new(settings: Settings) -> Self {
        Self { host: Host::new(settings, 0x5EC2E7), now: Duration::ZERO }
    }

    pub fn give(&mut self, from: A, datagram: &[u8]) -> Result<(), Fault> {
        self.host.out.clear();
        self.host.handle_datagram(self.now, from, datagram, Inbox::take)
    }

    pub fn answer(&self) -> Option<Answer> {
        let (_, verify) = self.host.out.iter().next()?;
        let word = |at: usize| u16::from_be_bytes([verify[at], verify[at + 1]]);
        Some(Answer { id: word(8) | u16::from(verify[11]) << 12, challenge: word(2) })
    }

    pub fn knock(&mut self, from: A, number: u16, connect_id: u32) -> Option<Answer> {
        self.give(from, &connect(number, connect_id)).unwrap();
        self.answer()
    }

    pub fn join(&mut self, from: A, number: u16, connect_id: u32) -> (PeerKey, u16) {
        let answer = self.knock(from, number, connect_id).unwrap();
        self.give(from, &answer.proof()).unwrap();
        (*self.poll().last().unwrap(), answer.id)
    }

    pub fn poll(&mut self) -> Vec<PeerKey> {
        std::iter::from_fn(|| self.host.poll(self.now)).collect()
    }
}

/// A host with one connection, from address 0.
pub struct Raw {
    pub door: Door,
    pub key: PeerKey,
    pub id: u16,
}

impl Raw {
    pub fn new(settings: Settings) -> Self {
        let mut door = Door::new(settings);
        let (key, id) = door.join(0, 0, 1);
        Self { door, key, id }
    }

    pub fn give(&mut self, commands: &[u8]) -> Result<(), Fault> {
        let outcome = self.door.give(0, &datagram(self.id, commands));
        self.door.poll();
        outcome
    }

    /// Has the host send a packet of this size on channel 0.
    pub fn send(&mut self, mode: Mode, bytes: usize) {
        self.door.host.send(self.door.now, self.key, |burst| burst.send(0, mode, &vec![0; bytes]).unwrap());
    }

    pub fn peer(&self) -> &Peer {
        self.door.host.get(self.key).0
    }

    pub fn got(&self) -> &[Got] {
        &self.door.host.get(self.key).1.got
    }
}
