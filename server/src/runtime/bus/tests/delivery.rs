//! What arrives, in what order, and what is counted as dropped.

use super::super::order::{STAMP_BYTES, Sorter, Stamped, Stamper};
use super::super::queues::{BYTES_MAX, Queues};
use super::support::{Nats, Peer, WORLD, config};
use crate::hub::cluster::Heard;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[test]
fn a_message_that_was_overtaken_is_left_out() {
    let (mut stamper, mut sorter) = (Stamper::new(1), Sorter::default());
    let [a, b, c] = [b"a", b"b", b"c"].map(|text| Stamped::read(&stamper.stamp(text.into())).unwrap());
    let other = Stamped::read(&Stamper::new(2).stamp(b"other".into())).unwrap();
    assert_eq!(sorter.sort(vec![c, b]), [b"b", b"c"]);
    assert_eq!(sorter.sort(vec![a, other]), [b"other"]);
}

#[test]
fn both_queues_are_bounded_and_wake_the_reactor_once() {
    let wakes = Arc::new(AtomicUsize::new(0));
    let counted = wakes.clone();
    let queues = Queues::new(move || _ = counted.fetch_add(1, Ordering::Relaxed));
    queues.set_connected(true);
    for _ in 0..10 {
        queues.send(None, vec![0; BYTES_MAX / 4]);
        queues.deliver(vec![vec![0; BYTES_MAX / 2]]);
    }
    let (heard, drops) = queues.take_heard().unwrap();
    assert_eq!((heard.len(), drops.values().sum(), wakes.load(Ordering::Relaxed)), (2, 7 + 9, 1));
    assert!(queues.take_heard().is_none());
    queues.set_connected(false);
    assert_eq!((queues.take_heard().unwrap().1.values().sum(), wakes.load(Ordering::Relaxed)), (3, 2));
}

#[test]
#[ignore = "needs NATS"]
fn each_senders_messages_come_in_order_and_only_to_whom_they_are_for() {
    let nats = Nats::start("");
    let [mut a, mut b, mut c] = [1, 2, 3].map(|lease| nats.join(lease));
    let mut stranger = Peer::connect(&nats.config("nats://", ""), 7, 2);
    let mut random = fastrand::Rng::with_seed(1);
    let sent: Vec<_> = (0..20_000).map(|n: u32| ([None, Some(2), Some(3)][random.usize(..3)], n)).collect();
    sent.iter().for_each(|&(to, n)| a.bus.send(to, n.to_be_bytes().into()));
    for (lease, peer) in [(2, &mut b), (3, &mut c)] {
        for (_, n) in sent.iter().filter(|(to, _)| to.is_none_or(|to| to == lease)) {
            assert_eq!(peer.message(), n.to_be_bytes());
        }
    }
    b.bus.send(None, Vec::new());
    assert_eq!((a.message(), c.message()), (vec![], vec![]));
    stranger.bus.send(Some(2), b"first".into());
    assert_eq!(stranger.message(), b"first");
}

#[test]
#[ignore = "needs NATS"]
fn it_outlasts_the_server_and_saves_nothing_up() {
    let nats = Nats::start("");
    nats.control("stop");
    let mut peers = [1, 2].map(|lease| Peer::start(&nats.config("nats://", ""), WORLD, lease));
    for end in ["crash", "stop"] {
        peers[0].bus.send(None, b"stale".into());
        assert_eq!(peers[0].dropped(), 1);
        nats.control("start");
        peers.iter_mut().for_each(|peer| peer.expect_connected(true));
        peers[0].bus.send(None, b"fresh".into());
        assert_eq!(peers[1].message(), b"fresh");
        nats.control(end);
        peers.iter_mut().for_each(|peer| peer.expect_connected(false));
    }
}

#[test]
#[ignore = "needs NATS"]
fn a_silent_server_is_left_for_the_next_and_holds_up_no_drop() {
    let (first, second) = (Nats::start(""), Nats::start(""));
    let both = config(&format!("nats = {:?}", [first.url("nats://"), second.url("nats://")]));
    let (mut moving, mut waiting, mut leaving) = (Peer::connect(&both, WORLD, 1), second.join(2), first.join(3));
    first.signal("STOP");
    (0..40).for_each(|_| leaving.bus.send(None, vec![0; 500_000]));
    drop(leaving);
    moving.expect_connected(false);
    moving.expect_connected(true);
    moving.bus.send(Some(2), b"here".into());
    assert_eq!(waiting.message(), b"here");
}

#[test]
#[ignore = "needs NATS"]
fn an_oversize_message_is_counted_and_costs_no_other() {
    let nats = Nats::start("max_payload: 1000");
    let (mut a, mut b) = (nats.join(1), nats.join(2));
    a.bus.send(None, vec![1; 1001 - STAMP_BYTES]);
    a.bus.send(None, vec![2; 1000 - STAMP_BYTES]);
    assert_eq!((a.dropped(), b.message()), (1, vec![2; 1000 - STAMP_BYTES]));
}

#[test]
#[ignore = "needs NATS"]
fn what_a_busy_reactor_has_no_room_for_is_counted() {
    let nats = Nats::start("");
    let (mut a, mut busy, count) = (nats.join(1), nats.join(2), 3 * BYTES_MAX as u64 / 1_000_000);
    for _ in 0..count {
        a.bus.send(Some(2), vec![0; 1_000_000]);
        a.bus.send(Some(1), Vec::new());
        a.message();
    }
    let (mut kept, mut dropped) = (0, 0);
    while kept + dropped < count {
        match busy.next() {
            Heard::Message(_) => kept += 1,
            Heard::Dropped(more) => dropped += more,
            Heard::Connected(_) => panic!("the connection was lost"),
        }
    }
    assert!(kept > 0 && dropped > 0 && kept + dropped == count, "{kept} kept, {dropped} dropped");
}

#[test]
#[ignore = "needs NATS"]
fn last_messages_are_flushed() {
    let nats = Nats::start("");
    let (mut a, mut b) = (nats.join(1), nats.join(2));
    (0..100).for_each(|n| a.bus.send(None, vec![n]));
    drop(a);
    (0..100).for_each(|n| assert_eq!(b.message(), [n]));
}
