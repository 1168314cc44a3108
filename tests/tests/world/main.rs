//! Tests of a world of maps, on the public API: mostly in the test kit, and on real threads where those matter.
//!
//! A test whose name starts with `f8_` to `f15_` rules out a kind of fault that game servers keep shipping.

mod support;

mod addresses;
mod demo;
mod hand_over;
mod hot_maps;
mod instances;
mod jobs;
mod kit;
mod letters;
mod maps;
mod panics;
mod simulation;
mod stops;
mod strikes;
mod timers;
mod topics;
mod travel;
