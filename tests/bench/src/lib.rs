//! The benchmarks, the peers they compare mapbound with, and the load that drives them all.
//!
//! `cargo run --release --bin bench -- --help` is the way in. [`load`], [`pairs`], [`peer`] and [`wire`] use
//! none of mapbound's crates, so a mistake in the product cannot hide behind the same mistake here.

pub mod certificate;
pub mod citizens;
pub mod colyseus;
pub mod load;
mod node;
pub mod pairs;
pub mod peer;
pub mod program;
pub mod runner;
mod sys;
pub mod wire;
