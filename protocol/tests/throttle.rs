//! The queue and its scheduling, on virtual time.

use mapbound_protocol::throttle::{Bucket, Counters, LaneRule, Overflow, Policy, Queue};
use mapbound_protocol::{Delivery, Kind, Lane};
use std::collections::BTreeMap;
use std::time::Duration;

const FLUSH: Duration = Duration::from_millis(100);

/// A frame here is its size, its lane and its number, padded to that size.
struct Session {
    queue: Queue,
    policy: Policy,
    counters: Counters,
    now: Duration,
    offered: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Sent {
    lane: u8,
    number: u32,
    bytes: usize,
}

impl Session {
    fn new(rules: &[(u8, u8)]) -> Self {
        let rule =
            |index: usize| rules.get(index).map(|&(priority, share_percent)| LaneRule { priority, share_percent });
        let lanes = std::array::from_fn(|index| rule(index).unwrap_or_default());
        let policy = Policy { lanes, bytes_max: 1 << 24, droppable_bytes_max: 4000, droppable_age_max: 10 * FLUSH };
        Self { queue: Queue::default(), policy, counters: Counters::default(), now: Duration::ZERO, offered: 0 }
    }

    fn offer(&mut self, delivery: Delivery, bytes: u16) -> Result<u32, Overflow> {
        self.offered += 1;
        let mut frame = [&bytes.to_be_bytes()[..], &[delivery.lane.0], &self.offered.to_be_bytes()].concat();
        frame.resize(bytes.into(), 0);
        self.queue.push([(&frame[..], delivery)], self.now, &self.policy, &mut self.counters).map(|()| self.offered)
    }

    fn fill(&mut self, lane: u8, frames: usize) {
        (0..frames).for_each(|_| _ = self.offer(Delivery::RELIABLE.in_lane(Lane(lane)), 300).unwrap());
    }

    fn pop(&mut self, credit: usize) -> Vec<Sent> {
        let mut sent = Vec::new();
        let given = self.queue.pop(credit, self.now, &self.policy, &mut self.counters, |frames, _| {
            let mut frames = &frames[..];
            while let [a, b, lane, n0, n1, n2, n3, ..] = *frames {
                let bytes = u16::from_be_bytes([a, b]).into();
                sent.push(Sent { lane, number: u32::from_be_bytes([n0, n1, n2, n3]), bytes });
                frames = &frames[bytes..];
            }
        });
        assert_eq!(given, sent.iter().map(|it| it.bytes).sum());
        sent
    }

    fn numbers(&mut self) -> Vec<u32> {
        self.pop(usize::MAX).iter().map(|it| it.number).collect()
    }

    /// The percentage of 300 kB that each of three lanes gets, in flushes of `credit`.
    fn split(&mut self, credit: usize) -> [usize; 3] {
        let sent: Vec<_> = std::iter::repeat_with(|| self.pop(credit)).flatten().take(1000).collect();
        [0, 1, 2].map(|lane| (sent.iter().filter(|it| it.lane == lane).count() + 5) / 10)
    }
}

#[test]
fn each_lane_gets_its_share_and_the_rest_goes_by_priority_however_small_the_flushes() {
    for credit in [1, 1000, 30_000] {
        for (rules, expected) in [
            ([(2, 10), (1, 30), (0, 20)], [50, 30, 20]),
            ([(0, 0), (9, 0), (0, 0)], [1, 98, 1]),
            ([(1, 0), (1, 0), (0, 20)], [40, 40, 20]),
            ([(2, 100), (1, 50), (0, 50)], [50, 25, 25]),
        ] {
            let mut session = Session::new(&rules);
            (0..3).for_each(|lane| session.fill(lane, 1200));
            let split = session.split(credit);
            assert!(
                (0..3).all(|lane| split[lane].abs_diff(expected[lane]) <= 1 && split[lane] > 0),
                "{rules:?}: {split:?}"
            );
        }
    }
}

#[test]
fn an_unused_share_is_lent_in_the_same_flush_and_is_not_held_against_the_borrower() {
    let mut session = Session::new(&[(2, 70), (1, 10), (0, 20)]);
    session.fill(2, 3000);
    assert_eq!(session.pop(300_000).len(), 1000);
    (0..2).for_each(|lane| session.fill(lane, 1200));
    assert_eq!(session.split(3000), [70, 10, 20]);
}

#[test]
fn a_newer_value_keeps_its_keys_place_but_overtakes_no_other_kind() {
    let mut session = Session::new(&[]);
    for delivery in [Delivery::latest(1), Delivery::latest(2), Delivery::latest(1)] {
        session.offer(delivery, 10).unwrap();
    }
    assert_eq!(session.numbers(), [3, 2]);
    for delivery in [Delivery::latest(1), Delivery::RELIABLE, Delivery::latest(1)] {
        session.offer(delivery, 10).unwrap();
    }
    assert_eq!((session.numbers(), session.counters.replaced_bytes), (vec![5, 6], 20));
}

#[test]
fn keys_that_change_faster_than_they_can_be_sent_all_get_their_turns_in_bounded_memory() {
    let (mut session, mut keys) = (Session::new(&[]), Vec::new());
    for _ in 0..10 {
        (0..100).for_each(|key| _ = session.offer(Delivery::latest(key), 10).unwrap());
        assert_eq!(session.queue.bytes(), 1000);
        keys.extend(session.pop(100).iter().map(|it| (it.number - 1) % 100));
    }
    assert_eq!(keys, Vec::from_iter(0..100));
}

#[test]
fn droppable_frames_go_when_old_or_behind_and_reliable_ones_overflow_instead() {
    let mut session = Session::new(&[]);
    let [old, kept] = [Delivery::DROPPABLE, Delivery::RELIABLE].map(|delivery| session.offer(delivery, 4000).unwrap());
    session.offer(Delivery::DROPPABLE, 10).unwrap();
    assert_eq!(session.counters.dropped_bytes, 10);
    session.now += 11 * FLUSH;
    let other_lane = session.offer(Delivery::DROPPABLE.in_lane(Lane(1)), 10).unwrap();
    let sent = session.numbers();
    assert!(!sent.contains(&old) && sent.contains(&kept) && sent.contains(&other_lane), "{sent:?}");
    session.policy.bytes_max = 100;
    session.offer(Delivery::latest(1), 100).unwrap();
    let outcomes = [Delivery::latest(1), Delivery::DROPPABLE, Delivery::latest(2), Delivery::RELIABLE];
    assert_eq!(outcomes.map(|delivery| session.offer(delivery, 100).is_ok()), [true, true, false, false]);
}

#[test]
fn unsequenced_frames_wait_in_order_and_go_when_old_or_behind() {
    let mut session = Session::new(&[]);
    for (delivery, bytes) in [(Delivery::RELIABLE, 10), (Delivery::UNSEQUENCED, 3990), (Delivery::UNSEQUENCED, 20)] {
        session.offer(delivery, bytes).unwrap();
    }
    assert_eq!((session.numbers(), session.counters.dropped_bytes), (vec![1, 2], 20));
    session.offer(Delivery::UNSEQUENCED, 30).unwrap();
    session.now += 11 * FLUSH;
    assert_eq!((session.numbers(), session.counters.dropped_bytes), (vec![], 50));
}

#[test]
fn random_traffic_keeps_each_kinds_promise_and_every_byte_is_accounted_for() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut session = Session::new(&[(rng.u8(..3), rng.u8(..60)), (rng.u8(..3), rng.u8(..60))]);
        let (mut offers, mut sent, mut offered_bytes) = (BTreeMap::new(), Vec::new(), 0);
        for _ in 0..300 {
            let kind = [Kind::Reliable, Kind::Droppable, Kind::Latest(rng.u64(..4))][rng.usize(..3)];
            let (delivery, bytes) = (Delivery { lane: Lane([0, 1, 7, 200][rng.usize(..4)]), kind }, rng.u16(7..700));
            offers.insert(session.offer(delivery, bytes).unwrap(), delivery);
            offered_bytes += u64::from(bytes);
            if rng.u8(..5) == 0 {
                session.now += FLUSH;
                sent.extend(session.pop(rng.usize(..2000)));
            }
        }
        sent.extend(session.pop(usize::MAX));
        let Counters { replaced_bytes, dropped_bytes, .. } = session.counters;
        assert_eq!(sent.iter().map(|it| it.bytes as u64).sum::<u64>() + replaced_bytes + dropped_bytes, offered_bytes);
        assert!(session.queue.is_empty() && session.queue.memory() == 0, "seed {seed}");
        check_promises(&offers, &sent, seed);
    }
}

fn check_promises(offers: &BTreeMap<u32, Delivery>, sent: &[Sent], seed: u64) {
    let is_latest = |number| matches!(offers[&number].kind, Kind::Latest(_));
    for (index, later) in sent.iter().enumerate() {
        for earlier in sent[..index].iter().filter(|it| it.lane == later.lane) {
            let other_keys = is_latest(earlier.number)
                && is_latest(later.number)
                && offers[&earlier.number] != offers[&later.number];
            assert!(earlier.number < later.number || other_keys, "seed {seed}: {earlier:?} overtook {later:?}");
        }
    }
    for (&number, delivery) in offers {
        let is_last = !offers.range(number + 1..).any(|(_, later)| later == delivery);
        let owed = delivery.kind == Kind::Reliable || (is_latest(number) && is_last);
        assert!(!owed || sent.iter().any(|it| it.number == number), "seed {seed}: {number} ({delivery:?}) was lost");
    }
}

#[test]
fn any_credit_admits_a_whole_frame_and_time_repays_the_debt() {
    let mut bucket = Bucket::default();
    assert_eq!(bucket.credit(1000.0, Duration::from_secs(99)), 150);
    bucket.spend(2150);
    assert_eq!([100, 101, 102].map(|secs| bucket.credit(1000.0, Duration::from_secs(secs))), [0, 0, 150]);
}
