//! Turns a tick's sends into [`Mail`], keeping each recipient's order.
//!
//! A broadcast touches no recipient. Each one has a cursor into the broadcasts instead, which only a private
//! message, an exception, an arrival or a leave has to move.

use super::mail::{Mail, Route, Span};
use crate::{OrderedMap, PlayerId};
use mapbound_protocol::{Encode, EncodeError};
use std::ops::Range;

/// Who is listening on a map, and what each has been sent in this tick.
#[derive(Default)]
pub(crate) struct Outbox {
    audience: OrderedMap<PlayerId, Cursor>,
    /// The first message of the running hook that could not be encoded.
    pub(super) error: Option<EncodeError>,
}

#[derive(Default)]
struct Cursor {
    /// The broadcasts from here on are owed, and are in no span yet.
    from: usize,
    /// The first and last of this recipient's spans.
    chain: Option<(u32, u32)>,
}

impl Cursor {
    fn append(&mut self, spans: &mut Vec<Span>, shared: bool, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let index = u32::try_from(spans.len()).expect("a tick makes fewer than 2^32 sends");
        if let Some((_, last)) = &mut self.chain {
            let span = &mut spans[*last as usize];
            if span.shared == shared && span.range.end == range.start {
                span.range.end = range.end;
                return;
            }
            (span.next, *last) = (Some(index), index);
        } else {
            self.chain = Some((index, index));
        }
        spans.push(Span { shared, range, next: None });
    }

    /// Puts the broadcasts before `skipped` in a span, and resumes after it.
    fn skip(&mut self, spans: &mut Vec<Span>, skipped: Range<usize>) {
        self.append(spans, true, self.from..skipped.start);
        self.from = skipped.end;
    }

    fn post(self, to: PlayerId, mail: &mut Mail) {
        let rest = self.from..mail.shared.end();
        if self.chain.is_some() || !rest.is_empty() {
            mail.routes.push(Route { to, first: self.chain.map(|chain| chain.0), rest });
        }
    }
}

impl Outbox {
    /// Sends a run of messages to each of `to`, at one span each however long the run is.
    pub(crate) fn send(
        &mut self,
        mail: &mut Mail,
        to: impl IntoIterator<Item = PlayerId>,
        messages: impl IntoIterator<Item = impl Encode>,
    ) {
        let start = mail.private.end();
        messages.into_iter().for_each(|message| _ = self.checked(mail.private.push(message)));
        let range = start..mail.private.end();
        for id in to {
            if let Some(cursor) = self.audience.get_mut(&id) {
                cursor.skip(&mut mail.spans, mail.shared.end()..mail.shared.end());
                cursor.append(&mut mail.spans, false, range.clone());
            }
        }
    }

    pub(crate) fn broadcast(&mut self, mail: &mut Mail, except: Option<PlayerId>, message: impl Encode) {
        let Some(range) = self.checked(mail.shared.push(message)) else { return };
        if let Some(cursor) = except.and_then(|id| self.audience.get_mut(&id)) {
            cursor.skip(&mut mail.spans, range);
        }
    }

    pub(crate) fn reaches(&self, id: PlayerId) -> bool {
        self.audience.contains_key(&id)
    }

    pub(super) fn join(&mut self, mail: &Mail, id: PlayerId) {
        self.audience.insert(id, Cursor { from: mail.shared.end(), chain: None });
    }

    pub(super) fn leave(&mut self, mail: &mut Mail, id: PlayerId) {
        if let Some(cursor) = self.audience.swap_remove(&id) {
            cursor.post(id, mail);
        }
    }

    /// Ends the tick: addresses the mail, and rewinds every cursor.
    pub(super) fn seal(&mut self, mail: &mut Mail) {
        mail.sealed = true;
        if !mail.is_empty() {
            self.audience.iter_mut().for_each(|(&id, cursor)| std::mem::take(cursor).post(id, mail));
        }
    }

    /// Keeps the error for the end of the hook.
    #[inline]
    pub(crate) fn checked<T>(&mut self, encoded: Result<T, EncodeError>) -> Option<T> {
        encoded.map_err(|error| _ = self.error.get_or_insert(error)).ok()
    }
}
