//! Turns packets into commands, straight into the datagrams of one flush.

use super::datagrams::Packer;
use super::sender::{SPAN_MAX, Sender};
use super::wire::{Command, FRAGMENT_BYTES, Op, Piece};
use super::{Counters, Mode};
use bytes::Bytes;

/// How much may wait for the reliable window before there is no room. Until then it holds up no unreliable packet.
pub(super) const UNSENT_BYTES_MAX: usize = 16 * 1024;

/// libenet acknowledges no fragment that is 24,576 or more ahead of its packet's first.
const FRAGMENTS_MAX: usize = 16_384;

/// Why a packet cannot be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The connection is not open yet, or is closing.
    #[error("the ENet connection is not open")]
    NotConnected,
    /// The connection has fewer channels.
    #[error("the ENet connection has no such channel")]
    NoSuchChannel,
    /// It would take more than 16,384 fragments: 22 MB at the default MTU.
    #[error("the packet is too large for ENet")]
    TooLarge,
}

/// The packets of one [`Peer::flush`](super::Peer::flush), which share its datagrams.
pub struct Burst<'a, A> {
    pub(super) packer: Packer<'a, A>,
    pub(super) sender: &'a mut Sender,
    pub(super) counters: &'a mut Counters,
    /// 0 unless the connection is open.
    pub(super) channels: u8,
    pub(super) credit: usize,
    pub(super) now: u64,
}

impl<A: Copy> Burst<'_, A> {
    /// How many channels can be sent on.
    #[inline]
    pub fn channels(&self) -> u8 {
        self.channels
    }

    /// Whether the reliable window and the bandwidth limit are keeping up. If not, a reliable packet is still
    /// taken, and waits, and an unreliable one may be dropped.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.sender.unsent_bytes < UNSENT_BYTES_MAX && self.packer.written() < self.credit
    }

    /// Sends a packet.
    #[inline]
    pub fn send(&mut self, channel: u8, mode: Mode, data: &[u8]) -> Result<(), SendError> {
        self.send_shared(channel, mode, data, Bytes::copy_from_slice)
    }

    /// Sends a packet that many peers may get. If it has to be kept, `keep` gives its bytes without a copy.
    #[inline(always)]
    pub fn send_shared(
        &mut self,
        id: u8,
        mode: Mode,
        data: &[u8],
        keep: impl FnOnce(&[u8]) -> Bytes,
    ) -> Result<(), SendError> {
        let piece_bytes = usize::from(self.packer.envelope.mtu) - self.packer.envelope.header_bytes() - FRAGMENT_BYTES;
        if id >= self.channels {
            return Err(if self.channels == 0 { SendError::NotConnected } else { SendError::NoSuchChannel });
        } else if data.len() > FRAGMENTS_MAX * piece_bytes {
            return Err(SendError::TooLarge);
        }
        if mode != Mode::Reliable {
            let admitted = self.packer.written() < self.credit && self.sender.path.admits();
            let channel = self.sender.channel(id);
            // Too far ahead of the receiver, the reliable number that it carries could be taken for an old one.
            if !admitted || channel.span() > SPAN_MAX {
                self.counters.throttled += 1;
                return Ok(());
            } else if mode == Mode::Unsequenced && data.len() <= piece_bytes {
                self.sender.group = self.sender.group.wrapping_add(1);
                self.packer.put(Command { channel: id, seq: 0, op: Op::Unsequenced(self.sender.group), data });
                return Ok(());
            } else if channel.unreliable < u16::MAX {
                channel.unreliable += 1;
                let command =
                    Command { channel: id, seq: channel.reliable, op: Op::Unreliable(channel.unreliable), data };
                match channel.unreliable {
                    _ if data.len() <= piece_bytes => self.packer.put(command),
                    start => self.send_unreliable_pieces(command, start, piece_bytes),
                }
                return Ok(());
            }
            // The unreliable counter has run out, and only a reliable packet starts it again.
        }
        self.send_reliably(id, keep(data), piece_bytes);
        Ok(())
    }

    fn send_unreliable_pieces(&mut self, whole: Command, start: u16, piece_bytes: usize) {
        for (piece, data) in pieces(whole.data, start, piece_bytes) {
            self.packer.put(Command { op: Op::UnreliableFragment(piece), data, ..whole });
        }
    }

    fn send_reliably(&mut self, id: u8, whole: Bytes, piece_bytes: usize) {
        if whole.len() <= piece_bytes {
            self.sender.push(id, Op::Reliable, whole);
        } else {
            for (piece, data) in pieces(&whole, self.sender.channel(id).reliable.wrapping_add(1), piece_bytes) {
                self.sender.push(id, Op::Fragment(piece), whole.slice_ref(data));
            }
        }
        self.send_unsent();
    }

    #[inline]
    pub(super) fn send_unsent(&mut self) {
        if self.sender.unsent_bytes > 0 {
            self.sender.send_unsent(self.now, self.credit, &mut self.packer);
        }
    }
}

fn pieces(data: &[u8], start: u16, piece_bytes: usize) -> impl Iterator<Item = (Piece, &[u8])> {
    let (count, total_bytes) = (data.len().div_ceil(piece_bytes) as u32, data.len() as u32);
    let place = move |number| Piece { start, count, number, total_bytes, offset: number * piece_bytes as u32 };
    (0..).map(place).zip(data.chunks(piece_bytes))
}
