//! Carries messages, publications and word of durable tuples to the other shards, at most once.

use super::messages::{Caller, Message};
use super::{Call, holds};
use crate::hub::Hub;
use crate::hub::journal::Asker;
use crate::link::Net;
use crate::store::Query;
use crate::store::shared::{Holding, SharedQuery};
use crate::{Failure, Recipient, Ticket};
use mapbound_scene::host::{Body, Bytes, DurableOut, Encoded, Letter, Request};
use std::sync::Arc;

/// How much one message tells of durable tuples, unless one alone is larger. NATS takes 1 MB by default.
const WROTE_BYTES_MAX: usize = 256 * 1024;

impl<N: Net> Hub<N> {
    /// Whether a player who is not on this shard could be on another.
    pub(in crate::hub) fn may_be_abroad(&self, who: &Recipient) -> bool {
        self.cluster.is_some() && !matches!(who, Recipient::Id(_))
    }

    /// The database answers in order, so letters to one player stay in theirs.
    pub(in crate::hub) fn post_abroad(&mut self, to: Recipient, letter: Letter) {
        if self.journal.is_failing() {
            return self.fail(letter, Failure::Unreachable);
        }
        let query = Query::Shared(SharedQuery::Locate(holds::key(&to)));
        self.journal.ask(Asker::Letter(Box::new((to, letter))), query);
    }

    pub(in crate::hub) fn forward_letter(&mut self, to: Recipient, letter: Letter, found: Option<Holding>) {
        let (now, own, connected) = (self.now(), self.cluster().lease, self.cluster().stats.connected);
        match (found.map(|holding| holding.lease).filter(|&lease| lease != own), letter) {
            (None, letter) => self.post_here(to, letter),
            (Some(lease), Letter { body: Body::Message(message), asker, .. }) if connected => {
                let caller = asker.map(|asker| self.cluster().expect_answer(Call::Receipt(asker), now));
                self.cluster().send(Some(lease), &Message::Post(to, message, caller));
            }
            (Some(_), letter @ Letter { body: Body::Message(_), .. }) => self.fail(letter, Failure::Unreachable),
            (Some(_), letter) => self.fail(letter, Failure::OtherShard),
        }
    }

    pub(super) fn handle_foreign_post(&mut self, to: Recipient, message: Arc<Encoded>, caller: Option<Caller>) {
        let found = self.locate(&to);
        if let Some((player, _)) = found {
            self.handle_request(Request::Post(player.into(), Box::new(Body::Message(message))), None);
        }
        if let Some((lease, call)) = caller {
            self.cluster().send(Some(lease), &Message::Receipt(call, found.is_some()));
        }
    }

    pub(in crate::hub) fn publish_abroad(&mut self, topic: Box<str>, message: Arc<Encoded>) {
        if let Some(cluster) = &mut self.cluster {
            cluster.send(None, &Message::Publish(topic, message));
        }
    }

    pub(in crate::hub) fn find_online(&mut self, asker: Ticket, who: &Recipient) {
        let here = self.locate(who).map(|_| self.settings.cluster.shard.clone().unwrap_or_default());
        if here.is_none() && self.may_be_abroad(who) {
            return self.journal.ask(Asker::Hook(asker), Query::Shared(SharedQuery::Locate(holds::key(who))));
        }
        self.answer(asker, Ok(Box::new(here)));
    }

    /// Follows a batch that has landed.
    pub(in crate::hub) fn tell_of_outs(&mut self, outs: &[DurableOut]) {
        let Some(cluster) = &mut self.cluster else { return };
        let (mut outs, size) =
            (outs.iter().peekable(), |out: &DurableOut| 16 + out.key.len() + out.tuple.bytes().len());
        while outs.peek().is_some() {
            let (mut tuples, mut bytes) = (Vec::new(), 0);
            while let Some(out) = outs.next_if(|out| bytes == 0 || bytes + size(out) <= WROTE_BYTES_MAX) {
                bytes += size(out);
                tuples.push((out.key.clone(), Bytes::copy_from_slice(out.tuple.bytes())));
            }
            cluster.send(None, &Message::Wrote(tuples));
        }
    }

    /// Finds the tuples that it was not told of, or that another shard had on loan.
    pub(super) fn ask_for_stock(&mut self) {
        let keys = self.desks.awaited_keys();
        if !keys.is_empty() {
            self.journal.ask(Asker::Stock, Query::Shared(SharedQuery::Stocked(keys)));
        }
    }
}
