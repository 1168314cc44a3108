//! Black-box tests of a running shard, on the public API, with real threads and loopback sockets.
//!
//! They are one binary so that the workspace links once. A test whose name starts with `f1_` to `f7_` rules out a
//! kind of fault that game servers keep shipping.

mod support;

mod bots;
mod chat;
mod contract;
mod descriptors;
mod enet_client;
mod flood;
mod framing;
mod ghosts;
mod hooks;
mod last_words;
mod limits;
mod logins;
mod logs;
mod order;
mod output;
mod pace;
mod ramp;
mod reconnects;
mod settings;
mod shutdown;
mod slow_readers;
mod stalls;
