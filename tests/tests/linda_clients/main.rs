//! The Rust clients and the `linda` command, against a running shard and against peers that misbehave.

#[allow(dead_code, unused_imports, reason = "these tests need only a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

mod blocking;
mod callbacks;
mod command;
mod queued;
mod strangers;

use mapbound::client::linda::{Answer, BlockingClient, Client, Error, Options, Ticket};
use std::fmt::Debug;
use std::time::Duration;
use support::{PATIENCE, Server, assert_mentions, quick, wait_for};

const NOW: Option<Duration> = Some(Duration::ZERO);

/// The demo's matchmaker always has this many waiting.
const MATCHMAKERS_WAITERS: usize = 32;

/// A shard that serves its tuple space.
struct Space {
    server: Server,
    address: String,
}

impl Space {
    fn start(settings: &[&str]) -> Self {
        let server = Server::demo(&quick(&[&["linda.listen=127.0.0.1:0"], settings].concat()));
        server.await_stats("the matchmaker", |stats| stats.tuple_waiters == MATCHMAKERS_WAITERS);
        Self { address: server.0.addresses_of("linda")[0].to_string(), server }
    }

    fn client(&self) -> Client {
        Client::connect(&self.address, Options::default()).unwrap()
    }

    fn blocking(&self) -> BlockingClient {
        BlockingClient::connect(&self.address, Options::default()).unwrap()
    }

    #[track_caller]
    fn await_waiters(&self, count: usize) {
        self.server.await_stats("the waiters", |stats| stats.tuple_waiters == MATCHMAKERS_WAITERS + count);
    }
}

fn tuple(bytes: impl AsRef<[u8]>) -> Answer {
    Ok(Some(bytes.as_ref().into()))
}

/// Syncs until the ticket is answered.
#[track_caller]
fn answer(client: &mut Client, ticket: Ticket) -> Answer {
    wait_for("an answer", || {
        client.sync().unwrap();
        client.reply(ticket)
    })
}

/// Syncs until the server has handled all that is queued.
#[track_caller]
fn settle(client: &mut Client) {
    let confirmation = client.confirm().unwrap();
    assert_eq!(answer(client, confirmation), Ok(None));
}

#[track_caller]
fn next_failure(client: &mut Client) -> Error {
    wait_for("a failed sync", || client.sync().err())
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T, Error>, parts: &[&str]) {
    assert_mentions(&outcome.unwrap_err().to_string(), parts);
}
