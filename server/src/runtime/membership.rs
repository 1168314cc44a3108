//! Takes a starting shard from a fresh lease to its place in the cluster.

use super::bus::Bus;
use super::reactor::Postbox;
use super::sockets::Sockets;
use crate::game::Parts;
use crate::hub::Hub;
use crate::hub::lease::{Kept, RENEWALS_PER_LEASE};
use crate::store::shared::{Lease, LeaseId};
use crate::{Config, Result};
use anyhow::{bail, ensure};
use crossbeam_channel::RecvTimeoutError;
use std::collections::BTreeMap;
use std::net::SocketAddr;

/// The schemes that a game's clients use.
const SCHEMES: [&str; 5] = ["tcp", "tls", "ws", "wss", "enet"];

pub(super) struct Member {
    pub(super) id: LeaseId,
    world: u64,
    keeper: Kept,
}

/// Refuses half a cluster. A whole one has a store, even for a game that saves nothing.
pub(super) fn check(parts: &mut Parts, config: &Config) -> Result {
    let cluster = &config.settings.cluster;
    match (cluster.shard.is_some(), cluster.nats.is_some()) {
        (false, false) => return Ok(()),
        (true, false) => bail!("a shard with a name is part of a cluster, which needs NATS; give its URL with --nats"),
        (false, true) => bail!("a shard of a cluster needs a name of its own; give one with --shard"),
        (true, true) => Bus::check(config)?,
    }
    ensure!(config.is_store_shared(), "the shards of a cluster share PostgreSQL; give its URL with --store");
    ensure!(parts.crossing.is_some(), "this game's players cannot cross to another shard; see `Game::with_shards`");
    let game_listeners =
        config.listeners().into_iter().filter(|(key, ..)| !["linda.listen", "admin.listen"].contains(key));
    let wildcard = game_listeners.flat_map(|(_, addresses, _)| addresses).find(|address| address.ip().is_unspecified());
    if let Some(address) = wildcard.filter(|_| cluster.advertise.is_empty()) {
        bail!("no client can be sent to {address}; list the addresses that reach this shard in `cluster.advertise`");
    }
    parts.has_store = true;
    Ok(())
}

/// Keeps the lease, however long a game takes to make its first scenes.
pub(super) fn while_renewing<T>(member: Option<&mut Member>, config: &Config, start: impl FnOnce() -> T) -> T {
    let Some(Member { keeper, .. }) = member else { return start() };
    let ((starting, started), period) =
        (crossbeam_channel::bounded::<()>(0), config.settings.store.lease / RENEWALS_PER_LEASE);
    std::thread::scope(|threads| {
        threads.spawn(move || {
            while started.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                // The hub finds out if it is lost.
                _ = keeper.0.renew(None, false);
            }
        });
        let _starting = starting;
        start()
    })
}

impl Member {
    pub(super) fn new(Lease { id, world, keeper }: Lease) -> Self {
        Self { id, world, keeper: Kept(keeper) }
    }

    /// Gives the lease to the hub. A shard that is alone has no bus.
    pub(super) fn join(
        self,
        hub: &mut Hub<Sockets>,
        config: &Config,
        bound: &BTreeMap<&str, Vec<SocketAddr>>,
        postbox: &Postbox,
    ) -> Result<Option<Bus>> {
        let (cluster, postbox) = (&config.settings.cluster, postbox.clone());
        let bus = cluster.shard.as_ref().map(|_| Bus::start(config, self.world, self.id, move || postbox.wake()));
        if bus.is_some() {
            let urls = |scheme| bound.get(scheme).into_iter().flatten().map(move |it| format!("{scheme}://{it}"));
            let is_default = cluster.advertise.is_empty();
            hub.advertise(if is_default {
                SCHEMES.into_iter().flat_map(urls).collect()
            } else {
                cluster.advertise.clone()
            });
        }
        hub.keep_lease(self.keeper);
        bus.transpose()
    }
}
