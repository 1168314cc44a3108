//! The demo game's bot scenarios.

mod broadcast;
mod ledger;
mod roster;
#[cfg(test)]
mod tests;
mod travel;
mod volume;

pub use broadcast::{Broadcast, BroadcastBot, BroadcastFlags};
pub use travel::{Travel, TravelBot, TravelFlags};
