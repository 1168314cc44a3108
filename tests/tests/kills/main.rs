//! Kills and stops the real binary while gold is moving, and starts it again on the same file.
#![cfg(target_os = "linux")]

#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

mod site;

mod crashes;
mod stops;
