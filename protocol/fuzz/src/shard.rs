//! A simulated shard that sends every message back, the login included. Its limits are low enough to be met.

use mapbound::Config;
use mapbound::prelude::*;
use mapbound::testing::{Client, Sim};
use std::time::Duration;

/// The longest body that either port takes.
pub const FRAME_BYTES_MAX: usize = 300;

/// What a shard and its few clients may hold at once.
pub const HELD_BYTES_MAX: usize = 2 << 20;

/// The secret of a shard that has one.
pub const SECRET: &str = "0123456789abcdef";

const INBOX_BYTES_MAX: usize = 512;

thread_local!(static CONFIGS: [Config; 2] = configs());

/// Without a secret, and with one.
fn configs() -> [Config; 2] {
    let open = format!(
        "limits = {{ frame_bytes_max = {FRAME_BYTES_MAX}, inbox_bytes_max = {INBOX_BYTES_MAX}, \
                     input_messages_per_sec = 100, input_bytes_per_sec = 8192 }}
         login.timeout = '5min'
         resume = {{ grace = '6s', silence = '2s', replay_bytes_max = 16384 }}
         [linda]
         frame_bytes_max = {FRAME_BYTES_MAX}
         tuple_bytes_max = 200
         tuples_per_key_max = 8
         total_bytes_max = 4096
         waiters_per_client_max = 8"
    );
    let guarded = format!("{open}\nsecret = '{SECRET}'");
    [open, guarded].map(|text| Config::parse(&text).expect("the settings are valid"))
}

struct Parrot(Vec<u8>);

impl Player for Parrot {
    type Message<'a> = Rest<'a>;

    fn on_login(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(Rest(&self.0));
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, message: Rest) -> Result {
        cx.reply(message);
        Ok(())
    }
}

struct Cage;

impl Scene for Cage {
    type Player = Parrot;
}

/// Starts one. The seed decides how its work interleaves.
pub fn start(seed: u8, has_secret: bool) -> Sim {
    let game = Game::new(|login| Ok(Step::enter(0, Parrot(login.message::<Rest>()?.0.to_vec())))).map(0, || Cage);
    CONFIGS
        .with(|configs| Sim::with_config(game, &configs[usize::from(has_secret)], seed.into()))
        .expect("the game can start")
}

/// Lets time pass. The shard may not spin, nor read more than it has room for.
pub fn run_for(sim: &mut Sim, millis: u64) {
    let mut events = 0;
    sim.run_until(Duration::from_millis(millis), |_| {
        events += 1;
        assert!(events < 10_000 + millis, "the shard spins");
        false
    });
    // A vector that grows may double.
    let stats = sim.stats();
    assert!(stats.inbox_bytes <= 2 * INBOX_BYTES_MAX * stats.connections, "{stats:?}");
}

/// Cuts off every client, after which the shard must let go of all that it held for them.
pub fn assert_nothing_stays(mut sim: Sim, clients: impl IntoIterator<Item = Client>) {
    clients.into_iter().for_each(|client| sim.disconnect(client));
    let held = |sim: &Sim| {
        let stats = sim.stats();
        [stats.connections, stats.players, stats.inbox_bytes, stats.backlog_bytes, stats.tuple_waiters]
    };
    for millis in [0, 300, 2_000, 5_000, 30_000] {
        run_for(&mut sim, millis);
        if held(&sim) == [0; 5] {
            return;
        }
    }
    panic!("the clients have gone, and the shard still has {:?}", sim.stats());
}
