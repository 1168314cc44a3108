//! Players, scenes and network clients all write to and take from one queue while they travel, cancel, time out and
//! leave. Every tuple must be taken exactly once.

use crate::depot::{self, MAPS, SharedJournal};
use crate::support::*;
use crate::wire::*;
use mapbound::testing::{Client, Sim};
use mapbound::{Rng, Stats};
use std::collections::BTreeMap;
use std::time::Duration;

const QUEUE: u16 = 1;

/// Makes the random requests of one client after another.
struct Script {
    rng: Rng,
    journal: SharedJournal,
}

impl Script {
    fn new(seed: u64, journal: &SharedJournal) -> Self {
        Self { rng: Rng::with_seed(seed), journal: journal.clone() }
    }

    fn tuple(&mut self) -> String {
        format!("{:x}", self.rng.u64(..))
    }

    /// Timeouts are around `tick` milliseconds.
    fn order(&mut self, tick: u32) -> String {
        let (millis, map) = (self.rng.u32(0..2 * tick), self.rng.u32(1..MAPS));
        match self.rng.u8(0..100) {
            0..18 => format!("out {QUEUE} {}", self.tuple()),
            18..32 => format!("take {QUEUE}"),
            32..52 => format!("take {QUEUE} {millis}"),
            52..56 => format!("take {QUEUE} {millis}; hold"),
            56..64 => format!("take {QUEUE}; travel {map}"),
            64..70 => format!("scene take {QUEUE} {}", 4 * millis),
            70..74 => "scene cancel".into(),
            74..86 => "cancel".into(),
            86..93 => format!("travel {}", map - 1),
            93..94 => format!("close {map}"),
            94..98 => format!("open {map}"),
            98..99 => format!("take {QUEUE}; quit"),
            _ => ["panic", "scene panic"][self.rng.usize(..2)].into(),
        }
    }

    fn request(&mut self, tick: u32) -> Packet {
        let seq = self.rng.u32(0..4);
        match self.rng.u8(0..10) {
            0..3 => packet('o', QUEUE, seq, self.tuple()),
            3..5 => packet('i', QUEUE, seq, ""),
            5..8 => timed('I', QUEUE, seq, self.rng.u32(0..2 * tick), ""),
            _ => packet('C', QUEUE, seq, ""),
        }
    }

    fn send_request(&mut self, line: &mut impl Line, tick: u32) {
        let request = self.request(tick);
        self.journal.lock().unwrap().written.extend((request.mode == 'o').then(|| request.text().into()));
        line.put(request);
    }

    fn note(&self, answers: Vec<Packet>) {
        assert!(answers.iter().all(|answer| answer.mode != 'e'), "{answers:?}");
        let tuples = answers.iter().filter(|answer| answer.mode == 'a').map(|answer| answer.text().into());
        self.journal.lock().unwrap().received.extend(tuples);
    }
}

/// Checks that all that was written has been received, or is `left` in the space, once.
fn audit(journal: &SharedJournal, left: Vec<String>, stats: &Stats) {
    let journal = journal.lock().unwrap();
    let mut counts: BTreeMap<_, _> = journal.written.iter().map(|tuple| (tuple, 0)).collect();
    journal.received.iter().chain(&left).for_each(|tuple| *counts.get_mut(tuple).expect("it was written") += 1);
    counts.retain(|_, count| *count != 1);
    assert!(counts.is_empty(), "of {} tuples, these were not taken once: {counts:?}", journal.written.len());
    let happened = [journal.received.len(), journal.timeouts, journal.cancels, stats.moves as usize];
    println!("{} written; received, timeouts, cancels, moves: {happened:?}", journal.written.len());
    assert!(happened.iter().all(|&count| count >= 10), "too little happened: {happened:?}");
}

/// One player after another, each of whom gives a few orders at the pace of the ticks and is then cut off.
fn play(server: &Server, mut script: Script) {
    for _ in 0..25 {
        let mut player = server.connect();
        player.send(0u32);
        player.body().expect("a welcome");
        for _ in 0..script.rng.u32(1..12) {
            // A player who has been kicked or has panicked may find its socket closed.
            let orders: Vec<_> = (0..script.rng.u32(1..6)).flat_map(|_| frame(script.order(2))).collect();
            _ = std::io::Write::write_all(&mut player.socket(), &orders);
            let ticks = |stats: &Stats| stats.maps[&0.into()].ticks;
            let start = ticks(&server.stats());
            server.await_stats("a tick", |stats| ticks(stats) > start);
        }
        player.abort();
    }
}

/// One network client after another. Each leaves by closing its sending side and reading to the end.
fn trade(server: &Server, mut script: Script) {
    for _ in 0..60 {
        let mut client = dial(server);
        (0..script.rng.u32(1..40)).for_each(|_| script.send_request(&mut client, 2));
        client.put(timed('W', QUEUE + 1, 9, script.rng.u32(0..15), ""));
        script.note(std::iter::from_fn(|| client.next_packet().filter(|answer| answer.seq != 9)).collect());
        client.finish();
        script.note(client.rest());
    }
}

#[test]
fn on_real_threads_every_tuple_is_taken_exactly_once() {
    let settings = ["linda.listen=127.0.0.1:0", "shard.scene_threads=3", "maps.default.tick=2ms"];
    let journal = SharedJournal::default();
    let server = Server::start(depot::game(&journal), &quick(&settings));
    // This one keeps map 0 ticking.
    let mut idler = server.connect();
    idler.send(0u32);
    std::thread::scope(|scope| {
        for seed in 0..16 {
            let (server, script) = (&server, Script::new(seed, &journal));
            scope.spawn(move || if seed < 12 { play(server, script) } else { trade(server, script) });
        }
    });
    idler.abort();
    server.await_stats("all to leave", |stats| stats.connections + stats.players + stats.tuple_waiters == 0);
    let (mut auditor, mut left) = (dial(&server), Vec::new());
    // Some may still be on their way to a map, or back from one.
    let start = std::time::Instant::now();
    while start.elapsed() < PATIENCE && outstanding(&journal) > left.len() {
        left.extend(auditor.take_all(QUEUE));
    }
    let stats = server.stats();
    left.extend(auditor.take_all(QUEUE));
    drop(auditor);
    server.0.stop().unwrap();
    audit(&journal, left, &stats);
}

fn outstanding(journal: &SharedJournal) -> usize {
    let journal = journal.lock().unwrap();
    journal.written.len().saturating_sub(journal.received.len())
}

fn enter(sim: &mut Sim) -> Client {
    let player = sim.connect();
    sim.send(player, 0u32);
    player
}

/// Here network clients are cut off too, since all that the shard had written to one can still be read.
#[test]
fn in_any_order_of_events_every_tuple_is_taken_exactly_once() {
    for seed in 0..40 {
        println!("seed {seed}");
        let journal = SharedJournal::default();
        let (mut sim, mut script) = (depot::sim(seed, &[], &journal), Script::new(seed, &journal));
        sim.allow_panics();
        sim.set_jitter(Duration::from_millis([5, 150][seed as usize % 2]));
        let (mut players, mut clients) = ([(); 8].map(|()| enter(&mut sim)), vec![sim.connect_linda()]);
        for _ in 0..2000 {
            let (player, client) = (&mut players[script.rng.usize(..8)], clients[clients.len() - 1]);
            match script.rng.u8(0..100) {
                0..3 => {
                    sim.disconnect(*player);
                    *player = enter(&mut sim);
                }
                3..6 => {
                    sim.disconnect(client);
                    clients.push(sim.connect_linda());
                }
                6..30 => script.send_request(&mut sim.line(client), 100),
                _ => sim.send(*player, script.order(100)),
            }
            (0..script.rng.u32(0..6)).for_each(|_| _ = sim.step());
        }
        players.iter().chain(&clients).for_each(|&client| sim.disconnect(client));
        sim.run_for(Duration::from_secs(60));
        clients.into_iter().for_each(|client| script.note(sim.line(client).rest()));
        let auditor = sim.connect_linda();
        assert_eq!((sim.stats().players, sim.stats().tuple_waiters), (0, 0));
        audit(&journal, sim.line(auditor).take_all(QUEUE), &sim.stats());
    }
}
