//! Black-box tests of logins with a store: guests, passwords, tokens, characters, takeover and the queue.

#[path = "../shard/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
mod support;

mod demo;
mod lobby;

mod characters;
mod gold;
mod guessing;
mod passwords;
mod queue;
mod races;
mod sockets;
mod tokens;
