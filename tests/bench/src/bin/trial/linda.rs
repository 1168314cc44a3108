//! Put-and-take pairs for each second of server CPU, on the Linda port or on Redis.

use anyhow::{Context as _, Result};
use mapbound_bench::pairs::{Dialect, Pairs, free_port};
use mapbound_bench::program::{self, Rig};
use std::process::Command;

/// Loads one server, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// Which server
    #[arg(long, value_enum, default_value = "linda")]
    server: Dialect,
    /// How many operations each connection has in flight
    #[arg(long, value_name = "N", default_value_t = 64)]
    depth: usize,
    /// How many connections there are
    #[arg(long, value_name = "N", default_value_t = 50)]
    connections: u16,
    #[command(flatten)]
    rig: Rig,
}

fn serve() -> Result<()> {
    let config = program::config(&[("linda.listen", "127.0.0.1:0".into())])?;
    let shard = mapbound_cli::game(&config)?.start(&config)?;
    println!("{}{}", mapbound_bench::peer::LISTENING, shard.addresses_of("linda")[0]);
    loop {
        std::thread::park();
    }
}

pub fn main(flags: Flags) -> Result<()> {
    let Flags { server: dialect, depth, connections, rig } = flags;
    if rig.serve {
        return serve();
    }
    let (server, port) = if dialect == Dialect::Redis {
        let (mut redis, port) = (Command::new("redis-server"), free_port()?);
        redis.args(["--bind", "127.0.0.1", "--save", "", "--appendonly", "no", "--port", &port.to_string()]);
        (rig.start(redis).context("this needs Debian's redis-server")?, port)
    } else {
        let mut shard = rig.start_self(&[])?;
        let port = shard.port()?;
        (shard, port)
    };
    let mut pairs = Pairs::connect(port, dialect, connections, depth)?;
    pairs.run(rig.warm)?;
    let [per_sec, cpu, load_cpu] = pairs.measure(server.id(), rig.span.secs)?;
    program::print([
        ("pairs_per_cpu_sec", per_sec / cpu),
        ("pairs_per_sec", per_sec),
        ("cpu", cpu),
        ("load_cpu", load_cpu),
    ])
}
