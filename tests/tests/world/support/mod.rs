//! A scripted game, and ways to run it in the test kit and on real threads.

mod cast;
pub mod log;
mod script;

pub use cast::{Actor, Note, Stage, character, failed, name, note};
pub use log::Log;
pub use mapbound::prelude::*;
pub use mapbound::testing::{Client, Sim};
pub use script::{Script, crash};
pub use std::time::Duration;

use mapbound::{Config, MapStats, Shard};
use std::ops::{Deref, DerefMut};
use std::sync::mpsc;
use std::time::Instant;

pub const MS: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
/// The default period.
pub const TICK: Duration = Duration::from_millis(100);
/// How long anything may take before a test fails.
pub const PATIENCE: Duration = Duration::from_secs(20);
pub const NOTHING: [&str; 0] = [];

/// The scripted game in the test kit.
pub struct World {
    sim: Sim,
    pub script: Script,
}

/// | Blueprint | Maps | |
/// |---|---|---|
/// | room | 0 to 3 | |
/// | hall | 10 | exits to 0 |
/// | den | 20 | sleeps |
/// | booth | 30 | holds two |
/// | cave | instances | sleeps, exits to 0, is freed after 2 s |
pub fn usual_maps(script: &Script) -> Game<Actor> {
    script
        .game()
        .blueprint(script.blueprint("room").maps(0..4))
        .blueprint(script.blueprint("hall").maps([10]).exit(0))
        .blueprint(script.blueprint("den").maps([20]).sleep_when_empty())
        .blueprint(script.blueprint("booth").maps([30]).players_max(2))
        .blueprint(script.blueprint("cave").sleep_when_empty().exit(0).empty_timeout(2 * SECOND))
}

impl World {
    pub fn new() -> Self {
        Self::with("")
    }

    pub fn with(config: &str) -> Self {
        Self::of(usual_maps, config, 0)
    }

    pub fn of(game: impl FnOnce(&Script) -> Game<Actor>, config: &str, seed: u64) -> Self {
        let script = Script::default();
        Self { sim: Sim::with_config(game(&script), &Config::parse(config).unwrap(), seed).unwrap(), script }
    }

    /// A client that has sent its login.
    pub fn knock(&mut self, name: &str, place: impl ToString) -> Client {
        let client = self.connect();
        self.send(client, format!("{name} {}", place.to_string()));
        client
    }

    #[track_caller]
    pub fn join(&mut self, name: &str, place: impl ToString) -> Client {
        let (place, client) = (place.to_string(), self.knock(name, place));
        self.expect(client, &[&format!("in {}", place.rsplit(':').next().unwrap())]);
        client
    }

    pub fn send_all(&mut self, client: Client, lines: &[&str]) {
        lines.iter().for_each(|line| self.send(client, line));
    }

    /// Waits for these lines, with nothing before or between them.
    #[track_caller]
    pub fn expect(&mut self, client: Client, lines: &[&str]) {
        for line in lines {
            assert_eq!(self.recv::<String>(client), *line);
        }
    }

    /// Sends a line and waits for its answer.
    #[track_caller]
    pub fn ask(&mut self, client: Client, line: &str) -> String {
        self.send(client, line);
        self.recv(client)
    }

    /// All that has reached a client by a second from now.
    pub fn drain(&mut self, client: Client) -> Vec<String> {
        self.run_for(SECOND);
        std::iter::from_fn(|| self.try_recv(client)).collect()
    }

    /// Sends a message that makes the client's player run `deed`. No time passes.
    pub fn cue(&mut self, client: Client, deed: impl FnOnce(&mut Actor, &mut PlayerContext<Actor>) + Send + 'static) {
        self.sim.send(client, self.script.cue(deed));
    }

    /// Has a player run `deed`, and stops right after that tick.
    #[track_caller]
    pub fn act<T: Send + 'static>(
        &mut self,
        client: Client,
        deed: impl FnOnce(&mut Actor, &mut PlayerContext<Actor>) -> T + Send + 'static,
    ) -> T {
        let (done, result) = mpsc::channel();
        self.cue(client, move |actor, cx| _ = done.send(deed(actor, cx)));
        self.await_result(&result)
    }

    /// Has a scene run `deed` in its next tick. No time passes.
    pub fn cue_scene(
        &mut self,
        map: u32,
        deed: impl FnOnce(&mut Stage, &mut SceneContext<Stage>, &mut Players<Actor>) + Send + 'static,
    ) {
        self.script.pages().scene_deeds.insert(map.into(), Box::new(deed));
    }

    /// Has a scene run `deed`, and stops right after that tick.
    #[track_caller]
    pub fn direct<T: Send + 'static>(
        &mut self,
        map: u32,
        deed: impl FnOnce(&mut Stage, &mut SceneContext<Stage>) -> T + Send + 'static,
    ) -> T {
        let (done, result) = mpsc::channel();
        self.cue_scene(map, move |stage, cx, _| _ = done.send(deed(stage, cx)));
        self.await_result(&result)
    }

    /// Runs until the journal has a line that holds `part`.
    #[track_caller]
    pub fn await_line(&mut self, part: &str) {
        assert!(self.sim.run_until(PATIENCE, |_| self.script.count(part) > 0), "no hook noted `{part}`");
    }

    /// Makes a map's next tick take `time`, and waits until it has begun.
    pub fn freeze(&mut self, map: u32, time: Duration) {
        self.stall(map, time);
        self.run_for(TICK + 10 * MS);
    }

    pub fn map(&self, map: impl Into<MapId>) -> Option<MapStats> {
        self.stats().maps.remove(&map.into())
    }

    pub fn instances(&self) -> Vec<MapId> {
        self.stats().maps.into_keys().filter(|map| map.0 >= 1 << 30).collect()
    }

    #[track_caller]
    fn await_result<T>(&mut self, result: &mpsc::Receiver<T>) -> T {
        let mut value = None;
        self.run_until(PATIENCE, |_| {
            value = result.try_recv().ok();
            value.is_some()
        });
        value.expect("the deed has run")
    }
}

impl Deref for World {
    type Target = Sim;

    fn deref(&self) -> &Sim {
        &self.sim
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Sim {
        &mut self.sim
    }
}

/// Starts a real shard with two scene threads, on a free port.
pub fn serve(game: Game<Actor>, config: &str) -> Shard {
    let base = "net.listen = '127.0.0.1:0'\nshard.scene_threads = 2\nlimits.connections_max = 100";
    game.start(&Config::parse(&format!("{base}\n{config}")).unwrap()).unwrap()
}

/// A client on a real socket, which has entered `map`.
pub fn dial(shard: &Shard, name: &str, map: u32) -> mapbound::client::Client {
    let mut client = mapbound::client::Client::connect(shard.addresses()[0]).unwrap();
    client.set_timeout(PATIENCE);
    client.send(format!("{name} {map}")).unwrap();
    assert_eq!(client.recv::<String>().unwrap(), format!("in {map}"));
    client
}

/// Waits in real time until `holds`.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(2 * MS);
    }
}
