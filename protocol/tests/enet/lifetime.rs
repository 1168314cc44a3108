//! Pings, timeouts and the ways of closing.

use crate::ledger::Ledger;
use crate::net::{BAD, CLIENT, DEAD, Net, SERVER, Side, millis};
use mapbound_protocol::enet::{End, Mode, SendError, Settings, State};
use std::assert_matches;

/// How the end closes, and after how many seconds.
fn ending(net: &mut Net, side: Side) -> (State, u64) {
    let took = net.run_until(|net| matches!(net.state(side), State::Closed(_)));
    assert_eq!((net.peer(side).memory(), net.peer(side).deadline()), ([0, 0], None));
    (net.state(side), took.as_secs_f32().round() as u64)
}

#[test]
fn pings_keep_an_idle_connection_open_for_a_few_bytes_a_second() {
    let mut net = Net::plain();
    net.run(100_000);
    for side in [CLIENT, SERVER] {
        assert_eq!(net.state(side), State::Connected);
        assert!((800..2200).contains(&net.bytes_to[&side]), "{:?}", net.bytes_to);
    }
}

#[test]
fn silence_ends_a_connection_after_the_timeout_with_resends_that_back_off() {
    for side in [CLIENT, SERVER] {
        let mut net = Net::plain();
        net.link = DEAD;
        net.send(side, 0, Mode::Reliable, &[0; 1000]);
        assert_eq!(ending(&mut net, side), (State::Closed(End::TimedOut), 15));
        assert!((6..14).contains(&(net.bytes_to[&side.other()] / 1000)), "{:?}", net.bytes_to);
    }
}

#[test]
fn a_connect_that_is_never_answered_times_out_or_can_be_given_up() {
    let mut net = Net::new(Settings::default(), 1);
    net.link = DEAD;
    (0..2).for_each(|_| net.dial(Settings::default()));
    net.flush(CLIENT, |burst| assert_eq!(burst.send(0, Mode::Reliable, b""), Err(SendError::NotConnected)));
    net.disconnect(Side::Client(1), 5);
    assert_eq!(ending(&mut net, Side::Client(1)), (State::Closed(End::Disconnected(5)), 0));
    assert_eq!(ending(&mut net, CLIENT), (State::Closed(End::TimedOut), 15));
}

#[test]
fn an_end_that_talks_but_never_acknowledges_is_given_twice_the_timeout() {
    let mut net = Net::plain();
    net.end(CLIENT).1.full = true;
    (0..2).for_each(|_| net.send(SERVER, 0, Mode::Reliable, b"unread"));
    assert_matches!(ending(&mut net, SERVER), (State::Closed(End::TimedOut), 30..=32));
}

#[test]
fn a_disconnect_waits_for_every_reliable_packet_and_both_ends_get_its_number() {
    for side in [CLIENT, SERVER] {
        let (mut net, mut ledger) = (Net::plain(), Ledger::new(side));
        net.link = BAD;
        ledger.send(&mut net, [(0, Mode::Reliable, 200_000), (5, Mode::Reliable, 9)]);
        net.disconnect(side, 42);
        for end in [side.other(), side] {
            assert_eq!(ending(&mut net, end).0, State::Closed(End::Disconnected(42)));
        }
        ledger.settle(&mut net);
    }
}

#[test]
fn a_disconnect_whose_acknowledgement_is_lost_is_still_clean() {
    let mut net = Net::plain();
    net.disconnect(CLIENT, 42);
    net.link = DEAD;
    assert_eq!(ending(&mut net, SERVER), (State::Closed(End::Disconnected(42)), 0));
    assert_eq!(ending(&mut net, CLIENT), (State::Closed(End::Disconnected(42)), 15));
}

#[test]
fn a_disconnect_that_waits_long_for_bandwidth_does_not_spin() {
    let slow = Settings { outgoing_bytes_per_sec: 300, ..Settings::default() };
    let (mut net, mut ledger) = (Net::pair(slow, Settings::default()), Ledger::new(SERVER));
    ledger.send(&mut net, [(0, Mode::Reliable, 4000)]);
    net.disconnect(SERVER, 1);
    assert_eq!(ending(&mut net, SERVER).0, State::Closed(End::Disconnected(1)));
    ledger.settle(&mut net);
}

#[test]
fn an_abort_or_a_removal_tells_the_other_end_at_once() {
    let mut net = Net::plain();
    net.peer(CLIENT).abort(9);
    net.flush(CLIENT, |_| {});
    assert_eq!(ending(&mut net, SERVER), (State::Closed(End::Disconnected(9)), 0));

    let mut net = Net::plain();
    let key = net.key(0);
    net.host.remove(net.now, key);
    assert_eq!((net.host.contains(key), ending(&mut net, CLIENT)), (false, (State::Closed(End::Disconnected(0)), 0)));
    net.run(30_000);
    assert_eq!(net.host.deadline(), None);
}

#[test]
fn the_round_trip_follows_the_link() {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(SERVER));
    for delay_millis in [10, 120, 40] {
        net.link.delay_millis = delay_millis;
        (0..60).for_each(|_| _ = ledger.probe(&mut net, [(0, Mode::Reliable, 4)], 300));
        assert!(net.peer(SERVER).round_trip().abs_diff(millis(2 * delay_millis)) < millis(2));
    }
}
