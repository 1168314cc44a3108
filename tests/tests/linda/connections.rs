//! What becomes of a client's waiters and tuples when it leaves, stops reading or dies, or the shard stops.

use crate::depot::sim_with;
use crate::support::Peer;
use crate::wire::*;
use mapbound::Reason;
use mapbound::testing::{Client, Sim};
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(1);

/// Has `ann` stop reading and ask for 40 tuples of 10,000 bytes, and `bob` write them. The test kit's kernel takes
/// 64 KiB, which is six answers and part of the seventh.
fn bury(sim: &mut Sim, ann: Client, bob: Client) {
    sim.set_reading(ann, false);
    (0..40).for_each(|seq| sim.line(ann).put(packet('i', 1, seq, "")));
    sim.run_for(MOMENT);
    sim.line(bob).store(1, (0..40).map(|number| numbered(number, 10_000)));
}

/// Checks that `ann` got the whole answers that the kernel took, and that all the rest are back in order.
#[track_caller]
fn assert_only_the_unsent_went_back(sim: &mut Sim, ann: Client, bob: Client) {
    assert!(sim.line(ann).rest().iter().map(Packet::number).eq(0..6));
    assert!(sim.line(bob).take_all(1).iter().map(|text| text.parse::<u32>().unwrap()).eq(6..40));
    let stats = sim.stats();
    assert_eq!((stats.connections, stats.tuple_waiters, stats.backlog_bytes, stats.inbox_bytes), (1, 0, 0, 0));
}

#[test]
fn a_clients_waiters_go_when_it_does() {
    let server = server(&[]);
    for leave in [Peer::abort, |mut peer: Peer| peer.finish()] {
        let (mut ann, mut bob) = (dial(&server), dial(&server));
        "irwT".chars().for_each(|mode| ann.put(packet(mode, 1, 1, "")));
        ann.put(timed('I', 1, 2, 60_000, ""));
        server.await_stats("five waiters", |stats| stats.tuple_waiters == 5);
        leave(ann);
        server.await_stats("no waiters", |stats| stats.tuple_waiters == 0);
        bob.store(1, ["kept"]);
        assert_eq!(bob.take_all(1), ["kept"]);
    }
    server.await_empty();
}

#[test]
fn a_client_that_half_closes_gets_every_answer_that_need_not_wait() {
    let server = server(&[]);
    let mut ann = Peer::narrow(server.0.addresses_of("linda")[0]);
    ann.store(1, (0..100).map(|number| numbered(number, 30_000)));
    let mut requests: Vec<_> = (0..=100).flat_map(|seq| packet('i', 1, seq, "").frame()).collect();
    requests.extend([packet('o', 2, 0, "last").frame(), packet('o', 2, 0, "cut").frame()[..17].into()].concat());
    ann.write(&requests);
    ann.finish();
    assert!(ann.rest().iter().map(Packet::number).eq(0..100));
    assert_eq!(dial(&server).take_all(2), ["last"]);
    server.await_empty();
}

#[test]
fn a_client_whose_input_has_ended_is_not_cut_off_while_it_keeps_reading() {
    let (mut sim, [ann]) = sim_with(&["net.close_timeout=2s"]);
    sim.line(ann).store(1, [numbered(0, 1_000_000)]);
    sim.set_reading(ann, false);
    sim.send_bytes(ann, &[packet('i', 1, 1, "").frame(), vec![0xFF; 4]].concat());
    for _ in 0..16 {
        sim.run_for(Duration::from_secs(1));
        [true, false].into_iter().for_each(|reading| sim.set_reading(ann, reading));
    }
    sim.line(ann).expect(packet('a', 1, 1, numbered(0, 1_000_000)));
    sim.line(ann).expect_last_words("malformed");
}

#[test]
fn a_client_that_stops_reading_is_not_read_from_and_loses_nothing() {
    let (mut sim, [ann, bob]) = sim_with(&[]);
    sim.line(bob).store(1, (0..500).map(|number| numbered(number, 10_000)));
    sim.set_reading(ann, false);
    (0..500).for_each(|seq| sim.line(ann).put(packet('i', 1, seq, "")));
    sim.run_for(Duration::from_secs(3600));
    assert!(sim.stats().tuples > 480 && sim.stats().backlog_bytes < 200_000, "{:?}", sim.stats());
    sim.line(bob).sync();
    sim.set_reading(ann, true);
    (0..500).for_each(|seq| sim.line(ann).expect(packet('a', 1, seq, numbered(seq, 10_000))));
    sim.disconnect(ann);
    sim.run_for(MOMENT);
    assert_eq!((sim.stats().tuples, sim.stats().connections), (0, 1));
}

#[test]
fn tuples_that_the_kernel_had_not_taken_go_back_when_the_connection_dies() {
    let (mut sim, [ann, bob]) = sim_with(&[]);
    bury(&mut sim, ann, bob);
    sim.disconnect(ann);
    assert_only_the_unsent_went_back(&mut sim, ann, bob);
}

#[test]
fn a_client_too_far_behind_is_closed_and_its_tuples_go_back() {
    for (setting, reason) in [
        ("linda.backlog_bytes_max=100000", Reason::SlowReader),
        ("limits.backlog_total_bytes_max=100000", Reason::OutOfMemory),
    ] {
        let (mut sim, [ann, bob]) = sim_with(&[setting]);
        bury(&mut sim, ann, bob);
        assert_only_the_unsent_went_back(&mut sim, ann, bob);
        assert_eq!(sim.stats().closed, [(reason.label(), 1)].into());
        assert_eq!(sim.close_reason(ann), Some(reason));
    }
}

#[test]
fn a_tuple_whose_answer_cannot_be_written_goes_to_the_next_taker_and_a_read_one_is_not_doubled() {
    let (mut sim, [ann, bob]) = sim_with(&[]);
    sim.line(bob).store(1, ["first", "second"]);
    ['r', 'i', 'r'].into_iter().for_each(|mode| sim.line(ann).put(packet(mode, 1, 0, "")));
    sim.line(ann).put(packet('o', 1, 0, "third"));
    sim.disconnect(ann);
    assert_eq!(sim.line(ann).rest(), []);
    assert_eq!(sim.line(bob).take_all(1), ["first", "second", "third"]);
}

#[test]
fn tuples_that_go_back_answer_those_who_wait_but_are_no_news_to_a_watcher() {
    let (mut sim, [ann, bob]) = sim_with(&["linda.tuples_per_key_max=2"]);
    bury(&mut sim, ann, bob);
    (0..).zip("Twri".chars()).for_each(|(seq, mode)| sim.line(bob).put(packet(mode, 1, seq, "")));
    sim.line(bob).sync();
    sim.disconnect(ann);
    [2, 3].into_iter().for_each(|seq| sim.line(bob).expect(packet('a', 1, seq, numbered(6, 10_000))));
    assert_eq!(sim.line(bob).take_all(1).len(), 33, "no limit keeps a tuple from going back");
}

#[test]
fn on_a_real_socket_a_reset_loses_only_what_the_kernels_held() {
    let server = server(&[]);
    let (mut ann, mut bob) = (Peer::narrow(server.0.addresses_of("linda")[0]), dial(&server));
    (0..400).for_each(|seq| ann.put(packet('i', 1, seq, "")));
    ann.sync();
    bob.store(1, (0..400).map(|number| numbered(number, 50_000)));
    ann.abort();
    // Besides `ann`'s answers, only two `N` of 16 bytes have been written.
    let written = server.await_stats("the reset", |stats| stats.connections == 1).bytes_out as u32 - 32;
    let back: Vec<u32> = bob.take_all(1).iter().map(|text| text.parse().unwrap()).collect();
    assert!(!back.is_empty() && back.iter().copied().eq(written / 50_016..400), "{back:?} after {written} bytes");
}

#[test]
fn a_stopping_shard_writes_what_it_owes_and_then_says_why_it_closes() {
    let server = server(&[]);
    let (mut ann, mut bob) = (Peer::narrow(server.0.addresses_of("linda")[0]), dial(&server));
    (0..=40).for_each(|seq| ann.put(packet('i', 1, seq, "")));
    ann.sync();
    bob.store(1, (0..40).map(|number| numbered(number, 50_000)));
    let stopping = std::thread::spawn(move || server.0.stop());
    bob.expect_last_words("shutting down");
    (0..40).for_each(|seq| ann.expect(packet('a', 1, seq, numbered(seq, 50_000))));
    ann.expect_last_words("shutting down");
    stopping.join().unwrap().unwrap();
}

#[test]
fn a_client_that_does_not_read_holds_up_a_stop_only_for_the_close_timeout() {
    let (mut sim, [ann, bob]) = sim_with(&["net.close_timeout=2s"]);
    bury(&mut sim, ann, bob);
    let start = sim.now();
    sim.stop().unwrap();
    assert_eq!((sim.now() - start, sim.stats().connections), (Duration::from_secs(2), 0));
}
