//! Takes each 16-bit counter past its limit.

use crate::ledger::Ledger;
use crate::net::{BAD, CLIENT, GOOD, Link, Net, SERVER, millis};
use crate::raw::{self, Raw};
use mapbound_protocol::enet::{Mode, Settings, State};
use std::iter::repeat_n;

/// Sends `rounds` of these packets over a bad link, and then requires that one more round all arrives.
fn carry(round: &[(u8, Mode, usize)], rounds: usize) -> Ledger {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(SERVER));
    // It reorders too little to close the packet throttle, which would stop the counters.
    net.link = Link { jitter_millis: 12, ..BAD };
    for _ in 0..rounds {
        ledger.probe(&mut net, round.iter().copied(), 5);
        net.run_until(|net| net.peer(SERVER).has_room());
    }
    ledger.settle(&mut net);
    net.link = GOOD;
    net.run(1000);
    assert_eq!(ledger.probe(&mut net, round.iter().copied(), 1000), round.len());
    ledger
}

fn count(ledger: &Ledger, mode: Mode) -> usize {
    ledger.arrivals().filter(|it| it.0 == mode).count()
}

#[test]
fn f15_reliable_numbers_wrap_with_fragments_and_unreliable_packets_among_them() {
    let others = [(0, Mode::Unreliable, 4), (0, Mode::Reliable, 3000), (0, Mode::Unreliable, 3000)];
    let ledger = carry(&Vec::from_iter(repeat_n((0, Mode::Reliable, 4), 97).chain(others)), 1400);
    assert_eq!(count(&ledger, Mode::Reliable), 98 * 1401);
    assert!(count(&ledger, Mode::Unreliable) > 100);
}

#[test]
fn f15_a_packets_fragments_straddle_the_wrap_behind_a_queue_that_is_longer_than_the_counter() {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(CLIENT));
    net.link = BAD;
    let small = |count| repeat_n((0, Mode::Reliable, 4), count);
    ledger
        .send(&mut net, small(65_530).chain([(0, Mode::Reliable, 20_000), (0, Mode::Unreliable, 4)]).chain(small(99)));
    ledger.settle(&mut net);
}

#[test]
fn f15_unreliable_numbers_start_again_when_they_run_out() {
    assert!(count(&carry(&[(1, Mode::Unreliable, 4); 500], 280), Mode::Unreliable) > 30_000);
}

#[test]
fn f15_unsequenced_numbers_wrap() {
    assert!(count(&carry(&[(1, Mode::Unsequenced, 4); 100], 1400), Mode::Unsequenced) > 100_000);
}

#[test]
fn f15_unsequenced_packets_arrive_after_a_pause_of_half_the_counter() {
    let (mut net, mut ledger) = (Net::plain(), Ledger::new(CLIENT));
    net.end(SERVER).1.full = true;
    assert_eq!(ledger.probe(&mut net, repeat_n((1, Mode::Unsequenced, 4), 40_000), 100), 1);
    net.resume(SERVER, false);
    assert_eq!(ledger.probe(&mut net, [(1, Mode::Unsequenced, 4)], 100), 1);
}

#[test]
fn f15_control_numbers_wrap_in_two_days_of_pings() {
    let mut net = Net::plain();
    net.run(48 * 3_600_000);
    assert!(net.bytes_to.values().sum::<usize>() > 2 * 65_536 * 20, "a ping and its acknowledgement take 20 bytes");
    for side in [CLIENT, SERVER] {
        assert_eq!((net.state(side), net.peer(side).counters().resent), (State::Connected, 0));
    }
}

#[test]
fn f15_a_bandwidth_limit_is_lifted_a_whole_counter_later_but_not_by_a_command_that_it_overtook() {
    let mut raw = Raw::new(Settings::default());
    let is_limited = |raw: &mut Raw| {
        raw.door.now += millis(10);
        raw.send(Mode::Unreliable, 1000);
        !raw.peer().has_room()
    };
    raw.give(&[raw::bandwidth(900, 1000), raw::bandwidth(2, 0)].concat()).unwrap();
    assert!(is_limited(&mut raw));
    (901..65_536 + 890).for_each(|seq| raw.give(&raw::ping(seq as u16)).unwrap());
    raw.give(&raw::bandwidth(890, 0)).unwrap();
    assert!(!is_limited(&mut raw));
}

#[test]
fn f15_round_trips_are_measured_across_the_wrap_of_the_sent_time_and_of_32_bits_of_milliseconds() {
    for limit in [1 << 16, 1 << 32] {
        let (mut net, mut ledger) = (Net::new(Settings::default(), 1), Ledger::new(CLIENT));
        net.now = millis(limit - 500);
        net.dial(Settings::default());
        net.run(100);
        for _ in 0..200 {
            ledger.probe(&mut net, [(0, Mode::Reliable, 4)], 7);
            assert!([500, 20].map(millis).iter().any(|it| it.abs_diff(net.peer(CLIENT).round_trip()) < millis(1)));
        }
        ledger.settle(&mut net);
        assert!(net.peer(CLIENT).round_trip() < millis(21) && net.peer(CLIENT).counters().resent == 0);
    }
}
