//! What shards say to each other, in the format of saves, so that shards of two versions can talk during an upgrade.

use crate::store::shared::LeaseId;
use crate::{MapId, Recipient, TravelError};
use mapbound_scene::host::{Bytes, Encoded, Pass, Place, Snapshot};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A shard that waits for an answer, and its number for the request.
pub(super) type Caller = (LeaseId, u64);

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Visit(VisitRequest),
    /// Answers a visit, with the map's number and the number of the seats that it keeps.
    Verdict(u64, Result<(MapId, u64), TravelError>),
    /// For a player's client.
    Post(Recipient, Arc<Encoded>, Option<Caller>),
    /// Answers a post, with whether the player was there.
    Receipt(u64, bool),
    Publish(Box<str>, Arc<Encoded>),
    /// Durable tuples that have reached the database, with their keys.
    Wrote(Vec<(Arc<str>, Bytes)>),
    /// The database has news for its hearer.
    Renew,
}

/// A party asks to come.
#[derive(Serialize, Deserialize)]
pub(super) struct VisitRequest {
    pub(super) caller: Caller,
    pub(super) from: MapId,
    pub(super) to: Place,
    pub(super) size: u32,
    pub(super) pass: Option<Pass>,
}

impl Message {
    pub(super) fn encode(&self) -> Vec<u8> {
        Snapshot::encode(0, self, usize::MAX).expect("a message holds only plain data").bytes.into()
    }

    pub(super) fn decode(bytes: Vec<u8>) -> Option<Self> {
        Snapshot { version: 0, bytes: bytes.into() }.decode().ok()
    }
}
