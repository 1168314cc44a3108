//! Keeps each sender's messages in order.
//!
//! NATS keeps the order on a connection, but async-nats gives each subscription a queue of its own, and a shard needs
//! two: what is for it alone must not go to all. So a message ends with its sender's lease and a serial number.

use crate::store::shared::LeaseId;
use std::collections::BTreeMap;

pub(super) const STAMP_BYTES: usize = 16;

pub(super) struct Stamper {
    lease: LeaseId,
    serial: u64,
}

impl Stamper {
    pub(super) fn new(lease: LeaseId) -> Self {
        Self { lease, serial: 0 }
    }

    pub(super) fn stamp(&mut self, mut message: Vec<u8>) -> Vec<u8> {
        self.serial += 1;
        message.reserve_exact(STAMP_BYTES);
        message.extend(self.lease.to_be_bytes());
        message.extend(self.serial.to_be_bytes());
        message
    }
}

pub(super) struct Stamped {
    pub(super) sender: LeaseId,
    serial: u64,
    message: Vec<u8>,
}

impl Stamped {
    pub(super) fn read(payload: &[u8]) -> Option<Self> {
        let (rest, &serial) = payload.split_last_chunk()?;
        let (message, &sender) = rest.split_last_chunk()?;
        Some(Self {
            sender: LeaseId::from_be_bytes(sender),
            serial: u64::from_be_bytes(serial),
            message: message.into(),
        })
    }
}

/// The last serial number from each lease.
#[derive(Default)]
pub(super) struct Sorter(BTreeMap<LeaseId, u64>);

impl Sorter {
    /// Takes all that both subscriptions hold. It leaves out what has been overtaken, as can happen to the last
    /// messages on a connection that their sender has given up.
    pub(super) fn sort(&mut self, mut batch: Vec<Stamped>) -> Vec<Vec<u8>> {
        batch.sort_by_key(|stamped| stamped.serial);
        batch.retain(|stamped| {
            let last = self.0.entry(stamped.sender).or_default();
            std::mem::replace(last, stamped.serial.max(*last)) < stamped.serial
        });
        batch.into_iter().map(|stamped| stamped.message).collect()
    }
}
