//! The ids that a game sees. A connection's id is not among them: it never leaves the reactor.

use crate::host::MapHandle;
use mapbound_protocol::{Decode, Encode};
use serde::{Deserialize, Serialize};
use std::fmt;

/// One player's session, from an accepted login to the last leave.
///
/// It stays the same from map to map. It carries a generation, so an id kept after its session has ended reaches
/// nobody. It means nothing after a restart: store a [`CharacterId`] instead.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct PlayerId(u64);

impl PlayerId {
    /// The generation in the high half and the slot in the low half.
    #[doc(hidden)]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    #[doc(hidden)]
    pub const fn to_bits(self) -> u64 {
        self.0
    }
}

impl fmt::Debug for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{}", self.0 as u32, self.0 >> 32)
    }
}

/// An account in the store, which may own several characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, Deserialize)]
pub struct AccountId(pub u64);

/// A character, which outlives its sessions. It is live in at most one session at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, Deserialize)]
pub struct CharacterId(pub u64);

/// A timer, or an answer that is awaited. It stays good while its owner travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket {
    /// The bits of its player's id, which are never all zero, or zero for a scene.
    owner: u64,
    issuer: MapHandle,
    pub(crate) serial: u64,
    /// Where the map that issued it keeps it.
    pub(crate) slot: u32,
}

impl Ticket {
    pub(crate) fn new(owner: Option<PlayerId>, issuer: MapHandle, serial: u64, slot: u32) -> Self {
        Self { owner: owner.map_or(0, |player| player.0), issuer, serial, slot }
    }

    /// The player that it belongs to, or `None` for a scene.
    #[inline]
    pub fn owner(self) -> Option<PlayerId> {
        (self.owner != 0).then_some(PlayerId(self.owner))
    }

    /// The map that issued it, which is where a scene's stays.
    #[doc(hidden)]
    pub fn issuer(self) -> MapHandle {
        self.issuer
    }
}

/// A map's number, chosen by the game. Instances are numbered by the shard, from 2^30 up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, Deserialize)]
pub struct MapId(pub u32);

impl From<u32> for MapId {
    fn from(number: u32) -> Self {
        Self(number)
    }
}

impl fmt::Display for CharacterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for MapId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
