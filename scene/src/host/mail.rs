//! One tick's outgoing frames, each encoded once, and which of them go to whom.
//!
//! Broadcasts lie end to end in one buffer and all other messages in a second. A recipient is a few slices of
//! the two, however many messages they hold. The scene thread fills this in, and the reactor reads it.

use super::recycle;
use crate::PlayerId;
use bytes::Bytes;
use mapbound_protocol::{Delivery, Encode, EncodeError, frame};
use std::cell::OnceCell;
use std::ops::Range;

/// The frames of one tick.
#[derive(Default)]
pub struct Mail {
    pub(super) shared: Frames,
    pub(super) private: Frames,
    /// Every recipient's chain of spans, in one allocation.
    pub(super) spans: Vec<Span>,
    pub(super) routes: Vec<Route>,
    /// Everyone has a route. Otherwise only those who left have, and the frames are still needed.
    pub(super) sealed: bool,
    /// One copy of the broadcasts, for all the links that must keep them beyond the flush.
    kept: OnceCell<Bytes>,
}

#[derive(Default)]
pub(super) struct Frames {
    bytes: Vec<u8>,
    /// The start of each frame that is not reliable on the first lane, in order.
    marks: Vec<(usize, Delivery)>,
}

pub(super) struct Span {
    pub(super) shared: bool,
    pub(super) range: Range<usize>,
    pub(super) next: Option<u32>,
}

/// What one recipient gets: a chain of spans, and then the rest of the broadcasts.
pub(super) struct Route {
    pub(super) to: PlayerId,
    pub(super) first: Option<u32>,
    pub(super) rest: Range<usize>,
}

impl Frames {
    pub(super) fn push(&mut self, message: impl Encode) -> Result<Range<usize>, EncodeError> {
        let (start, delivery) = (self.end(), message.delivery());
        frame::write(&mut self.bytes, message)?;
        if delivery != Delivery::RELIABLE {
            self.marks.push((start, delivery));
        }
        Ok(start..self.end())
    }

    #[inline]
    pub(super) fn end(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    fn each_in(&self, Range { mut start, end }: Range<usize>) -> impl Iterator<Item = (&[u8], Delivery)> {
        let mut marks = &self.marks[self.marks.partition_point(|mark| mark.0 < start)..];
        frame::each(&self.bytes[start..end]).map(move |frame| {
            let mark = marks.split_first().filter(|(mark, _)| mark.0 == start);
            start += frame.len();
            (frame, mark.inspect(|(_, rest)| marks = rest).map_or(Delivery::RELIABLE, |(mark, _)| mark.1))
        })
    }

    fn clear(&mut self) {
        recycle(&mut self.bytes);
        recycle(&mut self.marks);
    }
}

impl Mail {
    /// One parcel for each player who was sent anything.
    pub fn parcels(&self) -> impl Iterator<Item = Parcel<'_>> {
        self.routes.iter().map(|route| Parcel { mail: self, route })
    }

    /// Whether nothing has been sent since the last flush.
    pub fn is_empty(&self) -> bool {
        self.shared.end() == 0 && self.spans.is_empty()
    }

    /// Forgets what has been written out.
    pub(super) fn clear(&mut self) {
        if std::mem::take(&mut self.sealed) {
            self.shared.clear();
            self.private.clear();
            recycle(&mut self.spans);
        }
        self.kept.take();
        recycle(&mut self.routes);
    }
}

/// What one player is sent in one tick.
#[derive(Clone, Copy)]
pub struct Parcel<'a> {
    mail: &'a Mail,
    route: &'a Route,
}

impl<'a> Parcel<'a> {
    /// The recipient.
    #[inline]
    pub fn to(self) -> PlayerId {
        self.route.to
    }

    /// The bytes in as few pieces as possible, each a run of whole frames.
    #[inline]
    pub fn slices(self) -> impl Iterator<Item = &'a [u8]> {
        self.runs().map(|(frames, range)| &frames.bytes[range])
    }

    /// The same bytes frame by frame, for a client that cannot take them all at once.
    #[inline]
    pub fn frames(self) -> impl Iterator<Item = (&'a [u8], Delivery)> {
        self.runs().flat_map(|(frames, range)| frames.each_in(range))
    }

    /// Makes some of these bytes outlive the flush. Those of a broadcast are shared with its other recipients.
    #[inline]
    pub fn keep(self, part: &[u8]) -> Bytes {
        let broadcasts = &self.mail.shared.bytes;
        match part.first().and_then(|first| broadcasts.element_offset(first)) {
            Some(start) => self.mail.kept.get_or_init(|| broadcasts.clone().into()).slice(start..start + part.len()),
            None => Bytes::copy_from_slice(part),
        }
    }

    #[inline]
    fn runs(self) -> impl Iterator<Item = (&'a Frames, Range<usize>)> {
        let Mail { shared, private, spans, .. } = self.mail;
        let at = |index: Option<u32>| index.map(|index| &spans[index as usize]);
        std::iter::successors(at(self.route.first), move |span| at(span.next))
            .map(move |span| (if span.shared { shared } else { private }, span.range.clone()))
            .chain((!self.route.rest.is_empty()).then(|| (shared, self.route.rest.clone())))
    }
}
