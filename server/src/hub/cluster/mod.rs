//! One world on many shards: this shard's part in it, and its conversations with the others.
//!
//! Who holds what is decided only in the database. NATS carries requests and hints, any of which may be lost.

mod directory;
mod holds;
mod messages;
mod moves;
mod post;
mod visits;

pub(super) use directory::{News, Route};
pub(super) use holds::{Hold, scene_key};
pub(super) use moves::Passage;

use super::Hub;
use crate::link::{ConnectionId, Net};
use crate::login::Crossing;
use crate::store::shared::LeaseId;
use crate::{ClusterStats, Failure, Ticket, TravelError};
use directory::Directory;
use mapbound_scene::host::{Abroad, Journey};
use messages::Message;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use visits::Visit;

/// How long another shard has to answer. A party waits a little longer.
const PATIENCE: Duration = Duration::from_secs(4);

/// How often it looks in the database for what lost messages would have told it.
const CATCH_UP_EVERY: Duration = Duration::from_secs(2);

/// What has come by way of NATS.
#[cfg_attr(not(feature = "cluster"), expect(dead_code, reason = "only NATS makes these"))]
pub(crate) enum Heard {
    Message(Vec<u8>),
    Connected(bool),
    /// This many messages were dropped, on their way in or out.
    Dropped(u64),
}

pub(super) struct Cluster {
    lease: LeaseId,
    pub(super) crossing: Crossing,
    /// Its name, its counters and the state of NATS.
    stats: ClusterStats,
    directory: Directory,
    /// Requests that other shards have not answered, oldest first, each with its deadline.
    calls: BTreeMap<u64, (Duration, Call)>,
    /// Parties that ask to come, or are expected, oldest first.
    visits: BTreeMap<u64, Visit>,
    serials: u64,
    /// When each login that waits for another shard's hold asks again.
    retries: BTreeSet<(Duration, ConnectionId)>,
    catch_up_at: Duration,
    /// For NATS: each to one shard, or to all the others.
    outbound: Vec<(Option<LeaseId>, Vec<u8>)>,
}

enum Call {
    Journey(Box<Journey>, Box<Abroad>),
    Receipt(Box<Ticket>),
}

impl Cluster {
    pub(super) fn new(shard: String, lease: LeaseId, crossing: Crossing) -> Self {
        let (directory, calls, visits, retries, catch_up_at, outbound) = Default::default();
        // So that nothing meant for an earlier run of this shard is taken for one of this run.
        let (stats, serials) = (ClusterStats { shard, ..ClusterStats::default() }, lease.cast_unsigned() << 40);
        Self { lease, crossing, stats, directory, calls, visits, serials, retries, catch_up_at, outbound }
    }

    pub(super) fn next_wake(&self) -> Option<Duration> {
        let (call, visit) = (self.calls.values().next(), self.visits.values().next());
        let deadlines = [call.map(|it| it.0), visit.map(|it| it.expires), self.retries.first().map(|it| it.0)];
        deadlines.into_iter().flatten().min()
    }

    fn next_serial(&mut self) -> u64 {
        self.serials += 1;
        self.serials
    }

    /// Gives the address that the answer comes back to.
    fn expect_answer(&mut self, call: Call, now: Duration) -> (LeaseId, u64) {
        let serial = self.next_serial();
        self.calls.insert(serial, (now + PATIENCE, call));
        (self.lease, serial)
    }

    fn send(&mut self, to: Option<LeaseId>, message: &Message) {
        self.stats.sent += 1;
        self.outbound.push((to, message.encode()));
    }
}

impl<N: Net> Hub<N> {
    fn cluster(&mut self) -> &mut Cluster {
        self.cluster.as_mut().expect("only a shard of a cluster gets here")
    }

    /// Sets where clients are sent to reach this shard.
    pub(crate) fn advertise(&mut self, addresses: Vec<String>) {
        self.cluster().directory.own_addresses = addresses;
    }

    /// Where all the shards listen, once after each renewal.
    pub(crate) fn poll_shard_addresses(&mut self) -> Option<Vec<String>> {
        self.cluster().directory.all_addresses.take()
    }

    pub(crate) fn poll_outbound(&mut self) -> Vec<(Option<LeaseId>, Vec<u8>)> {
        std::mem::take(&mut self.cluster().outbound)
    }

    pub(crate) fn handle_heard(&mut self, heard: Heard) {
        let stats = &mut self.cluster().stats;
        match heard {
            Heard::Message(bytes) => match Message::decode(bytes) {
                Some(message) => {
                    stats.received += 1;
                    self.handle_message(message);
                }
                None => stats.dropped += 1,
            },
            Heard::Connected(connected) => {
                stats.connected = connected;
                self.ask_for_renewals(None);
            }
            Heard::Dropped(count) => stats.dropped += count,
        }
    }

    fn handle_message(&mut self, message: Message) {
        match message {
            Message::Visit(request) => self.handle_visit(request),
            Message::Verdict(call, verdict) => {
                if let Some((_, Call::Journey(journey, to))) = self.cluster().calls.remove(&call) {
                    self.handle_foreign_verdict(*journey, to, verdict);
                }
            }
            Message::Post(to, message, caller) => self.handle_foreign_post(to, message, caller),
            Message::Receipt(call, is_online) => {
                if let Some((_, Call::Receipt(asker))) = self.cluster().calls.remove(&call) {
                    self.report(Some(asker), if is_online { Ok(()) } else { Err(Failure::Offline) });
                }
            }
            Message::Publish(topic, message) => self.publish(&topic, &message),
            Message::Wrote(tuples) => tuples.iter().for_each(|(key, it)| self.handle_foreign_out(key, &it[..].into())),
            Message::Renew => self.hurry_renewal(),
        }
    }

    /// Has one shard, or all, look at the database now.
    fn ask_for_renewals(&mut self, of: Option<LeaseId>) {
        if self.cluster().stats.connected {
            self.cluster().send(of, &Message::Renew);
        }
    }

    pub(super) fn handle_cluster_time(&mut self) {
        let now = self.now();
        while let Some(call) = self.cluster().calls.first_entry().filter(|it| it.get().0 <= now) {
            match call.remove().1 {
                Call::Journey(journey, _) => self.handle_verdict(*journey, Err(TravelError::NoAnswer)),
                Call::Receipt(asker) => self.report(Some(asker), Err(Failure::Unreachable)),
            }
        }
        self.expire_visits();
        self.retry_holds();
    }

    /// Follows each renewal of the lease.
    pub(super) fn handle_news(&mut self, News { shards, wanted }: News) {
        let (now, Some(cluster)) = (self.now(), &mut self.cluster) else { return };
        if cluster.directory.update(shards) {
            self.ask_for_renewals(None);
        }
        wanted.into_iter().for_each(|key| self.give_way(key));
        if self.cluster().catch_up_at <= now && !self.journal.is_failing() && !self.stopping {
            self.cluster().catch_up_at = now + CATCH_UP_EVERY;
            self.change_bans(None, Box::new(|| ()));
            self.ask_for_stock();
        }
    }

    pub(super) fn cluster_stats(&self) -> Option<ClusterStats> {
        let (cluster, tenure) = (self.cluster.as_ref()?, self.tenure.as_ref()?);
        let lease_left = tenure.valid_until.saturating_sub(self.now());
        Some(ClusterStats { lease_left, shards: cluster.directory.list(), ..cluster.stats.clone() })
    }
}
