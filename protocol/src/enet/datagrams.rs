//! Packs commands into datagrams, and keeps those end to end until the caller has sent them.

use super::wire::{self, CHECKSUM_BYTES, Command, HAS_TIME, HEADER_BYTES};
use std::ops::Range;

/// A datagram that is this near to the MTU is padded to it, so that the next can share its system call.
const PADDING_MAX: usize = 64;

/// What Linux takes in one segmented send.
const RUN_BYTES_MAX: usize = 65_000;
const RUN_DATAGRAMS_MAX: usize = 64;

/// Datagrams that wait to be sent, each to an address of type `A`.
#[derive(Debug)]
pub struct Datagrams<A> {
    bytes: Vec<u8>,
    runs: Vec<(A, Range<usize>, usize)>,
}

/// Datagrams for one address that segmentation offload can send as one.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a, A> {
    /// Where they go.
    pub to: &'a A,
    /// The datagrams, end to end.
    pub bytes: &'a [u8],
    /// The size of each. The last may be shorter.
    pub datagram_bytes: usize,
}

impl<A> Default for Datagrams<A> {
    fn default() -> Self {
        Self { bytes: Vec::new(), runs: Vec::new() }
    }
}

impl<A> Datagrams<A> {
    /// The size of them all.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Each datagram with its address, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&A, &[u8])> {
        self.runs().flat_map(|run| run.bytes.chunks(run.datagram_bytes).map(move |datagram| (run.to, datagram)))
    }

    /// The same datagrams in as few runs as possible.
    pub fn runs(&self) -> impl ExactSizeIterator<Item = Run<'_, A>> {
        self.runs_from(0)
    }

    /// The runs after the first `skipped`.
    pub fn runs_from(&self, skipped: usize) -> impl ExactSizeIterator<Item = Run<'_, A>> {
        self.runs[skipped..].iter().map(|(to, range, size)| Run {
            to,
            bytes: &self.bytes[range.clone()],
            datagram_bytes: *size,
        })
    }

    /// Forgets the first `runs`, which have been sent.
    pub fn consume(&mut self, runs: usize) {
        self.runs.drain(..runs);
        let start = self.runs.first().map_or(self.bytes.len(), |first| first.1.start);
        self.bytes.drain(..start);
        self.runs.iter_mut().for_each(|(_, range, _)| *range = range.start - start..range.end - start);
    }

    /// Forgets them all.
    pub fn clear(&mut self) {
        self.consume(self.runs.len());
    }
}

/// What the datagrams of one connection have in common.
#[derive(Clone, Copy, Debug)]
pub(super) struct Envelope {
    /// The other end's id for the connection.
    pub(super) to: u16,
    /// The seed of the checksums, if there are any.
    pub(super) seed: Option<u32>,
    pub(super) mtu: u16,
}

impl Envelope {
    #[inline]
    pub(super) fn header_bytes(self) -> usize {
        HEADER_BYTES + self.seed.map_or(0, |_| CHECKSUM_BYTES)
    }
}

/// Writes for one address, until it is [finished](Self::finish).
pub(super) struct Packer<'a, A> {
    out: &'a mut Datagrams<A>,
    to: A,
    pub(super) envelope: Envelope,
    time: u16,
    began: usize,
    run_start: usize,
    /// Where the open datagram would be full, or 0 if none is open.
    end: usize,
}

impl<'a, A: Copy> Packer<'a, A> {
    #[inline]
    pub(super) fn new(out: &'a mut Datagrams<A>, to: A, envelope: Envelope, time: u16) -> Self {
        let began = out.bytes.len();
        Self { out, to, envelope, time, began, run_start: began, end: 0 }
    }

    #[inline]
    pub(super) fn written(&self) -> usize {
        self.out.bytes.len() - self.began
    }

    #[inline(always)]
    pub(super) fn put(&mut self, command: Command) {
        if self.out.bytes.len() + command.size() > self.end {
            self.open();
        }
        command.write(&mut self.out.bytes);
    }

    /// Tells how many bytes were written.
    #[inline]
    pub(super) fn finish(mut self) -> usize {
        if self.end > 0 {
            self.seal();
            self.end_run();
        }
        self.written()
    }

    fn open(&mut self) {
        let mtu = usize::from(self.envelope.mtu);
        if self.end > 0 {
            let datagrams = (self.end - self.run_start) / mtu;
            let goes_on = datagrams < RUN_DATAGRAMS_MAX.min(RUN_BYTES_MAX / mtu);
            if goes_on && self.end - self.out.bytes.len() <= PADDING_MAX {
                self.out.bytes.resize(self.end, 0);
                self.seal();
            } else {
                self.seal();
                self.end_run();
            }
        }
        self.end = self.out.bytes.len() + mtu;
        let header = u64::from(self.envelope.to | HAS_TIME) << 48 | u64::from(self.time) << 32;
        self.out.bytes.extend_from_slice(&header.to_be_bytes()[..self.envelope.header_bytes()]);
    }

    fn seal(&mut self) {
        if let Some(seed) = self.envelope.seed {
            let (header, rest) = self.out.bytes[self.end - usize::from(self.envelope.mtu)..].split_at_mut(HEADER_BYTES);
            let (sum, commands) = rest.split_at_mut(CHECKSUM_BYTES);
            sum.copy_from_slice(&wire::checksum(header, seed, commands));
        }
    }

    fn end_run(&mut self) {
        let start = std::mem::replace(&mut self.run_start, self.out.bytes.len());
        self.out.runs.push((self.to, start..self.run_start, self.envelope.mtu.into()));
    }
}
