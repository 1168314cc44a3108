//! Which refusals come of a shard or a service that has failed, and pass when it is back.

use std::time::Duration;

use mapbound::{Reason, TravelError};

/// Each attempt may cost the shard a password check, and a dead shard's hold on a name lasts for seconds.
pub(super) const RETRY_AFTER: Duration = Duration::from_millis(500);

/// What one shard says as it restarts, or while its store fails.
const OF_A_RESTART: [Reason; 3] = [Reason::Shutdown, Reason::StoreDown, Reason::LoginTimeout];

/// What a cluster may add. A login that a frozen shard takes up late can displace a newer one.
const OF_A_CLUSTER: [Reason; 4] = [Reason::MapStuck, Reason::AlreadyOnline, Reason::TakenOver, Reason::BadTicket];

/// Whether a bot outlives this farewell by logging in again.
pub(super) fn passes(refusal: &str, expects_outages: bool) -> bool {
    let others = OF_A_CLUSTER.iter().filter(|_| expects_outages);
    OF_A_RESTART.iter().chain(others).any(|reason| refusal == reason.to_string())
}

/// Whether this answers a TRAVEL on a shard that is stopping, or to one that is down. The player stays where it is.
pub(super) fn bars_travel(refusal: &str, expects_outages: bool) -> bool {
    refusal == TravelError::Closing.to_string() || (expects_outages && refusal == TravelError::NoAnswer.to_string())
}
