//! Carries messages between shards over NATS, at most once and in order.

use crate::hub::cluster::Heard;
use crate::store::shared::LeaseId;
use crate::{Config, Result};

pub(super) struct Bus;

impl Bus {
    /// `wake` is called, on another thread, when there is something to [`poll`](Self::poll).
    pub(super) fn start(_: &Config, _world: u64, _: LeaseId, _wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        anyhow::bail!("a cluster needs the `cluster` feature of mapbound")
    }

    /// Fails as a start would because of the config, but connects to nothing.
    pub(super) fn check(_: &Config) -> Result {
        anyhow::bail!("a cluster needs the `cluster` feature of mapbound")
    }

    /// Sends to one shard, or to all the others. It never blocks.
    pub(super) fn send(&mut self, _: Option<LeaseId>, _: Vec<u8>) {}

    /// It never blocks, and is cheap when there is nothing.
    pub(super) fn poll(&mut self) -> Option<Heard> {
        None
    }
}
