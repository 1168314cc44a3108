//! The bus of a build without the `cluster` feature, which cannot be started.

use crate::hub::cluster::Heard;
use crate::store::shared::LeaseId;
use crate::{Config, Result};

pub(super) struct Bus;

impl Bus {
    pub(super) fn start(config: &Config, _: u64, _: LeaseId, _: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        Self::check(config).map(|()| Self)
    }

    pub(super) fn check(_: &Config) -> Result {
        anyhow::bail!("a cluster needs the `cluster` feature of mapbound")
    }

    pub(super) fn send(&mut self, _: Option<LeaseId>, _: Vec<u8>) {}

    pub(super) fn poll(&mut self) -> Option<Heard> {
        None
    }
}
