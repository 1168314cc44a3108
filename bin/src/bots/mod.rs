//! The demo game's bot scenarios.

mod broadcast;
mod crowd;
mod ledger;
mod outage;
mod roster;
#[cfg(test)]
mod tests;
mod trade;
mod travel;
mod volume;
mod wander;

pub use broadcast::{Broadcast, BroadcastBot, BroadcastFlags};
pub use crowd::{Crowd, CrowdBot, CrowdFlags};
pub use trade::{Trade, TradeFlags};
pub use travel::{Travel, TravelBot, TravelFlags};
pub use wander::{Wander, WanderBot};
