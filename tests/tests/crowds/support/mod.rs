//! The scripted game in the test kit, with an [`Eye`] for each client.

mod audit;
mod eye;
mod game;

pub use audit::{News, Record, distance};
pub use eye::{DELAY_MAX, Eye};
pub use game::*;
pub use mapbound::prelude::*;
pub use mapbound::protocol::Lane;
pub use mapbound::testing::{Client, Sim};
pub use mapbound::{Config, Entities, Rng};
pub use std::time::Duration;

use std::collections::BTreeMap;
use std::sync::mpsc;

pub const TICK: Duration = Duration::from_millis(100);

pub struct World<const D: usize = 2> {
    pub sim: Sim,
    pub script: Script<D>,
    pub eyes: BTreeMap<Client, Eye>,
}

impl World {
    pub fn flat() -> Self {
        Self::new("", Lane(0), 0)
    }
}

impl<const D: usize> World<D> {
    pub fn new(config: &str, lane: Lane, seed: u64) -> Self {
        let script = Script::default();
        let sim = Sim::with_config(script.game(TICK, lane), &Config::parse(config).unwrap(), seed).unwrap();
        Self { sim, script, eyes: BTreeMap::new() }
    }

    /// A client that has sent its login.
    pub fn knock(&mut self, hero: Hero) -> Client {
        let client = self.sim.connect();
        self.sim.send(client, hero);
        self.eyes.insert(client, Eye::default());
        client
    }

    /// A client that is on map 0, at `x`.
    pub fn join(&mut self, name: u32, x: f32) -> Client {
        let client = self.knock(Hero { name, map: 0, at: [x, 0.0, 0.0] });
        self.run(3);
        client
    }

    pub fn eye(&mut self, client: Client) -> &mut Eye {
        self.eyes.get_mut(&client).unwrap()
    }

    /// The records that a client has been sent since this was last asked.
    pub fn news(&mut self, client: Client) -> Vec<News> {
        self.eye(client).audit.records.drain(..).map(|record| record.news).collect()
    }

    pub fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.sim.run_for(TICK);
            let journals = self.script.journals();
            for (&client, eye) in &mut self.eyes {
                while let Some(Rest(message)) = self.sim.try_recv(client) {
                    eye.receive(message, &journals);
                }
                eye.advance(&journals);
                assert_eq!(self.sim.close_reason(client), None);
            }
        }
    }

    /// Has map 0 run `deed`, and runs until the end of that tick.
    pub fn direct<T: Send + 'static>(
        &mut self,
        deed: impl FnOnce(&mut Entities<Body, D>, &mut Context<Hero>) -> T + Send + 'static,
    ) -> T {
        let (mut deed, (done, outcome)) = (Some(deed), mpsc::channel());
        self.script.repeat(0, move |entities, cx| done.send(deed.take().unwrap()(entities, cx)).is_err());
        let mut tries = (0..3).map(|_| {
            self.run(1);
            outcome.try_recv()
        });
        tries.find_map(Result::ok).expect("the map ticks")
    }

    pub fn assert_true(&self) {
        let journals = self.script.journals();
        self.eyes.values().for_each(|eye| eye.assert_true(&journals));
    }
}
