//! The Rust client and the bots follow their sessions between real shards, on every transport.

#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

#[path = "../shard/support/certificate.rs"]
mod certificate;

#[allow(dead_code, reason = "each test binary uses a part of it")]
#[path = "../clients/site.rs"]
mod site;

mod pair;

mod bots;
mod following;
mod pages;
