//! Gives a connection's packets to its owner: each at most once, and in its channel's order.
//!
//! What comes early is kept within a bound, past which a reliable command goes unacknowledged and an unreliable one
//! is dropped. While the owner wants no more, reliable commands are kept but not acknowledged, which stops the sender.

use super::fragments::{Assembly, KEPT_BYTES, Scatter};
use super::wire::{Command, Op, Piece};
use super::{Counters, End, Mode, Packet};
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// The memory for reliable commands that must wait. Unreliable ones get a packet's worth more.
const EARLY_BYTES_MAX: usize = 256 * 1024;

/// Commands that fill gaps may take it up to this, which has room for all that a sender's window holds. If they were
/// refused too, the gaps would close only one at a time.
const GAPS_BYTES_MAX: usize = 1 << 20;

/// Senders finish one packet before the next, so only loss leaves several unfinished. They get this much more than
/// two of the largest.
const UNFINISHED_BYTES_MAX: usize = 4 << 20;

/// Unreliable packets stop waiting when no more of them has come for this long.
const LOOSE_MILLIS: u64 = 5000;

/// libenet runs less than this far ahead. A number that is further is taken to be an old one.
const AHEAD_MAX: u16 = 0x8000;

/// An unsequenced packet that is this far behind the newest may be a duplicate, and is dropped.
const GROUPS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ack {
    pub(super) channel: u8,
    pub(super) seq: u16,
    pub(super) time: u16,
}

#[derive(Debug, Default)]
struct Channel {
    /// The latest numbers that were delivered. The reliable one does not wrap.
    reliable: u64,
    unreliable: u16,
    assembly: Option<Box<Assembly>>,
}

#[derive(Debug)]
struct Early {
    piece: Option<Piece>,
    data: Vec<u8>,
    /// The time to echo, if it has not been acknowledged.
    owed: Option<u16>,
}

#[derive(Debug)]
pub(super) struct Receiver {
    /// Acknowledgements to send.
    pub(super) acks: Vec<Ack>,
    pub(super) paused: bool,
    /// The channel that the next resume starts with, so that a busy one starves no other.
    turn: u8,
    packet_bytes_max: usize,
    /// As many as have been used.
    channels: SmallVec<Channel, 2>,
    early: BTreeMap<(u8, u64), Early>,
    /// Unreliable packets that lack fragments, or the reliable packet that they follow.
    loose: BTreeMap<(u8, u64, u16), Scatter>,
    /// The first flush since the latest of them came.
    loose_since: Option<u64>,
    /// The newest unsequenced number, and which of those up to it have come.
    groups: Option<Box<(u16, [u64; GROUPS / 64])>>,
    early_bytes: usize,
    loose_bytes: usize,
    assembly_bytes: usize,
}

impl Receiver {
    pub(super) fn new(packet_bytes_max: usize) -> Self {
        let (acks, channels, early, loose, groups) = Default::default();
        let (early_bytes, loose_bytes, assembly_bytes, paused) = Default::default();
        Self {
            acks,
            paused,
            turn: 0,
            packet_bytes_max,
            channels,
            early,
            loose,
            loose_since: None,
            groups,
            early_bytes,
            loose_bytes,
            assembly_bytes,
        }
    }

    pub(super) fn memory(&self) -> usize {
        self.early_bytes + self.loose_bytes + self.assembly_bytes
    }

    /// Forgets all but the acknowledgements.
    pub(super) fn clear(&mut self) {
        *self = Self { acks: std::mem::take(&mut self.acks), ..Self::new(self.packet_bytes_max) };
    }

    /// Drops the unreliable packets that have waited in vain.
    #[inline]
    pub(super) fn expire(&mut self, now: u64, counters: &mut Counters) {
        if self.loose_bytes > 0 && now >= *self.loose_since.get_or_insert(now) + LOOSE_MILLIS {
            self.drop_loose(counters);
        }
    }

    pub(super) fn is_behind(&self) -> bool {
        !self.early.is_empty()
    }

    /// Takes a command that carries data. `sink` tells whether it wants more.
    #[inline]
    pub(super) fn handle(
        &mut self,
        Command { channel: id, seq, op, data }: Command,
        time: u16,
        counters: &mut Counters,
        sink: &mut impl FnMut(Packet) -> bool,
    ) -> Result<(), End> {
        let piece = if let Op::Fragment(piece) | Op::UnreliableFragment(piece) = op { Some(piece) } else { None };
        if piece.map_or(data.len(), |piece| piece.total_bytes as usize) > self.packet_bytes_max {
            return Err(End::TooLarge);
        } else if usize::from(id) >= self.channels.len() {
            self.channels.reserve_exact(usize::from(id) + 1 - self.channels.len());
            self.channels.resize_with(usize::from(id) + 1, Channel::default);
        }
        let channel = &mut self.channels[usize::from(id)];
        let ahead = seq.wrapping_sub(channel.reliable as u16);
        let number = channel.reliable + u64::from(ahead);
        match op {
            Op::Reliable | Op::Fragment(_) => {
                let ack = Ack { channel: id, seq, time };
                if ahead == 0 || ahead >= AHEAD_MAX {
                    self.acks.push(ack);
                } else if ahead > 1 || self.paused {
                    self.keep_early(number, ack, piece, data);
                } else {
                    self.acks.push(ack);
                    self.deliver_reliable(id, piece, data, sink)?;
                    self.catch_up(id, sink)?;
                }
            }
            // The window moves on during a pause too, or what follows a long one would look old.
            Op::Unsequenced(group) if !self.is_new(group) => {}
            _ if self.paused => counters.overflowed += 1,
            Op::Unsequenced(_) => self.deliver(id, Mode::Unsequenced, data, sink),
            Op::Unreliable(start) | Op::UnreliableFragment(Piece { start, .. }) => {
                let channel = &mut self.channels[usize::from(id)];
                if ahead >= AHEAD_MAX || (ahead == 0 && start <= channel.unreliable) {
                    return Ok(());
                } else if ahead == 0 && piece.is_none() {
                    channel.unreliable = start;
                    self.deliver(id, Mode::Unreliable, data, sink);
                    if !self.loose.is_empty() {
                        self.deliver_loose(id, start, sink);
                    }
                } else {
                    let whole = Piece { start, count: 1, number: 0, total_bytes: data.len() as u32, offset: 0 };
                    self.keep_loose((id, number, start), piece.unwrap_or(whole), data, counters);
                    if ahead == 0 && self.loose[&(id, number, start)].is_complete() {
                        self.deliver_loose(id, start, sink);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Goes on after `sink` has asked for no more.
    pub(super) fn resume(&mut self, sink: &mut impl FnMut(Packet) -> bool) -> Result<(), End> {
        self.paused = false;
        for id in (self.turn..self.channels.len() as u8).chain(0..self.turn) {
            self.catch_up(id, sink)?;
            if self.paused {
                self.turn = id + 1;
                break;
            }
        }
        Ok(())
    }

    #[inline]
    fn deliver(&mut self, channel: u8, mode: Mode, data: &[u8], sink: &mut impl FnMut(Packet) -> bool) {
        self.paused |= !sink(Packet { channel, mode, data });
    }

    #[inline]
    fn deliver_reliable(
        &mut self,
        id: u8,
        piece: Option<Piece>,
        data: &[u8],
        sink: &mut impl FnMut(Packet) -> bool,
    ) -> Result<(), End> {
        let channel = &mut self.channels[usize::from(id)];
        (channel.reliable, channel.unreliable) = (channel.reliable + 1, 0);
        match piece {
            None if channel.assembly.as_ref().is_some_and(|it| it.is_open()) => return Err(End::BadFragments),
            None => self.deliver(id, Mode::Reliable, data, sink),
            Some(piece) => {
                let assembly = channel.assembly.get_or_insert_default();
                let before = assembly.len();
                let whole = assembly.push(piece, data).map_err(|_| End::BadFragments)?;
                self.assembly_bytes = self.assembly_bytes + assembly.len() - before;
                if self.assembly_bytes.saturating_sub(UNFINISHED_BYTES_MAX) / 2 > self.packet_bytes_max {
                    return Err(End::TooLarge);
                }
                whole.inspect(|whole| self.deliver(id, Mode::Reliable, whole, sink));
            }
        }
        if !self.loose.is_empty() {
            self.deliver_loose(id, u16::MAX, sink);
        }
        Ok(())
    }

    /// Delivers the early commands of a channel that no longer wait for anything.
    #[inline]
    fn catch_up(&mut self, id: u8, sink: &mut impl FnMut(Packet) -> bool) -> Result<(), End> {
        while !self.paused && !self.early.is_empty() {
            let number = self.channels[usize::from(id)].reliable + 1;
            let Some(Early { piece, data, owed }) = self.early.remove(&(id, number)) else { break };
            self.early_bytes -= KEPT_BYTES + data.len();
            self.acks.extend(owed.map(|time| Ack { channel: id, seq: number as u16, time }));
            self.deliver_reliable(id, piece, &data, sink)?;
        }
        Ok(())
    }

    fn keep_early(&mut self, number: u64, ack: Ack, piece: Option<Piece>, data: &[u8]) {
        if self.early_bytes >= EARLY_BYTES_MAX {
            match self.early.range((ack.channel, number)..=(ack.channel, u64::MAX)).next() {
                Some((&(_, next), _)) if next == number || self.early_bytes < GAPS_BYTES_MAX => {}
                _ => return,
            }
        }
        let early = self.early.entry((ack.channel, number)).or_insert_with(|| {
            self.early_bytes += KEPT_BYTES + data.len();
            Early { piece, data: data.to_vec(), owed: Some(ack.time) }
        });
        early.owed = early.owed.and(Some(ack.time)).filter(|_| self.paused);
        self.acks.extend(early.owed.is_none().then_some(ack));
    }

    fn keep_loose(&mut self, key: (u8, u64, u16), piece: Piece, data: &[u8], counters: &mut Counters) {
        // Keeping a packet's fragments takes up to a quarter more than its bytes. Past that, most of what is here is
        // the remains of packets that have lost a fragment.
        if self.loose_bytes.saturating_sub(EARLY_BYTES_MAX + self.packet_bytes_max / 4) >= self.packet_bytes_max {
            self.drop_loose(counters);
        }
        self.loose_since = None;
        let scatter = self.loose.entry(key).or_default();
        self.loose_bytes -= scatter.memory;
        scatter.insert(piece, data);
        self.loose_bytes += scatter.memory;
    }

    #[cold]
    fn drop_loose(&mut self, counters: &mut Counters) {
        counters.overflowed += self.loose.len() as u64;
        (self.loose, self.loose_bytes) = Default::default();
    }

    /// Delivers the complete loose packets of a channel that wait for nothing, up to `last`. Drops those they overtake.
    fn deliver_loose(&mut self, id: u8, last: u16, sink: &mut impl FnMut(Packet) -> bool) {
        let Channel { reliable, unreliable, .. } = self.channels[usize::from(id)];
        let mut due = self.loose.range((id, reliable, 0)..=(id, reliable, last));
        let end = due.rfind(|(_, scatter)| scatter.is_complete()).map_or((id, reliable, unreliable), |(&key, _)| key);
        let passed: Vec<_> = self.loose.extract_if((id, 0, 0)..=end, |_, _| true).collect();
        for ((_, follows, start), scatter) in passed {
            self.loose_bytes -= scatter.memory;
            if follows == reliable
                && start > unreliable
                && !self.paused
                && let Some(whole) = scatter.join()
            {
                self.channels[usize::from(id)].unreliable = start;
                self.deliver(id, Mode::Unreliable, &whole, sink);
            }
        }
    }

    fn is_new(&mut self, group: u16) -> bool {
        let (newest, seen) = &mut **self.groups.get_or_insert_default();
        let bit = |group: u16| (usize::from(group) % GROUPS / 64, 1u64 << (group % 64));
        match group.wrapping_sub(*newest) as i16 {
            ahead if ahead <= -(GROUPS as i16) => return false,
            ..=0 => {}
            ahead if ahead >= GROUPS as i16 => (*newest, *seen) = (group, Default::default()),
            ahead => {
                (1..=ahead as u16)
                    .map(|step| bit(newest.wrapping_add(step)))
                    .for_each(|(word, mask)| seen[word] &= !mask);
                *newest = group;
            }
        }
        let (word, mask) = bit(group);
        let new = seen[word] & mask == 0;
        seen[word] |= mask;
        new
    }
}
