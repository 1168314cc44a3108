//! The client that queues and syncs, with answers fetched by ticket.

use crate::*;
use mapbound::client::linda::{CLIENT_NUMBER_ID, Verb};
use std::assert_matches;

#[test]
fn nothing_leaves_before_a_sync_and_an_answer_is_fetched_once() {
    let space = Space::start(&[]);
    let mut client = space.client();
    let out = client.out(1, b"\0\xff").unwrap();
    let take = client.take(1).unwrap();
    client.out(2, b"late").unwrap();
    assert_eq!((space.blocking().read(2, NOW), client.reply(take)), (Ok(None), None));
    assert_eq!(answer(&mut client, take), tuple(b"\0\xff"));
    assert_eq!([client.reply(take), client.reply(out)], [const { Some(Err(Error::UnknownTicket)) }; 2]);
}

#[test]
fn take_removes_read_leaves_and_read_next_ignores_what_is_stored() {
    let space = Space::start(&[]);
    let mut client = space.client();
    client.out(1, b"old").unwrap();
    let (next, read) = (client.read_next(1).unwrap(), client.read(1).unwrap());
    client.out(1, b"new").unwrap();
    let [first, second, third] = [(); 3].map(|()| client.ask(Verb::Take, 1, NOW).unwrap());
    let answers = [third, second, first, read, next].map(|ticket| answer(&mut client, ticket));
    assert_eq!(answers, [Ok(None), tuple("new"), tuple("old"), tuple("old"), tuple("new")]);
}

#[test]
fn connecting_uses_up_no_client_number() {
    let space = Space::start(&[]);
    let (mut earlier, mut later) = (space.blocking(), space.blocking());
    assert_eq!(later.take(CLIENT_NUMBER_ID, None), tuple("1"));
    assert_eq!(earlier.take(CLIENT_NUMBER_ID, None), tuple("2"));
}

#[test]
fn a_cancelled_request_takes_nothing_unless_its_tuple_was_on_its_way() {
    let space = Space::start(&[]);
    let mut client = space.client();
    client.out(1, b"early").unwrap();
    let (served, waiting) = (client.take(1).unwrap(), client.take(1).unwrap());
    [served, waiting, waiting].into_iter().for_each(|ticket| client.cancel(ticket));
    client.out(1, b"late").unwrap();
    settle(&mut client);
    assert_eq!((client.reply(served), client.reply(waiting)), (Some(tuple("early")), Some(Ok(None))));
    assert_eq!(space.blocking().take(1, NOW), tuple("late"));
}

#[test]
fn a_full_queue_refuses_the_new_request_but_still_cancels_and_confirms() {
    let space = Space::start(&[]);
    let mut client = Client::connect(&space.address, Options { queue_bytes_max: 50, ..Options::default() }).unwrap();
    let waiting = client.take(9).unwrap();
    client.out(1, b"a").unwrap();
    client.out(1, b"b").unwrap();
    assert_eq!((client.out(1, b"c"), client.take(1)), (Err(Error::QueueFull(50)), Err(Error::QueueFull(50))));
    client.cancel(waiting);
    settle(&mut client);
    assert_eq!((client.reply(waiting), space.server.stats().tuples), (Some(Ok(None)), 2));
    client.out(1, &[0; 1000]).expect("an empty queue admits any size");
}

#[test]
fn unfetched_answers_count_against_the_limit_of_requests() {
    let space = Space::start(&[]);
    let mut client = Client::connect(&space.address, Options { requests_max: 2, ..Options::default() }).unwrap();
    let unfetched = client.ask(Verb::Read, 1, NOW).unwrap();
    settle(&mut client);
    client.take(1).unwrap();
    assert_eq!(client.take(1), Err(Error::TooManyRequests(2)));
    assert_eq!(client.reply(unfetched), Some(Ok(None)));
    client.take(1).unwrap();
}

#[test]
fn every_refused_out_is_reported_once_with_its_ticket() {
    let space = Space::start(&["linda.tuples_per_key_max=1"]);
    let mut client = space.client();
    let outs: Vec<_> = (0..10_000).map(|_| client.out(1, b"x").unwrap()).collect();
    let mut refused = Vec::new();
    while refused.len() < outs.len() - 1 {
        let error = next_failure(&mut client);
        assert_mentions(&error.to_string(), &["`out` to id 1", "tuples_per_key_max"]);
        let Error::OutsRefused(refusals) = error else { panic!("{error}") };
        refused.extend(refusals.iter().map(|refusal| refusal.ticket));
    }
    assert_eq!(refused, outs[1..]);
    settle(&mut client);
}

#[test]
fn a_refused_request_fails_alone() {
    let space = Space::start(&["linda.waiters_per_client_max=1"]);
    let mut client = space.client();
    let (first, second) = (client.take(1).unwrap(), client.take(1).unwrap());
    assert_fails(answer(&mut client, second), &["refused", "waiters_per_client_max"]);
    client.out(1, b"x").unwrap();
    assert_eq!(answer(&mut client, first), tuple("x"));
}

#[test]
fn a_close_ends_the_waiting_requests_and_keeps_the_answered_ones() {
    let space = Space::start(&[]);
    let mut client = space.client();
    client.out(1, b"kept").unwrap();
    let (answered, waiting) = (client.take(1).unwrap(), client.take(1).unwrap());
    settle(&mut client);
    drop(space);
    let closed = next_failure(&mut client);
    assert_matches!(closed, Error::Closed(_));
    assert_eq!((client.reply(answered), client.reply(waiting)), (Some(tuple("kept")), Some(Err(closed.clone()))));
    assert_eq!((client.sync(), client.out(1, b"")), (Err(closed.clone()), Err(closed)));
}

#[test]
fn large_requests_and_answers_cross_without_a_deadlock() {
    let space = Space::start(&[]);
    let options = Options { queue_bytes_max: 64 << 20, ..Options::default() };
    let mut client = Client::connect(&space.address, options).unwrap();
    let mut round_trip = |byte| client.out(1, &vec![byte; 1_000_000]).and_then(|_| client.take(1)).unwrap();
    let takes: Vec<_> = (0..40).map(|byte| (byte, round_trip(byte))).collect();
    for (byte, take) in takes {
        assert!(answer(&mut client, take) == tuple(vec![byte; 1_000_000]));
    }
}

#[test]
fn f15_sequence_numbers_wrap_past_zero_and_open_requests() {
    const LAST: u32 = i32::MAX as u32;
    let space = Space::start(&[]);
    let mut client = space.client();
    let (old, stale) = (client.take(1).unwrap(), client.ask(Verb::Take, 2, NOW).unwrap());
    assert_eq!(answer(&mut client, stale), Ok(None));
    client.skip_sequence_numbers(LAST - 4);
    let (refused, last) = (client.out(CLIENT_NUMBER_ID, b"").unwrap(), client.take(3).unwrap());
    let heir = client.take(2).unwrap();
    assert_eq!([old, stale, refused, last, heir].map(Ticket::seq), [1, 2, LAST - 1, LAST, 2]);
    client.cancel(stale);
    assert_eq!(client.reply(stale), Some(Err(Error::UnknownTicket)));
    (1..=3).for_each(|id| _ = client.out(id, &[id as u8]).unwrap());
    assert_matches!(next_failure(&mut client), Error::OutsRefused(refusals) if refusals[0].ticket == refused);
    assert_eq!([old, heir, last].map(|ticket| answer(&mut client, ticket)), [tuple([1]), tuple([2]), tuple([3])]);
}

#[test]
fn the_secret_is_checked_on_connecting() {
    let (guarded, open) = (Space::start(&["linda.secret=sesame"]), Space::start(&[]));
    let connect = |space: &Space, secret: Option<&str>| {
        Client::connect(&space.address, Options { secret: secret.map(Into::into), ..Options::default() })
    };
    for secret in [None, Some("wrong")] {
        assert_fails(connect(&guarded, secret), &[&guarded.address, "secret"]);
    }
    for space in [&guarded, &open] {
        settle(&mut connect(space, Some("sesame")).unwrap());
    }
}

#[test]
fn a_host_may_be_a_name_or_an_ipv6_address() {
    let by_name = Space::start(&[]);
    settle(&mut Client::connect(&by_name.address.replace("127.0.0.1", "localhost"), Options::default()).unwrap());
    // A container often has no IPv6 address of its own, but can still reach IPv4 through a mapped one.
    let mapped = by_name.address.replace("127.0.0.1", "[::ffff:127.0.0.1]");
    settle(&mut Client::connect(&mapped, Options::default()).unwrap());
}
