//! The demo game's bot scenarios.

mod broadcast;
mod ledger;
#[cfg(test)]
mod tests;

pub use broadcast::{Broadcast, BroadcastBot, BroadcastFlags};
