//! Each limit and each malformed packet is refused with its cause, and costs nothing that was stored.

use crate::depot::{join, sim_with};
use crate::wire::*;
use mapbound::Rng;

#[test]
fn a_tuple_past_a_limit_is_refused_for_clients_and_hooks_alike() {
    for (setting, failure) in [
        ("linda.tuple_bytes_max=3", "Tuple(TooLarge)"),
        ("linda.tuples_per_key_max=2", "Tuple(KeyFull)"),
        ("linda.total_bytes_max=1030", "Tuple(SpaceFull)"),
    ] {
        let (mut sim, [ann]) = sim_with(&[setting]);
        sim.line(ann).store(1, ["one", "two"]);
        sim.line(ann).put(packet('o', 1, 9, "four"));
        sim.line(ann).expect_error(1, 9, setting.split_once('=').unwrap().0);
        let player = join(&mut sim, 0);
        sim.send(player, "out 1 four");
        assert_eq!(sim.recv::<String>(player), failure);
        assert_eq!((sim.stats().failed_requests, sim.stats().tuple_bytes), (2, 768 + 2 * (128 + 3)));
        assert_eq!(sim.line(ann).take_all(1), ["one", "two"]);
        sim.line(ann).store(1, ["fit"]);
    }
}

#[test]
fn a_refused_replace_keeps_the_old_value() {
    let (mut sim, [ann]) = sim_with(&["linda.total_bytes_max=899"]);
    sim.line(ann).store(1, ["old"]);
    sim.line(ann).put(timed('P', 1, 9, 1000, "four"));
    sim.line(ann).expect_error(1, 9, "linda.total_bytes_max");
    assert_eq!(sim.line(ann).take_all(1), ["old"]);
}

#[test]
fn a_full_space_still_hands_a_tuple_to_a_waiting_taker() {
    let (mut sim, [ann]) = sim_with(&["linda.total_bytes_max=1"]);
    sim.line(ann).put(packet('i', 1, 1, ""));
    sim.line(ann).put(packet('o', 1, 2, "through"));
    sim.line(ann).expect(packet('a', 1, 1, "through"));
}

#[test]
fn a_waiter_past_a_limit_is_refused_and_the_others_stay() {
    for (setting, others_may_wait) in [("linda.waiters_per_client_max=2", true), ("linda.waiters_max=2", false)] {
        let (mut sim, [ann, bob]) = sim_with(&[setting]);
        sim.line(bob).store(2, ["stored"]);
        [1, 2].into_iter().for_each(|seq| sim.line(ann).put(packet('i', 1, seq, "")));
        for mode in ['i', 'r', 'w', 'T'] {
            sim.line(ann).put(packet(mode, 1, 3, ""));
            sim.line(ann).expect_error(1, 3, setting.split_once('=').unwrap().0);
        }
        assert_eq!(sim.line(ann).take_all(2), ["stored"], "a request that need not wait is no waiter");
        let player = join(&mut sim, 0);
        sim.send(player, "take 3 1");
        assert_eq!(sim.recv::<String>(player), if others_may_wait { "TimedOut" } else { "TooManyWaiters" });
        sim.line(bob).store(1, ["a", "b", "c"]);
        sim.line(ann).expect(packet('a', 1, 1, "a"));
        sim.line(ann).expect(packet('a', 1, 2, "b"));
        assert_eq!(sim.line(ann).take_all(1), ["c"]);
    }
}

#[test]
fn a_waiter_that_has_ended_no_longer_counts() {
    let (mut sim, [ann]) = sim_with(&["linda.waiters_per_client_max=1"]);
    let mut ann = sim.line(ann);
    for (seq, ending, answer) in [(1, packet('o', 1, 0, ""), 'a'), (2, packet('C', 1, 2, ""), 'N')] {
        ann.put(packet('i', 1, seq, ""));
        ann.put(ending);
        ann.expect(packet(answer, 1, seq, ""));
        ann.put(timed('I', 1, seq, 5, ""));
        ann.expect(packet('N', 1, seq, ""));
    }
}

#[test]
fn a_malformed_packet_gets_an_error_that_names_its_fault() {
    let (mut sim, [ann]) = sim_with(&[]);
    let mut ann = sim.line(ann);
    ann.store(1, ["safe"]);
    for (body, cause) in [
        (&b"o\0\x01\0\0\0\x02\0\0\0\x02\0x"[..], "length of 2, but 1 bytes"),
        (b"o\0\x01\0\0\0\x02\0\0\0\0\0x", "length of 0, but 1 bytes"),
        (b"o\0\x01\0\0\0\x02\xFF\xFF\xFF\xFF\0", "length of 4294967295"),
        (b"i\0\x01\0\0\0\x02\0\0\0\0\x01", "last byte is 1"),
        (b"\xFF\0\x01\0\0\0\x02\0\0\0\0\0", "no mode '\\xff'"),
        (&packet('i', 1, 2, "x").body(), "takes no data"),
        (&packet('I', 1, 2, "12345").body(), "4-byte timeout"),
        (&packet('P', 1, 2, "123").body(), "4-byte lifetime"),
        (&packet('a', 1, 2, "x").body(), "only the server"),
        (&packet('e', 1, 2, "x").body(), "only the server"),
        (&packet('N', 1, 2, "").body(), "only the server"),
    ] {
        ann.put_body(body);
        ann.expect_error(1, 2, cause);
    }
    for length in 1..12 {
        ann.put_body(&packet('i', 1, 2, "").body()[..length]);
        ann.expect_error(0, 0, "shorter than its 12-byte header");
    }
    assert_eq!(ann.take_all(1), ["safe"]);
}

#[test]
fn a_bad_frame_closes_the_connection_after_the_packets_before_it() {
    for header in [21u32, 1 << 31] {
        let (mut sim, [ann, bob]) = sim_with(&["linda.frame_bytes_max=20"]);
        let before = [packet('o', 1, 1, "12345678").frame(), packet('r', 1, 2, "").frame()].concat();
        sim.send_bytes(ann, &[&before[..], &header.to_be_bytes()].concat());
        sim.line(ann).expect(packet('a', 1, 2, "12345678"));
        sim.line(ann).expect_last_words("too long or malformed");
        assert_eq!(sim.line(bob).take_all(1), ["12345678"]);
    }
}

#[test]
fn a_client_past_the_connection_limit_is_told_so_in_a_packet() {
    let (mut sim, [ann, bob]) = sim_with(&["limits.connections_max=1"]);
    sim.line(bob).expect_last_words("full");
    sim.line(ann).sync();
}

#[test]
fn random_packets_get_only_well_formed_answers() {
    let (mut sim, [ann]) = sim_with(&["linda.waiters_per_client_max=20", "linda.tuples_per_key_max=5"]);
    let mut rng = Rng::with_seed(1);
    for _ in 0..20_000 {
        let (mode, id) = (rng.choice("oOPiIrRwWTCSkaNe?".as_bytes()).unwrap(), rng.u16(0..3).wrapping_sub(1));
        let mut body = packet((*mode).into(), id, rng.u32(0..4), vec![0; rng.usize(0..3) * rng.usize(0..5)]).body();
        let at = rng.usize(..4 * body.len());
        body.get_mut(at).into_iter().for_each(|byte| *byte = rng.u8(..));
        sim.line(ann).put_body(&body);
        sim.step();
    }
    sim.line(ann).put_body(&vec![0; (1 << 20) + 1]);
    let modes: std::collections::BTreeSet<_> = sim.line(ann).rest().iter().map(|answer| answer.mode).collect();
    assert_eq!((modes, sim.stats().tuple_waiters), (['N', 'a', 'e'].into(), 0));
}
