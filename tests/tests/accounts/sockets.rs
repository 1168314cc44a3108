//! Accounts on real shards: the bytes, the threads, the file and the log.

use crate::demo::{PASSWORD, SECRET, give, owner, password, sign, token, token_for};
use crate::support::*;
use mapbound::Reason;
use mapbound::protocol::{Encode, Rest};
use std::fs;

fn knock(shard: &impl Listening, login: impl Encode) -> Peer {
    let mut peer = shard.connect();
    peer.send(login);
    peer
}

#[track_caller]
fn join(shard: &impl Listening, login: impl Encode) -> Peer {
    let mut peer = knock(shard, login);
    peer.expect_welcome(0);
    peer
}

#[test]
fn the_bytes_of_passwords_gold_and_the_queue_are_fixed() {
    let server = Server::demo(&quick(&["limits.players_max=2"]));
    let (_bob, mut ann) = (join(&server, owner(0, "bob")), server.connect());
    ann.write(b"\0\0\0\x0D\0\x01\0\0\0\x01\x84ann\x83pw");
    ann.write(b"\0\0\0\x0E\0\x06\x84bob\0\0\0\0\0\0\x01\0\0\0\0\x02\0\x07");
    ann.expect_welcome(1);
    for _ in 0..2 {
        assert_eq!(ann.body().unwrap(), b"\0\x6B\0\0\0\0\0\0\x02\xE8");
    }
    let mut waiting = server.knock(0, "cat");
    assert_eq!(waiting.body().unwrap(), b"\0\x6F\0\0\0\x01");
    ann.finish();
    waiting.expect_welcome(0);
}

#[test]
fn of_ten_logins_on_real_threads_one_remains() {
    let server = Server::demo(&quick(&["passwords.memory_kib=64", "passwords.threads=4", "limits.players_max=11"]));
    for round in 1..=5 {
        let name = format!("p{round}");
        let mut racers: Vec<_> = (0..10).map(|index| knock(&server, owner(index % 4, &name))).collect();
        server.await_stats("nine to lose", |stats| stats.closed.get("taken_over") == Some(&(9 * round)));
        racers.retain_mut(|racer| {
            racer.say(b"me");
            let last = std::iter::repeat_with(|| racer.hear()).find(|it| !matches!(it, Heard::Welcome { .. }));
            last != Some(Heard::Refused(Reason::TakenOver.to_string()))
        });
        assert_eq!((racers.len(), server.stats().players), (1, 1));
        drop(racers);
        server.await_empty();
    }
}

#[test]
fn a_client_that_shuts_its_sending_side_hears_that_its_gifts_are_durable() {
    let server = Server::demo(&quick(&[]));
    let (_bob, mut ann) = (join(&server, owner(0, "bob")), knock(&server, owner(1, "ann")));
    (0..3).for_each(|_| ann.send(give("bob", 1)));
    ann.finish();
    ann.expect_welcome(1);
    assert_eq!([(); 4].map(|()| ann.hear()), [Heard::Gold(999), Heard::Gold(998), Heard::Gold(997), Heard::End]);
}

#[test]
fn a_guest_writes_nothing_to_disk_and_a_password_is_kept_only_as_its_hash() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::demo(&quick(&[&format!("store.url=sqlite:{}/game.db", folder.path().display())]));
    let on_disk = || ["game.db", "game.db-wal"].map(|name| fs::read(folder.path().join(name)).unwrap()).concat();
    let before = on_disk();
    (0..20).for_each(|number| server.join(number % 4, &format!("guest {number}")).round_trip());
    server.await_empty();
    assert!(on_disk() == before, "a guest has changed the store");
    join(&server, owner(0, "ann"));
    let text = String::from_utf8_lossy_owned(on_disk());
    assert!(text.contains("$argon2id$v=19$m=19456,t=2,p=1$") && !text.contains(PASSWORD));
}

#[test]
fn no_secret_reaches_the_log_at_any_level() {
    let (good, expired) = (token_for("cat"), sign(&serde_json::json!({ "sub": "cat", "exp": 1 })));
    let mut shard = serve(DEMO, &format!("--log-level trace --set tokens.secret={SECRET}"));
    // Its header is {"alg":"hunter2"}, which the JSON parser would quote.
    knock(&shard, token("eyJhbGciOiJodW50ZXIyIn0.e30.AAAA")).farewell();
    shard.await_log("refused a token");
    let mut ann = join(&shard, owner(0, "ann"));
    ann.send(owner(0, "ann"));
    ann.farewell();
    join(&shard, token(&good));
    for refused in [password(0, "ann", "hunter2"), owner(0, ""), owner(99, "bob"), token(PASSWORD), token(&expired)] {
        knock(&shard, refused).farewell();
    }
    knock(&shard, (owner(0, "ann"), Rest(b"hunter2"))).farewell();
    shard.stop();
    let output = shard.log() + &shard.stdout();
    assert_mentions(&output, &["wrong_password", "bad_token", "bad_message"]);
    let parts = [&good, &expired].into_iter().flat_map(|token| token.split('.'));
    for secret in parts.chain([PASSWORD, "hunter2", SECRET, "$argon2"]) {
        assert!(!output.contains(secret), "`{secret}` is in: {output}");
    }
}

#[test]
fn an_error_about_the_secret_does_not_quote_it() {
    for value in ["'hunter2'", "hunter2", "['hunter2']", "'hunter2", "22222222", "{ a = 'hunter2' }"] {
        let started = mapbound::Config::parse(&format!("tokens.secret = {value}"))
            .map_err(mapbound::Error::from)
            .and_then(|config| crate::demo::try_demo(&config, 0));
        let error = format!("{:?}", started.err().unwrap());
        assert!(error.contains("tokens.secret") && !error.contains("hunter2") && !error.contains("2222"), "{error}");
    }
}
