//! Keeps reliable commands until they are acknowledged, sends them as the window allows, and sends them again.
//!
//! It takes all that it is given. The caller bounds that, by [`Burst::has_room`](super::Burst::has_room).

use super::datagrams::Packer;
use super::path::Path;
use super::wire::{CONTROL, Command, Op};
use bytes::Bytes;
use smallvec::SmallVec;
use std::collections::VecDeque;

/// How far a channel may run ahead of its oldest unacknowledged command: one of libenet's sequence windows.
pub(super) const SPAN_MAX: usize = 4096;

/// A channel that has emptied keeps room for this many commands.
const KEPT_MAX: usize = 128;

#[derive(Debug)]
struct Entry {
    op: Op,
    data: Bytes,
    /// When it is to be sent again.
    due: u64,
    attempts: u8,
    acknowledged: bool,
}

#[derive(Debug, Default)]
pub(super) struct Channel {
    /// The latest numbers given out.
    pub(super) reliable: u16,
    pub(super) unreliable: u16,
    /// From the oldest that is unacknowledged to the latest, of which the first `sent` have been sent.
    entries: VecDeque<Entry>,
    sent: usize,
}

#[derive(Debug)]
pub(super) struct Sender {
    pub(super) path: Path,
    /// The latest unsequenced number.
    pub(super) group: u16,
    pub(super) unsent_bytes: usize,
    pub(super) unacknowledged_bytes: usize,
    /// Nothing is due to be sent again before this.
    pub(super) resend_at: Option<u64>,
    /// More was overdue than the window took. It goes as soon as the other end acknowledges something.
    postponed: bool,
    /// The first resend since the last acknowledgement.
    stalled: Option<u64>,
    /// The control channel, and then as many others as have been used.
    channels: SmallVec<Channel, 3>,
    /// The channel of each command that waits for the window, oldest first.
    unsent: VecDeque<u8>,
}

impl Entry {
    #[inline]
    fn command(&self, channel: u8, seq: u16) -> Command<'_> {
        Command { channel, seq, op: self.op, data: &self.data }
    }

    #[inline]
    fn size(&self) -> usize {
        self.command(0, 0).size()
    }
}

impl Channel {
    #[inline]
    fn seq_at(&self, index: usize) -> u16 {
        self.reliable.wrapping_sub((self.entries.len() - 1 - index) as u16)
    }

    pub(super) fn span(&self) -> usize {
        self.entries.len()
    }
}

impl Sender {
    pub(super) fn new(path: Path) -> Self {
        let (channels, unsent) = Default::default();
        Self {
            path,
            group: 0,
            unsent_bytes: 0,
            unacknowledged_bytes: 0,
            resend_at: None,
            postponed: false,
            stalled: None,
            channels,
            unsent,
        }
    }

    #[inline]
    pub(super) fn channel(&mut self, id: u8) -> &mut Channel {
        let index = usize::from(id.wrapping_add(1));
        if index >= self.channels.len() {
            self.channels.reserve_exact(index + 1 - self.channels.len());
            self.channels.resize_with(index + 1, Channel::default);
        }
        &mut self.channels[index]
    }

    /// Numbers a reliable command, for [`send_unsent`](Self::send_unsent) to send.
    #[inline]
    pub(super) fn push(&mut self, id: u8, op: Op, data: Bytes) {
        let entry = Entry { op, data, due: 0, attempts: 0, acknowledged: false };
        self.unsent_bytes += entry.size();
        if id == CONTROL {
            self.unsent.push_front(id)
        } else {
            self.unsent.push_back(id)
        }
        let channel = self.channel(id);
        (channel.reliable, channel.unreliable) = (channel.reliable.wrapping_add(1), 0);
        if channel.entries.capacity() == 0 {
            channel.entries.reserve_exact(1);
        }
        channel.entries.push_back(entry);
    }

    /// Sends what the window and `credit` allow. Control commands wait for neither.
    #[inline]
    pub(super) fn send_unsent<A: Copy>(&mut self, now: u64, credit: usize, packer: &mut Packer<A>) {
        while let Some(&id) = self.unsent.front() {
            let channel = &mut self.channels[usize::from(id.wrapping_add(1))];
            let full = self.unacknowledged_bytes >= self.path.window_bytes() || packer.written() >= credit;
            if (full && id != CONTROL) || channel.sent >= SPAN_MAX {
                return;
            }
            let (seq, due) = (channel.seq_at(channel.sent), now + self.path.resend_after(1));
            let entry = &mut channel.entries[channel.sent];
            (entry.due, entry.attempts) = (due, 1);
            packer.put(entry.command(id, seq));
            self.unsent_bytes -= entry.size();
            self.unacknowledged_bytes += entry.size();
            self.resend_at = Some(self.resend_at.map_or(due, |earlier| earlier.min(due)));
            channel.sent += 1;
            self.unsent.pop_front();
        }
        self.unsent.shrink_to(KEPT_MAX);
    }

    /// Sends again what is overdue. Tells how many commands that was, and since when nothing has been acknowledged.
    pub(super) fn resend<A: Copy>(&mut self, now: u64, packer: &mut Packer<A>) -> (u64, u64) {
        let (mut count, mut next) = (0, u64::MAX);
        self.postponed = false;
        // The window may have shrunk since, and the other end may be why.
        let (window, before) = (self.path.window_bytes(), packer.written());
        for (channel, id) in self.channels.iter_mut().zip((0..=u8::MAX).map(|index| index.wrapping_sub(1))) {
            for index in 0..channel.sent {
                let seq = channel.seq_at(index);
                let entry = &mut channel.entries[index];
                if entry.acknowledged {
                    continue;
                } else if entry.due <= now && packer.written() - before >= window {
                    (self.postponed, next) = (true, next.min(now + self.path.resend_after(1)));
                    continue;
                } else if entry.due <= now {
                    if entry.attempts == 1 {
                        // It may be a slice of a broadcast, which must not stay pinned for one slow peer.
                        entry.data = Bytes::copy_from_slice(&entry.data);
                    }
                    entry.attempts = entry.attempts.saturating_add(1);
                    entry.due = now + self.path.resend_after(entry.attempts);
                    packer.put(entry.command(id, seq));
                    count += 1;
                }
                next = next.min(entry.due);
            }
        }
        self.resend_at = Some(next).filter(|&next| next < u64::MAX);
        (count, *self.stalled.get_or_insert(now))
    }

    /// Tells whether the command was still unacknowledged.
    #[inline]
    pub(super) fn handle_ack(&mut self, id: u8, seq: u16) -> bool {
        let Some(channel) = self.channels.get_mut(usize::from(id.wrapping_add(1))).filter(|it| it.sent > 0) else {
            return false;
        };
        let index = usize::from(seq.wrapping_sub(channel.seq_at(0)));
        let Some(entry) = channel.entries.get_mut(index).filter(|entry| index < channel.sent && !entry.acknowledged)
        else {
            return false;
        };
        self.unacknowledged_bytes -= entry.size();
        (entry.acknowledged, entry.data) = (true, Bytes::new());
        while channel.entries.pop_front_if(|first| first.acknowledged).is_some() {
            channel.sent -= 1;
        }
        if channel.entries.is_empty() && channel.entries.capacity() > KEPT_MAX {
            channel.entries = VecDeque::new();
        }
        self.stalled = None;
        if self.unacknowledged_bytes == 0 {
            (self.resend_at, self.postponed) = (None, false);
        } else if self.postponed {
            self.resend_at = Some(0);
        }
        true
    }

    /// About how much memory the commands take.
    #[inline]
    pub(super) fn memory(&self) -> usize {
        match self.unsent_bytes + self.unacknowledged_bytes {
            0 => 0,
            bytes => bytes + size_of::<Entry>() * self.channels.iter().map(Channel::span).sum::<usize>(),
        }
    }

    /// Gives back the room that busy channels keep.
    pub(super) fn tidy(&mut self) {
        self.channels.iter_mut().filter(|it| it.entries.is_empty()).for_each(|it| it.entries = VecDeque::new());
    }

    /// Forgets every command.
    pub(super) fn clear(&mut self) {
        (self.channels, self.unsent) = Default::default();
        (self.unsent_bytes, self.unacknowledged_bytes, self.resend_at) = (0, 0, None);
    }
}
