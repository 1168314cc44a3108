//! One seed's schedule.

use super::audit::{Audit, CHARACTERS};
use crate::support::square::{AUCTION, WILDS, market};
use crate::support::*;
use mapbound::Rng;
use std::collections::BTreeSet;

pub const TRAPS: [&str; 15] = [
    "Player::on_enter",
    "Player::on_message",
    "Player::on_tick",
    "Player::on_leave",
    "Player::on_travel_refused",
    "Player::on_map_restart",
    "Player::on_event(Durable)",
    "Player::on_event(Answer)",
    "Scene::on_admit",
    "Scene::on_enter",
    "Scene::on_message",
    "Scene::on_tick",
    "Scene::on_leave",
    "Scene::on_close",
    "Scene::on_event",
];

const NAMES: [&str; 4] = ["p0", "p1", "p2", "guest"];
const KEYS: [&str; 2] = [AUCTION, "mail"];
const MOVES: u32 = 60;

thread_local! {
    static CONFIG: Config = Config::parse(
        "store = { save_interval = '1s', pause_after = '700ms' }
         limits.panics_per_client_max = 1000
         shard.shutdown_timeout = '2s'",
    )
    .unwrap();
}

pub struct Run {
    sim: Sim,
    disk: Disk,
    rng: Rng,
    audit: Audit,
    /// The latest client of each name.
    clients: Vec<(&'static str, Client)>,
    /// Where most logins go, so that players meet.
    home: u32,
    prints: bool,
}

fn boot(disk: &Disk, rng: &mut Rng) -> Sim {
    disk.set_fault(None);
    let mut sim = CONFIG.with(|config| Sim::with_disk(market(), config, rng.u64(..), disk)).unwrap();
    sim.allow_panics();
    sim.set_jitter(Duration::from_millis([5, 5, 40, 200][rng.usize(..4)]));
    sim
}

impl Run {
    /// Gives what happened.
    pub fn play(seed: u64, prints: bool) -> BTreeSet<&'static str> {
        let (mut rng, disk, mut audit) = (Rng::with_seed(seed), Disk::default(), Audit::default());
        audit.leaks = rng.u8(..3) == 0;
        let mut run = Self { sim: boot(&disk, &mut rng), disk, rng, audit, clients: Vec::new(), home: 0, prints };
        run.home = run.place();
        run.log_in_all();
        for number in 0..MOVES {
            run.make_move(number);
            let pause = [0, 0, 0, 0, 3, 30, 110, 300][run.rng.usize(..8)];
            run.wait(Duration::from_millis(pause), |_| false);
        }
        run.recover();
        run.audit.seen
    }

    /// Audits the disk after every event, and before any client acts on what it has heard.
    fn wait(&mut self, limit: Duration, done: impl Fn(&Sim) -> bool) -> bool {
        let end = self.sim.now() + limit;
        loop {
            let (audit, clients) = (&mut self.audit, &self.clients);
            let stopped = self.sim.run_until(end - self.sim.now(), |sim| {
                audit.check(&self.disk);
                done(sim) || clients.iter().any(|it| sim.has_message(it.1))
            });
            if !stopped || done(&self.sim) {
                return stopped;
            }
            for &(name, client) in &self.clients {
                self.sim.heard(client).into_iter().for_each(|reply| self.audit.hear(name, reply));
                let reason = self.sim.close_reason(client);
                assert_ne!(reason, Some(Reason::Shutdown), "the shard has stopped by itself");
                self.audit.seen.extend(reason.map(|reason| reason.label()));
            }
        }
    }

    fn place(&mut self) -> u32 {
        [0, 1, 3, WILDS][self.rng.usize(..3 + usize::from(self.audit.leaks))]
    }

    fn name(&mut self) -> &'static str {
        NAMES[self.rng.usize(..CHARACTERS.len() + usize::from(self.audit.leaks))]
    }

    fn log_in(&mut self, name: &'static str) {
        let place = if self.rng.u8(..5) == 0 { self.place() } else { self.home };
        let client = self.sim.knock(name, place);
        self.clients.push((name, client));
    }

    fn log_in_all(&mut self) {
        NAMES[..CHARACTERS.len() + usize::from(self.audit.leaks)].iter().for_each(|name| self.log_in(name));
        self.wait(MOMENT, |_| false);
    }

    fn make_move(&mut self, number: u32) {
        let (name, roll) = (self.name(), self.rng.u8(..100));
        let client = self.clients.iter().rfind(|it| it.0 == name && !self.sim.is_closed(it.1)).map(|it| it.1);
        let act = self.act(number);
        if self.prints {
            println!("{:?}: {name} as {client:?} rolls {roll}, {act:?}", self.sim.now());
        }
        match (roll, client) {
            (0, _) => self.restart(),
            (1, _) => self.fail_store(),
            (2, _) => self.sim.slow_store(Duration::from_millis(self.rng.u64(..1000))),
            (3..7, _) => self.heal(),
            (7..9, _) | (_, None) => self.log_in(name),
            (9..12, Some(client)) => self.sim.disconnect(client),
            (12..14, Some(client)) => self.reopen(client, number),
            (_, Some(client)) => self.sim.send(client, act),
        }
    }

    fn act(&mut self, number: u32) -> Act {
        let (other, key, place) = (self.name(), KEYS[self.rng.usize(..2)], self.place());
        match self.rng.u8(..100) {
            0..20 => give(other),
            20..29 => Act::Drop,
            29..38 => Act::Pick,
            38..40 => Act::Note(number),
            40..48 => Act::Commit(number, other.into()),
            48..52 => travel(place),
            52..55 => Act::Travel(place, other.into()),
            55..60 => travel(self.home),
            60..68 => post(key),
            68..78 => ask("take", key, self.rng.u32(..2) * 1000),
            78..80 => ask("read", key, 500),
            80..82 => Act::Cancel,
            82..85 => Act::Auction,
            85..88 => Act::Restock,
            88..91 => Act::Bequeath,
            91..98 => trap(TRAPS[self.rng.usize(..TRAPS.len())]),
            _ => Act::Spoil(["bag", "ground"][self.rng.usize(..2)].into(), self.rng.bool()),
        }
    }

    /// If the client is in an instance, that closes with a change unsaved while somebody else asks for it.
    fn reopen(&mut self, client: Client, number: u32) {
        for act in [Act::Drop, Act::CloseMap, travel(self.home), Act::Note(number)] {
            self.sim.send(client, act);
        }
        self.sim.stall(0, MOMENT);
        let name = self.name();
        self.log_in(name);
    }

    fn fail_store(&mut self) {
        self.disk.set_fault(Some(if self.rng.bool() { DiskFault::Refuses } else { DiskFault::LosesAnswers }));
    }

    fn heal(&mut self) {
        self.audit.seen.extend(self.sim.stats().store.paused.then_some("paused"));
        self.disk.set_fault(None);
        self.sim.slow_store(Duration::ZERO);
    }

    /// Ends the shard between any two events, and starts another on its disk.
    fn restart(&mut self) {
        for _ in 0..self.rng.u8(..10) {
            self.sim.step();
            self.audit.check(&self.disk);
        }
        let stopped = (self.rng.u8(..4) == 0).then(|| self.sim.stop());
        self.audit.seen.insert(stopped.map_or("crash", |it| if it.is_ok() { "clean stop" } else { "failed stop" }));
        let nothing = Sim::new(mapbound::Game::<crate::mistakes::Forgetful>::new(|_| unreachable!()), 0);
        std::mem::replace(&mut self.sim, nothing).crash();
        self.audit.check(&self.disk);
        (self.sim, self.clients) = (boot(&self.disk, &mut self.rng), Vec::new());
        self.log_in_all();
    }

    /// With the store healed, everyone leaves, and a new login can take every tuple and commit.
    fn recover(&mut self) {
        if self.rng.bool() {
            self.restart();
        }
        self.heal();
        self.sim.set_jitter(Duration::from_millis(5));
        std::mem::take(&mut self.clients).into_iter().for_each(|(_, client)| self.sim.disconnect(client));
        let is_idle =
            |it: mapbound::Stats| it.players + it.connections + it.tuple_waiters + it.store.unsaved_bytes == 0;
        let settles = (0..120).any(|_| !self.wait(SECOND / 2, |_| false) && is_idle(self.sim.stats()));
        assert!(settles, "the shard does not settle: {:?}", self.sim.stats());
        self.wait(SECOND, |_| false);
        let client = self.sim.join(CHARACTERS[self.rng.usize(..CHARACTERS.len())], 4);
        for key in KEYS {
            let posted = self.sim.posted(key);
            posted.iter().for_each(|_| self.sim.send(client, ask("take", key, 0)));
            posted.into_iter().for_each(|item| assert_eq!(self.sim.recv::<Reply>(client), Reply::Found(item)));
        }
        self.sim.send(client, commit(MOVES));
        assert!(self.wait(SECOND, |sim| sim.has_message(client)), "a commit is not acknowledged");
        assert_eq!((self.sim.recv(client), self.sim.posted("")), (Reply::Durable(MOVES), Vec::new()));
    }
}
