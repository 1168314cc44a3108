//! One seed's run: random clients and faults, then either a shutdown in their midst or a recovery.

use super::audit::Peer;
use super::ledger::{Ledger, Session, Shared};
use super::messages::{Act, BYSTANDER, HAVEN, Hello, NUMBERED, OPEN_AT_START, PLACES};
use super::zone;
use mapbound::protocol::Rest;
use mapbound::testing::Sim;
use mapbound::{Config, Rng};
use std::time::Duration;

const MS: Duration = Duration::from_millis(1);

pub struct Run {
    pub sim: Sim,
    pub ledger: Shared,
    pub peers: Vec<Peer>,
    /// Mailboxes, job queues and the table of maps are small enough to fill.
    pub tight: bool,
    pub jobs_failed: usize,
    /// A map has been stalled for longer than `net.idle_timeout`.
    pub stuck: bool,
    rng: Rng,
    /// The kinds of fault that this run leaves out, as bits. A few at a time go deeper than all at once.
    spared: u32,
    /// Where most of this run's traffic goes, so that players meet.
    favourites: [u32; 2],
}

/// The settings of a roomy shard and of a tight one.
pub fn configs() -> [Config; 2] {
    let roomy = "net.idle_timeout = '2s'\nnet.close_timeout = '300ms'\nshard.shutdown_timeout = '60s'\n\
        limits.backlog_bytes_max = 65536\nlimits.input_messages_per_sec = 40\nlimits.panics_per_client_max = 1\n";
    let tight = "limits.mailbox_bytes_max = 1500\nlimits.maps_max = 6\n\
        jobs.threads = 1\njobs.queue_max = 3\njobs.per_player_max = 2\nlogin.threads = 1\n";
    [roomy, &format!("{roomy}{tight}")].map(|text| Config::parse(text).unwrap())
}

impl Run {
    pub fn new(seed: u64, configs: &[Config; 2]) -> Self {
        crate::support::log::capture();
        let mut rng = Rng::with_seed(seed);
        let (tight, ledger) = (rng.u8(..4) == 0, Shared::new(Ledger::new(rng.fork())));
        let mut sim = Sim::with_config(zone::game(&ledger, &mut rng), &configs[usize::from(tight)], seed).unwrap();
        sim.allow_panics();
        sim.set_jitter([0, 5, 5, 40, 400][rng.usize(..5)] * MS);
        ledger.lock().panic_odds = [0, 0, 300, 60, 12][rng.usize(..5)];
        let (spared, favourites) = (rng.u32(..), [rng.u32(..PLACES), rng.u32(1..OPEN_AT_START)]);
        Self { sim, ledger, peers: Vec::new(), tight, jobs_failed: 0, stuck: false, rng, spared, favourites }
    }

    pub fn play(&mut self) {
        self.log_in(HAVEN, 0);
        (0..self.rng.u8(2..6)).for_each(|_| self.newcomer());
        for _ in 0..self.rng.u32(10..90) {
            self.disturb();
            self.pass_time();
        }
        if self.rng.u8(..4) > 0 {
            self.recover();
            if self.rng.bool() {
                self.empty_out();
            }
        }
        self.check_bystander();
        self.ledger.lock().stopping = true;
        if let Err(error) = self.sim.stop() {
            assert!(error.to_string().contains("job(s) failed while"), "{error}");
        }
        self.check_remains();
    }

    fn pass_time(&mut self) {
        match self.rng.u8(..8) {
            0..=2 => {}
            3..=5 => (0..self.rng.u8(1..5)).for_each(|_| _ = self.sim.step()),
            _ => self.sim.run_for(self.rng.u32(..120) * MS),
        }
    }

    fn place(&mut self) -> u32 {
        self.favourites.get(self.rng.usize(..4)).copied().unwrap_or_else(|| self.rng.u32(..PLACES))
    }

    fn someone(&mut self) -> usize {
        self.rng.usize(BYSTANDER + 1..self.peers.len())
    }

    fn newcomer(&mut self) {
        let own = self.peers.len() as u64;
        let character = if own > 1 && self.rng.u8(..4) == 0 { self.rng.u64(1..own) } else { own };
        let place = self.place();
        let who = self.log_in(place, character);
        if self.rng.bool() {
            let topic = self.rng.u8(..2);
            self.send(who, Act::Subscribe { topic, join: true });
        }
    }

    fn log_in(&mut self, place: u32, character: u64) -> usize {
        let (who, client) = (self.peers.len(), self.sim.connect());
        self.peers.push(Peer::new(client));
        self.ledger.lock().sessions.push(Session { character, ..Session::default() });
        self.sim.send(client, Hello { who: who as u32, character, place });
        who
    }

    fn send(&mut self, who: usize, act: Act) {
        let peer = &mut self.peers[who];
        if !peer.gone && peer.garbage.is_none() {
            self.sim.send(peer.client, (peer.sent, act));
            peer.sent += 1;
        }
    }

    fn disturb(&mut self) {
        let who = self.someone();
        match self.rng.u8(..20) {
            0 => self.send(BYSTANDER, Act::Echo { padding: 0 }),
            1 => self.newcomer(),
            2..=5 => self.inject_fault(who),
            6 => (0..self.rng.u8(2..6)).for_each(|_| self.behave(who)),
            _ => self.behave(who),
        }
    }

    fn behave(&mut self, who: usize) {
        let (place, to, map) = (self.place(), self.someone() as u32, self.rng.u32(..NUMBERED));
        let (rng, topic) = (&mut self.rng, u8::from(place % 2 == 0));
        let act = match rng.u8(..32) {
            0..=1 => Act::Echo { padding: 0 },
            2 => Act::Shout,
            3..=8 => Act::Travel { place, company: 0 },
            9..=12 => Act::Travel { place, company: rng.u8(1..4) },
            13 => Act::TravelWithTheDeparted,
            14..=17 => Act::Whisper { to },
            18..=20 => Act::Tell { to },
            21 => Act::TellMap { map },
            22..=23 => Act::Timer { millis: rng.u32(..500), hold: rng.bool() },
            24 => Act::CancelTimer,
            25..=26 => Act::Job { hold: rng.bool() },
            27 => Act::Subscribe { topic: rng.u8(..2), join: rng.bool() },
            28..=30 => Act::Publish { topic },
            _ => Act::Open { map },
        };
        let repeats = if matches!(act, Act::Whisper { .. } | Act::Tell { .. }) { rng.u8(1..4) } else { 1 };
        (0..repeats).for_each(|_| self.send(who, act));
    }

    fn inject_fault(&mut self, who: usize) {
        let (kind, place, client) = (self.rng.u8(..13), self.place(), self.peers[who].client);
        match kind {
            _ if self.spared >> kind & 1 == 1 => {}
            0..=1 => self.disconnect(who),
            2..=3 => self.send(who, Act::Close { map: place.max(1) }),
            4 => {
                let target = self.someone() as u32;
                self.send(who, Act::Kick { who: target });
            }
            5 => {
                self.peers[who].was_deaf = true;
                self.sim.set_reading(client, false);
                (0..self.rng.u8(1..5)).for_each(|_| self.send(who, Act::Echo { padding: 40_000 }));
            }
            6 => self.flood(who, place),
            7 => self.send_garbage(who),
            8 => {
                self.jobs_failed += 1;
                self.sim.fail_next_job();
            }
            9 => self.sim.stall_next_job(self.rng.u32(..1500) * MS),
            _ => {
                let stuck = self.rng.u8(..10) == 0;
                self.stuck |= stuck;
                self.sim.stall(place.max(1), if stuck { 5500 } else { self.rng.u32(..900) } * MS);
            }
        }
    }

    /// Sends more than the input budget, or more than a map keeps for a held player.
    fn flood(&mut self, who: usize, place: u32) {
        self.send(who, Act::Travel { place, company: 0 });
        (0..self.rng.u8(10..50)).for_each(|_| self.send(who, Act::Echo { padding: 0 }));
        if self.rng.bool() && self.peers[who].garbage.is_none() {
            self.sim.send(self.peers[who].client, (u32::MAX, Act::Shout, Rest(&[0; 5000])));
            self.peers[who].garbage = Some("bad_message");
        }
    }

    fn send_garbage(&mut self, who: usize) {
        let kinds: [(_, &[u8]); 3] =
            [("bad_frame", &[0x7F; 4]), ("bad_message", &[0, 0, 0, 1, 9]), ("idle", &[0, 0, 0, 9, 1])];
        let ((label, bytes), peer) = (kinds[self.rng.usize(..3)], &mut self.peers[who]);
        if peer.garbage.is_none() {
            peer.garbage = Some(label);
            self.sim.send_bytes(peer.client, bytes);
        }
    }

    fn disconnect(&mut self, who: usize) {
        self.peers[who].gone = true;
        self.sim.disconnect(self.peers[who].client);
    }

    /// Heals every fault. All that was asked for must then happen, and everyone left must be able to move.
    fn recover(&mut self) {
        self.ledger.lock().calm = true;
        self.sim.set_jitter(5 * MS);
        (0..PLACES).for_each(|map| self.sim.stall(map, MS));
        self.peers.iter().for_each(|peer| self.sim.set_reading(peer.client, true));
        self.await_progress(Self::outstanding);
        let newcomer = self.log_in(HAVEN, self.peers.len() as u64);
        (0..=newcomer).for_each(|who| self.send(who, Act::Travel { place: HAVEN, company: 0 }));
        self.await_progress(Self::outstanding);
        self.check_gathered(newcomer);
    }

    fn empty_out(&mut self) {
        self.check_bystander();
        (0..self.peers.len()).for_each(|who| self.disconnect(who));
        self.await_progress(|run| {
            let stats = run.sim.stats();
            let instances = stats.maps.keys().filter(|map| map.0 >= PLACES).count();
            (stats.players + stats.connections + stats.jobs + instances > 0).then(|| format!("{stats:?}"))
        });
    }

    fn await_progress(&mut self, outstanding: impl Fn(&Self) -> Option<String>) {
        let deadline = self.sim.now() + Duration::from_secs(60);
        loop {
            self.listen();
            let Some(what) = outstanding(self) else { return };
            assert!(self.sim.now() < deadline, "no progress after healing: {what}");
            self.sim.run_for(250 * MS);
        }
    }
}
