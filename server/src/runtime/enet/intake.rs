//! Turns one client's packets into the frames that a stream would have carried.
//!
//! It plays the part of a socket's receive buffer. When it is full the peer pauses, which slows the sender.

use crate::protocol::enet::Packet;
use crate::protocol::{control, frame};

/// An intake that has been emptied keeps this much room.
const KEPT_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct Intake {
    frames: Vec<u8>,
    /// How much of `frames` has been read.
    taken: usize,
    /// What came on other channels than 0 during the login, whose own messages it may have overtaken.
    ahead: Vec<u8>,
    logged_in: bool,
    /// Whether its first packet was a control frame. To a plain client, that channel is like any other.
    controlled: Option<bool>,
}

impl Intake {
    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(super) fn memory(&self) -> usize {
        self.frames.capacity().saturating_sub(KEPT_BYTES) + self.ahead.capacity()
    }

    pub(super) fn has_room(&self, bytes_max: usize) -> bool {
        self.frames.len() - self.taken < bytes_max && self.ahead.len() < bytes_max
    }

    #[inline]
    pub(super) fn push(&mut self, Packet { channel, data, .. }: Packet) {
        let controlled = *self.controlled.get_or_insert(channel == control::CHANNEL);
        let is_control = controlled && channel == control::CHANNEL;
        let frames = if self.logged_in || channel == 0 || is_control { &mut self.frames } else { &mut self.ahead };
        frames.reserve(frame::HEADER_BYTES + data.len());
        // Only channel 0 has one order that both ends can count.
        if controlled && !is_control && channel != 0 && !data.is_empty() {
            frames.extend_from_slice(&control::header(1 + frame::HEADER_BYTES + data.len()));
            frames.push(control::LOOSE);
        }
        frames.extend_from_slice(&if is_control {
            control::header(data.len())
        } else {
            (data.len() as u32).to_be_bytes()
        });
        frames.extend_from_slice(data);
    }

    pub(super) fn end_login(&mut self) {
        self.logged_in = true;
        self.frames.extend(std::mem::take(&mut self.ahead));
    }

    #[inline]
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> usize {
        let count = buffer.len().min(self.frames.len() - self.taken);
        buffer[..count].copy_from_slice(&self.frames[self.taken..][..count]);
        self.taken += count;
        if 2 * self.taken >= self.frames.len() {
            self.frames.drain(..std::mem::take(&mut self.taken));
            self.frames.shrink_to(KEPT_BYTES.max(2 * self.frames.len()));
        }
        count
    }
}
