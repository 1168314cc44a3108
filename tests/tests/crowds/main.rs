//! Tests of interest and replication, on the public API: each client's view against what was on its map.
//!
//! A test whose name starts with `f13_` or `f14_` rules out a kind of fault that game servers keep shipping.

mod support;

mod churn;
mod fields;
mod nearby;
mod town;
mod views;
