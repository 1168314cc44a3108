//! The reliable window, the packet throttle, bandwidth limits and pauses.

use crate::ledger::Ledger;
use crate::net::{BAD, CLIENT, DEAD, Net, SERVER, millis};
use crate::raw::{self, Raw};
use mapbound_protocol::enet::{Mode, Settings, State};
use std::iter::repeat_n;

#[test]
fn no_more_than_the_window_goes_unacknowledged_and_then_there_is_no_room() {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(SERVER));
    net.link = DEAD;
    ledger.send(&mut net, [(0, Mode::Reliable, 100_000)]);
    assert!((65_536..68_000).contains(&net.bytes_to[&CLIENT]) && !net.peer(SERVER).has_room());
}

#[test]
fn the_packet_throttle_closes_when_round_trips_grow_and_opens_again() {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(SERVER));
    let mut arrivals = |delay_millis, rounds| {
        net.link.delay_millis = delay_millis;
        (0..rounds).for_each(|_| _ = ledger.probe(&mut net, [(0, Mode::Reliable, 4)], 20));
        net.run(300);
        (ledger.probe(&mut net, repeat_n((1, Mode::Unreliable, 4), 64), 300), net.host.counters().throttled)
    };
    assert_eq!([arrivals(10, 40), arrivals(100, 40), arrivals(10, 40)], [(64, 0), (2, 62), (64, 62)]);
}

#[test]
fn unreliable_traffic_alone_closes_and_opens_the_throttle_by_its_pings() {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(SERVER));
    let mut throttled = |delay_millis, rounds| {
        let before = net.host.counters().throttled;
        net.link.delay_millis = delay_millis;
        (0..rounds).for_each(|_| _ = ledger.probe(&mut net, repeat_n((1, Mode::Unreliable, 4), 32), 50));
        net.host.counters().throttled > before
    };
    assert_eq!([(10, 40), (100, 50), (10, 100), (10, 40)].map(|it| throttled(it.0, it.1)), [false, true, true, false]);
}

#[test]
fn a_client_can_turn_the_throttle_off_and_is_then_not_probed() {
    for (deceleration, bytes) in [(2, 16), (0, 12)] {
        let mut raw = Raw::new(Settings::default());
        raw.door.now += millis(2000);
        raw.give(&raw::throttle(2, [5000, 2, deceleration])).unwrap();
        raw.door.host.out.clear();
        raw.send(Mode::Unreliable, 0);
        assert_eq!(raw.door.host.out.bytes(), bytes);
    }
}

#[test]
fn either_ends_bandwidth_limit_holds_and_is_used() {
    let free = Settings::default();
    let (sparing, narrow) =
        (Settings { outgoing_bytes_per_sec: 50_000, ..free }, Settings { incoming_bytes_per_sec: 50_000, ..free });
    let cases = [(SERVER, sparing, free), (SERVER, free, narrow), (CLIENT, narrow, free), (CLIENT, free, sparing)];
    for (side, server, client) in cases {
        for mode in [Mode::Reliable, Mode::Unreliable] {
            let (mut net, mut ledger) = (Net::pair(server, client), Ledger::new(side));
            (0..500).for_each(|_| _ = ledger.probe(&mut net, [(0, mode, 1000); 3], 20));
            let bytes = net.bytes_to[&side.other()];
            assert!((490_000..512_000).contains(&bytes), "{side:?} {mode:?}: {bytes}");
        }
    }
}

#[test]
fn a_pause_stops_the_sender_in_bounded_memory_and_loses_no_reliable_packet() {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(CLIENT));
    net.end(SERVER).1.full = true;
    assert_eq!(ledger.probe(&mut net, repeat_n((0, Mode::Reliable, 1000), 2000), 10_000), 1);
    assert!(net.peer(SERVER).is_paused() && net.peer(SERVER).memory()[0] < 80_000 && !net.peer(CLIENT).has_room());
    assert!(net.bytes_to[&SERVER] < 600_000, "resends are slowed: {:?}", net.bytes_to);
    net.resume(SERVER, false);
    let took = net.run_until(|net| net.got(SERVER).len() == 1999);
    assert!(took.as_secs() < 5, "it is no longer slowed: {took:?}");
    ledger.settle(&mut net);
}

#[test]
fn a_slow_reader_of_a_busy_channel_gets_the_others_too_and_is_not_timed_out() {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(CLIENT));
    net.end(SERVER).1.full = true;
    let busy = |count| repeat_n((0, Mode::Reliable, 100), count);
    ledger.send(&mut net, busy(10).chain([(2, Mode::Reliable, 100)]).chain(busy(2000)));
    for _ in 0..400 {
        net.run(100);
        net.resume(SERVER, true);
    }
    assert_eq!(net.state(CLIENT), State::Connected);
    assert!(net.got(SERVER).iter().any(|got| got.0 == 2));
    ledger.audit(&mut net);
}

#[test]
fn a_flood_of_tiny_packets_gets_through_a_bad_link_within_the_default_timeout() {
    for seed in 0..8 {
        let (mut net, mut ledger) = (Net::plain(), Ledger::new(SERVER));
        (net.link, net.rng) = (BAD, fastrand::Rng::with_seed(seed));
        ledger.send(&mut net, (0..20_000).map(|number| (number as u8 % (1 + seed as u8 % 2), Mode::Reliable, 4)));
        ledger.settle(&mut net);
    }
}

#[test]
fn resends_that_a_shrunken_window_held_up_follow_the_next_acknowledgement() {
    let mut raw = Raw::new(Settings::default());
    raw.send(Mode::Reliable, 60_000);
    raw.door.now += millis(100);
    for command in [raw::bandwidth(2, 100_000), raw::ack(0, 1, 0)] {
        raw.give(&command).unwrap();
        assert!((4096..6000).contains(&raw.door.host.out.bytes()));
    }
}

#[test]
fn an_acknowledgement_that_was_held_back_puts_off_no_resend_beyond_two_seconds() {
    let mut raw = Raw::new(Settings::default());
    raw.send(Mode::Reliable, 1);
    raw.door.now += millis(14_000);
    raw.give(&raw::ack(0, 1, 0)).unwrap();
    raw.send(Mode::Reliable, 1);
    assert_eq!(raw.peer().deadline(), Some(raw.door.now + millis(2000)));
}
