//! Plays random traffic through random faults, then heals them and requires progress.
//!
//! `MAPBOUND_SEEDS=0..100000` chooses the seeds.

use crate::ledger::Ledger;
use crate::net::{DEAD, GOOD, Link, Net, Side, millis};
use fastrand::Rng;
use mapbound_protocol::enet::{End, MTU, Mode, Settings, State};
use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::catch_unwind;
use std::time::Duration;

const SEEDS: Range<u64> = 0..60;
const MODES: [Mode; 3] = [Mode::Reliable, Mode::Unreliable, Mode::Unsequenced];
const FAREWELL: u32 = 77;

/// What the seeds must have between them. A packet's mode is followed by whether it had fragments.
const COVERAGE: &str = "Reliable false, Reliable true, Unreliable false, Unreliable true, Unsequenced false, \
                        Unsequenced true, disconnect, outage, overflowed, pause, resent, throttled";

struct Run {
    net: Net,
    /// Client `n` sends with ledger `2n`, and the server with the next.
    ledgers: Vec<Ledger>,
    /// The ledgers of the ends that have disconnected.
    leavers: BTreeSet<usize>,
    seen: BTreeSet<String>,
}

fn settings(rng: &mut Rng) -> Settings {
    let mut rate = || if rng.u8(..4) == 0 { rng.u32(10_000..400_000) } else { 0 };
    Settings {
        last_words: false,
        incoming_bytes_per_sec: rate(),
        outgoing_bytes_per_sec: rate(),
        channels: [1, 2, 5, 255][rng.usize(..4)],
        mtu: [*MTU.start(), *MTU.end(), rng.u16(MTU)][rng.usize(..3)],
        checksum: rng.bool(),
        packet_bytes_max: 100_000,
        timeout: Duration::from_secs(45),
    }
}

fn link(rng: &mut Rng) -> Link {
    let (delay_millis, jitter_millis) = (rng.u64(1..150), [0, 5, 60, 600][rng.usize(..4)]);
    Link { loss_percent: rng.u8(..40), duplicate_percent: rng.u8(..30), delay_millis, jitter_millis }
}

impl Run {
    fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(!seed);
        let (mut net, clients) = (Net::new(settings(rng), seed), rng.usize(1..=3));
        (net.now, net.link) = (Duration::from_micros(rng.u64(..1 << 45)), link(rng));
        (0..clients).for_each(|_| net.dial(settings(rng)));
        let ledgers = (0..clients).flat_map(|index| [Side::Client(index), Side::Server(index)]).map(Ledger::new);
        Self { net, ledgers: ledgers.collect(), leavers: BTreeSet::new(), seen: BTreeSet::new() }
    }

    fn act(&mut self) {
        let net = &mut self.net;
        let index = net.rng.usize(..self.ledgers.len());
        let side = self.ledgers[index].from;
        if matches!(side, Side::Server(client) if !net.is_accepted(client)) {
            return net.run(50);
        }
        match net.rng.u16(..400) {
            0 if net.state(side) == State::Connected && !self.leavers.contains(&(index ^ 1)) => {
                net.disconnect(side, FAREWELL);
                self.leavers.insert(index);
                self.seen.insert("disconnect".into());
            }
            1..3 => {
                let (usual, span) = (std::mem::replace(&mut net.link, DEAD), net.rng.u64(..4000));
                net.run(span);
                net.link = usual;
                self.seen.insert("outage".into());
            }
            3..8 => net.link = link(&mut net.rng),
            8..20 => net.end(side).1.full = true,
            20..60 => {
                self.seen.extend(net.peer(side).is_paused().then(|| "pause".into()));
                let full = net.rng.bool();
                net.resume(side, full);
            }
            60..200 => {
                let span = net.rng.u64(..120);
                net.run(span);
            }
            _ => self.send(index),
        }
    }

    fn send(&mut self, index: usize) {
        let (net, ledger, mut channels) = (&mut self.net, &mut self.ledgers[index], 0);
        net.flush(ledger.from, |burst| channels = if burst.has_room() { burst.channels() } else { 0 });
        let mut rng = net.rng.fork();
        let count = if channels == 0 { 0 } else { rng.usize(1..8) };
        let packet = |_| {
            let bytes_max = [20, 20, 200, 200, 700, 1500, 4200, 9000, 40_000][rng.usize(..9)];
            let channel = [0, rng.u8(..channels), channels - 1][rng.usize(..3)];
            (channel, MODES[rng.usize(..3)], rng.usize(4..bytes_max))
        };
        ledger.send(net, (0..count).map(packet));
    }

    fn heal(&mut self) {
        let net = &mut self.net;
        net.link = GOOD;
        net.run_until(|net| (0..net.clients.len()).all(|index| net.is_accepted(index)));
        self.ledgers.iter().for_each(|ledger| net.resume(ledger.from, false));
        for &index in &self.leavers {
            for side in [self.ledgers[index].from, self.ledgers[index].from.other()] {
                net.run_until(|net| matches!(net.state(side), State::Closed(_)));
                assert_eq!(net.state(side), State::Closed(End::Disconnected(FAREWELL)));
            }
        }
        for (index, ledger) in self.ledgers.iter_mut().enumerate() {
            if self.leavers.contains(&(index ^ 1)) {
                ledger.audit(net)
            } else {
                ledger.settle(net)
            }
            self.seen.extend(ledger.arrivals().map(|(mode, bytes)| format!("{mode:?} {}", bytes > 4096)));
        }
    }

    /// Every mode gets through again, once the packet throttle has opened.
    fn require_progress(&mut self) {
        let net = &mut self.net;
        let stays = |index: usize| !self.leavers.contains(&index) && !self.leavers.contains(&(index ^ 1));
        for (_, ledger) in self.ledgers.iter_mut().enumerate().filter(|(index, _)| stays(*index)) {
            let deadline = net.now + millis(60_000);
            while ledger.probe(net, MODES.repeat(4).into_iter().map(|mode| (0, mode, 8)), 100) != 12 {
                assert!(net.now < deadline, "{:?} has not recovered", ledger.from);
            }
        }
    }

    fn require_no_memory(&mut self) {
        let net = &mut self.net;
        for ledger in &self.ledgers {
            net.run_until(|net| net.peer(ledger.from).memory() == [0, 0]);
        }
        let counters = net.host.counters();
        let counts =
            [("resent", counters.resent), ("throttled", counters.throttled), ("overflowed", counters.overflowed)];
        self.seen.extend(counts.iter().filter(|it| it.1 > 0).map(|it| it.0.into()));
    }
}

fn play(seed: u64) -> Run {
    let mut run = Run::new(seed);
    (0..400).for_each(|_| run.act());
    run.heal();
    run.require_progress();
    run.require_no_memory();
    run
}

#[test]
fn random_faults_break_no_promise_of_any_mode() {
    let parse =
        |text: &str| text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    let seeds = std::env::var("MAPBOUND_SEEDS").map_or(Some(SEEDS), |text| parse(&text));
    let seeds = seeds.filter(|seeds| !seeds.is_empty()).expect("MAPBOUND_SEEDS is a range such as 0..100000");
    let mut seen = BTreeSet::new();
    for seed in seeds.clone() {
        let outcome = catch_unwind(|| play(seed).seen);
        seen.extend(outcome.unwrap_or_else(|_| panic!("replay it with MAPBOUND_SEEDS={seed}..{}", seed + 1)));
    }
    if seeds.end - seeds.start >= SEEDS.end {
        assert_eq!(Vec::from_iter(seen).join(", "), COVERAGE);
    }
}

#[test]
fn a_seed_gives_the_same_run_each_time() {
    let [first, again, other] = [1, 1, 2].map(play).map(|run| (run.net.now, run.net.bytes_to));
    assert!(first == again && first != other);
}
