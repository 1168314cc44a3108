//! `Sim` is the real shard on one thread, with fake clients and a virtual clock. Its seed decides the order of events.

use crate::messages::{Login, Reply, Request};
use crate::{MINE, bots::Miners, game};
use mapbound::client::bot::{Plan, SetupError, Swarm};
use mapbound::{Config, prelude::*, testing::Sim};
use std::time::Duration;

#[test]
fn gold_runs_out_and_grows_back() -> Result {
    let config = Config::parse("game.mine = { gold_max = 1, regrow_secs = 3600 }")?;
    let mut sim = Sim::with_config(game(&config)?, &config, 7)?;
    let ada = sim.connect();
    sim.send(ada, Login { name: "Ada".into() });
    assert_eq!(sim.recv::<Reply>(ada), Reply::Entered { map: MINE });

    sim.send(ada, Request::Dig);
    sim.send(ada, Request::Dig);
    assert_eq!(sim.recv::<Reply>(ada), Reply::Dug { found: 1, gold: 1 });
    assert_eq!(sim.recv::<Reply>(ada), Reply::Dug { found: 0, gold: 1 });

    // This takes no real time. A client that is silent for so long is closed, so another one digs.
    sim.run_for(Duration::from_secs(3600));
    let bob = sim.connect();
    sim.send(bob, Login { name: "Bob".into() });
    sim.send(bob, Request::Dig);
    assert_eq!(sim.recv::<Reply>(bob), Reply::Entered { map: MINE });
    assert_eq!(sim.recv::<Reply>(bob), Reply::Dug { found: 1, gold: 1 });
    Ok(())
}

#[test]
fn everyone_on_the_map_hears_what_is_said() -> Result {
    let mut sim = Sim::new(game(&Config::default())?, 7);
    let clients = ["Ada", "Bob"].map(|name| {
        let client = sim.connect();
        sim.send(client, Login { name: name.into() });
        assert_eq!(sim.recv::<Reply>(client), Reply::Entered { map: MINE });
        client
    });
    sim.send(clients[0], Request::Say { text: "hello".into() });
    for client in clients {
        assert_eq!(sim.recv::<Reply>(client), Reply::Said { name: "Ada".into(), text: "hello".into() });
    }
    Ok(())
}

#[test]
fn bots_play_on_real_sockets_with_the_config_file() -> Result<(), SetupError> {
    let mut config = Config::parse(include_str!("../shard.toml"))?;
    // Port 0 is any free port, so this can run beside a shard.
    config.set("net.listen", "127.0.0.1:0")?;
    config.set("admin.listen", "127.0.0.1:0")?;
    let shard = game(&config)?.start(&config)?;
    let report = Swarm::<Miners>::new(Plan::new(shard.addresses()[0], 10), ())?.run(Duration::from_secs(1))?;
    assert!(report.passed && report.received > 0, "{report}");
    Ok(())
}
