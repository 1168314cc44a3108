//! Saved state, trades and durable tuples, in the simulation.

mod characters;
mod crashes;
mod demo;
mod mistakes;
mod outages;
mod panics;
mod scenes;
mod shutdown;
mod support;
mod tuples;
