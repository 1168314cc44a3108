//! Several shards on a real PostgreSQL and NATS.
#![cfg(target_os = "linux")]

#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

mod nomad;
mod world;

mod chaos;
mod outages;
mod ownership;
mod post;
mod travel;
