//! The client whose calls wait.

use crate::*;
use mapbound::client::linda::Put;
use std::thread;

#[test]
fn an_out_returns_only_once_it_is_stored_or_refused() {
    let space = Space::start(&["linda.tuples_per_key_max=1"]);
    let mut client = space.blocking();
    client.out(1, b"first").unwrap();
    assert_eq!(space.server.stats().tuples, 1);
    assert_fails(client.out(1, b"second"), &["refused", "tuples_per_key_max"]);
    client.out(2, b"").unwrap();
    assert_eq!(
        [client.read(1, None), client.take(1, None), client.take(1, NOW)],
        [tuple("first"), tuple("first"), Ok(None)]
    );
}

#[test]
fn a_tuple_can_replace_others_and_expire() {
    let space = Space::start(&[]);
    let mut client = space.blocking();
    (0..3).for_each(|_| client.out(1, b"old").unwrap());
    client.out_with(1, b"new", Put { replace: true, lifetime: Some(Duration::from_secs(60 * 86_400)) }).unwrap();
    client.out_with(2, b"brief", Put { replace: false, lifetime: Some(Duration::from_millis(1)) }).unwrap();
    wait_for("the expiry", || client.read(2, NOW).unwrap().is_none().then_some(()));
    assert_eq!([client.take(1, NOW), client.take(1, NOW)], [tuple("new"), Ok(None)]);
}

#[test]
fn a_tuple_that_would_close_the_connection_is_not_sent() {
    let space = Space::start(&[]);
    let (mut client, bytes) = (space.blocking(), vec![7; 1 << 20]);
    for (put, bytes_max) in [(Put::default(), 1_048_564), (Put { replace: true, lifetime: None }, 1_048_560)] {
        assert_eq!(
            client.out_with(1, &bytes[..=bytes_max], put),
            Err(Error::TooLong { bytes: bytes_max + 1, bytes_max })
        );
        client.out_with(1, &bytes[..bytes_max], put).unwrap();
        assert!(client.take(1, NOW) == tuple(&bytes[..bytes_max]));
    }
}

#[test]
fn a_wait_without_a_limit_ends_with_a_tuple_or_with_the_server() {
    let space = Space::start(&[]);
    let mut client = space.blocking();
    let waits = thread::spawn(move || [client.read_next(1, None), client.take(2, Some(Duration::MAX))]);
    space.await_waiters(1);
    space.blocking().out(1, b"next").unwrap();
    space.await_waiters(1);
    drop(space);
    let [first, second] = waits.join().unwrap();
    assert_eq!(first, tuple("next"));
    assert_fails(second, &["has ended"]);
}

#[test]
fn waits_that_keep_timing_out_lose_no_tuple() {
    let space = Space::start(&[]);
    let (mut writer, mut taker) = (space.blocking(), space.blocking());
    let (sender, misses) = std::sync::mpsc::sync_channel(0);
    let writer = thread::spawn(move || (0..=255).zip(misses).for_each(|(byte, ())| writer.out(1, &[byte]).unwrap()));
    for byte in 0..=255 {
        let taken = wait_for("a tuple", || {
            let taken = taker.take(1, Some(Duration::from_millis(1))).unwrap();
            taken.is_none().then(|| sender.try_send(()));
            taken
        });
        assert_eq!(taken, [byte]);
    }
    writer.join().unwrap();
}
