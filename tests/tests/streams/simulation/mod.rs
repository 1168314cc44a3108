//! F21, the reconnect race: random faults on every connection, then calm, then an ending.
//!
//! `MAPBOUND_SEEDS=0..100000` chooses the seeds.

pub mod game;
pub mod peer;

use game::{Act, Book, MAPS};
use mapbound::testing::Sim;
use mapbound::{Reason, Rng};
use peer::Peer;
use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

const SEEDS: Range<u64> = 0..150;

/// The faults end well within it, so no session has a reason to run out of it.
const GRACE: Duration = Duration::from_secs(20);
const FAULTS_END: Duration = Duration::from_secs(8);
const SETTINGS: [&str; 5] =
    ["resume.grace=20s", "resume.silence=2s", "net.idle_timeout=3s", "login.timeout=10s", "maps.default.tick=100ms"];
const TIGHT: [&str; 2] = ["resume.replay_bytes_max=16384", "limits.backlog_bytes_max=131072"];

/// What a session may hold under `TIGHT`: a queue, and a replay with one write of the queue more, which is also its
/// backlog after a resume. A buffer may be twice the size of its contents.
const TIGHT_BYTES_MAX: usize = 2 * (131_072 + 2 * (16_384 + 131_072));

struct Run {
    sim: Sim,
    book: Book,
    rng: Rng,
    /// One for each character.
    peers: Vec<Peer>,
    replaced: Vec<Peer>,
    tight: bool,
}

impl Run {
    fn new(seed: u64) -> Self {
        let (book, mut rng, tight) = (Book::default(), Rng::with_seed(seed), seed.is_multiple_of(2));
        let mut sim = book.start(&[&SETTINGS[..], if tight { &TIGHT[..] } else { &[] }].concat(), seed);
        sim.set_jitter(Duration::from_millis([1, 5, 150][rng.usize(0..3)]));
        let peers = (0..3).map(|number| Peer::join(&mut sim, number, number)).collect();
        Self { sim, book, rng, peers, replaced: Vec::new(), tight }
    }

    fn pass(&mut self, time: Duration) {
        self.sim.run_for(time);
        self.peers.iter_mut().chain(&mut self.replaced).for_each(|peer| peer.listen(&mut self.sim));
        let stats = self.sim.stats();
        assert!(!self.tight || stats.backlog_bytes <= stats.connections * TIGHT_BYTES_MAX, "{stats:?}");
    }

    /// Mostly small, and of any size up to 2 to the power of `bits`.
    fn size(&mut self, bits: u32) -> usize {
        let limit = 1 << self.rng.u32(0..=bits);
        self.rng.usize(0..limit)
    }

    fn talk(&mut self, index: usize) {
        let (padding, bytes) = (self.size(14), self.size(12) as u32);
        let act = match self.rng.u32(0..400) {
            0 => Act::Kick,
            1..150 => Act::Pour { lane: self.rng.u8(0..2), lines: self.rng.u32(1..40), bytes },
            150..200 => Act::Travel(self.rng.u32(0..MAPS)),
            200..220 => Act::HoldMillis(self.size(11) as u64),
            220..250 => Act::Rate(self.rng.u32(0..4) * 10_000),
            _ => Act::Nothing,
        };
        self.peers[index].excuses.extend(matches!(act, Act::Kick).then_some("kicked"));
        self.peers[index].send(&mut self.sim, act, padding);
    }

    fn disturb(&mut self, index: usize) {
        let (sent, received, peer) = (self.size(14), self.size(16), &mut self.peers[index]);
        let (sim, client) = (&mut self.sim, peer.client);
        peer.troubled = true;
        match self.rng.u32(0..12) {
            0 | 1 => sim.cut(client),
            2..5 => sim.lose_signal_after(client, sent, received),
            5 => sim.set_reading(client, false),
            6 => {
                // The Resume, the Welcome or the first Ack is lost at some byte.
                sim.resume(client);
                sim.lose_signal_after(client, self.rng.usize(30..60), self.rng.usize(0..60));
            }
            _ => peer.recover(sim),
        }
    }

    fn take_over(&mut self, index: usize) {
        let session = (self.peers.len() + self.replaced.len()) as u32;
        let mut old = std::mem::replace(&mut self.peers[index], Peer::join(&mut self.sim, session, index as u32));
        old.excuses.push("taken_over");
        self.replaced.push(old);
    }

    fn suffer(&mut self) {
        while self.sim.now() < FAULTS_END {
            let index = self.rng.usize(0..self.peers.len());
            match self.rng.u32(0..400) {
                0 => self.take_over(index),
                1 => self.pass(Duration::from_millis(2500)),
                2..190 => self.talk(index),
                190..270 => self.disturb(index),
                270..330 => _ = self.sim.step(),
                _ => {
                    let millis = self.size(9) as u64;
                    self.pass(Duration::from_millis(millis));
                }
            }
        }
    }

    fn is_playing(&self, peer: &Peer) -> bool {
        self.book.of(peer.session).left.is_none()
    }

    /// One resume must be enough for everything to arrive, and for the memory to be given back.
    fn recover(&mut self) {
        self.book.open().calm = true;
        self.peers
            .iter_mut()
            .chain(&mut self.replaced)
            .filter(|it| it.troubled)
            .for_each(|it| it.recover(&mut self.sim));
        let is_settled = |run: &Self, peer: &Peer| {
            let record = run.book.of(peer.session);
            (record.received, record.sent, record.dropped_at) == (peer.sent, peer.heard, None)
        };
        let settled = (0..30).any(|_| {
            self.pass(Duration::from_secs(1));
            let stats = self.sim.stats();
            let is_done = |peer: &Peer| self.sim.is_closed(peer.client) || is_settled(self, peer);
            self.peers.iter().all(is_done) && stats.backlog_bytes + stats.inbox_bytes == 0
        });
        assert!(settled, "{:?} {:?}", self.book.open().sessions, self.sim.stats());
        for peer in self.peers.iter().chain(&self.replaced) {
            let Some((label, _)) = self.book.of(peer.session).left else { continue };
            assert!(peer.excuses.contains(&label) || (self.tight && label == "slow_reader"), "it left as {label}");
            let told = self.sim.close_reason(peer.client).expect("a client learns that its session is over");
            // The output of its last tick may be what overflows.
            let fits = [label, "not_resumed"].contains(&told.label()) || (self.tight && told == Reason::SlowReader);
            assert!(fits, "it left as {label}, and was told {told:?}");
        }
    }

    /// The first leaves, the second is cut and the third goes silent, and none comes back.
    fn end(&mut self, stops: bool) {
        let playing: Vec<_> = self.peers.iter().map(|peer| self.is_playing(peer)).collect();
        let start = self.sim.now();
        self.peers[0].send(&mut self.sim, Act::Nothing, 100);
        self.sim.disconnect(self.peers[0].client);
        self.sim.cut(self.peers[1].client);
        self.sim.lose_signal(self.peers[2].client);
        self.pass(Duration::from_secs(4));
        if stops {
            self.sim.stop().unwrap()
        } else {
            self.pass(GRACE)
        }
        for (index, peer) in self.peers.iter().enumerate().filter(|(index, _)| playing[*index]) {
            let record = self.book.of(peer.session);
            let (label, at) = record.left.expect("every session ends");
            assert_eq!(label, if stops && index > 0 { "shutdown" } else { "disconnected" });
            assert_eq!((record.received, record.dropped_at.is_some()), (peer.sent, index > 0));
            assert_eq!(at >= start + GRACE, !stops && index > 0);
        }
        let stats = self.sim.stats();
        assert_eq!((stats.players, stats.connections, stats.backlog_bytes, stats.inbox_bytes), (0, 0, 0, 0));
    }
}

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("MAPBOUND_SEEDS") else { return SEEDS };
    let (start, end) = text.split_once("..").expect("MAPBOUND_SEEDS is a range such as 0..100000");
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn f21_no_fault_of_a_connection_loses_or_repeats_a_message_or_ends_a_session() {
    let (seeds, mut closes, mut resumes, mut moves) = (chosen_seeds(), BTreeSet::new(), 0, 0);
    for seed in seeds.clone() {
        let play = || {
            let mut run = Run::new(seed);
            run.suffer();
            run.recover();
            run.end(seed.is_multiple_of(3));
            run.sim.stats()
        };
        let stats = catch_unwind(AssertUnwindSafe(play));
        let stats = stats.unwrap_or_else(|_| panic!("replay it with MAPBOUND_SEEDS={seed}..{}", seed + 1));
        closes.extend(stats.closed.into_keys());
        (resumes, moves) = (resumes + stats.resumes, moves + stats.moves);
    }
    if seeds == SEEDS {
        let expected =
            ["disconnected", "kicked", "login_timeout", "not_resumed", "shutdown", "slow_reader", "taken_over"];
        assert_eq!(closes, expected.into());
        assert!(resumes > 10 * SEEDS.end && moves > 3 * SEEDS.end, "{resumes} resumes and {moves} moves");
    }
}
