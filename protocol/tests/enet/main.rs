//! Checks the ENet protocol through the public API, on virtual time.

mod bad_input;
mod handshake;
mod ledger;
mod lifetime;
mod net;
mod pacing;
mod raw;
mod sending;
mod simulation;
mod wrap;
