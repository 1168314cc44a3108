//! The plaza over ENet: a server on one core, and stock libenet clients on another.

use super::benchmark::{Benchmark, Column, Variant};
use super::build::Binaries;
use super::plaza::{CPU, LOAD_CPU, MEMORY, PER_PLAYER, WORLD, allow_connections};
use super::servers::{Kind, Server, Transport};
use super::{Bench, build};
use crate::load::Workload;
use anyhow::Result;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const TOWNS: Workload = Workload { players: 1000, maps: 10, rate: 10.0, payload: 16 };
const PARTIES: Workload = Workload { players: 3000, maps: 150, rate: 10.0, payload: 16 };

const EVERY: &[Kind] = &[Kind::Libenet, Kind::Floor, Kind::Mapbound];
/// The floor never resends.
const RESENDING: &[Kind] = &[Kind::Libenet, Kind::Mapbound];

pub const ENET_PLAZAS: &[EnetPlaza] = &[
    EnetPlaza { name: "enet-towns", workload: TOWNS, delivery: "unreliable", able: EVERY },
    EnetPlaza { name: "enet-parties", workload: PARTIES, delivery: "unreliable", able: EVERY },
    EnetPlaza { name: "enet-towns-reliable", workload: TOWNS, delivery: "reliable", able: RESENDING },
    EnetPlaza { name: "enet-parties-reliable", workload: PARTIES, delivery: "reliable", able: RESENDING },
    // The others stop at 4,095 peers.
    EnetPlaza { name: "enet-world", workload: WORLD, delivery: "unreliable", able: &[Kind::Mapbound] },
];

const COLUMNS: &[Column] = &[
    CPU,
    Column { key: "delivered_percent", heading: "Delivered, %", decimals: 2 },
    Column { key: "delivered_per_sec", heading: "Deliveries a second", decimals: 0 },
    MEMORY,
    PER_PLAYER,
    LOAD_CPU,
];

#[derive(Clone, Copy)]
pub struct EnetPlaza {
    pub name: &'static str,
    workload: Workload,
    /// As the load's last argument.
    delivery: &'static str,
    /// The servers that can play it.
    able: &'static [Kind],
}

impl EnetPlaza {
    /// Builds the servers and the load, and makes room for the sockets.
    pub fn prepare(self, bench: &Bench, binaries: &mut Binaries) -> Result<Benchmark> {
        allow_connections(self.workload.players)?;
        let servers = bench.build_servers(self.name, self.able, Transport::Enet, binaries)?;
        let load = build::enet("load")?;
        let variant = |server: &Server| {
            let (label, server, load, span) = (server.label.clone(), server.clone(), load.clone(), bench.secs);
            let measure = move || {
                let command = |port, pid| Ok(self.load_command(&load, port, pid, [server.warm_up, span]));
                server.measure(self.workload.maps, span, command)
            };
            Variant { label, baseline: 0, measure: Box::new(measure) }
        };
        Ok(Benchmark {
            name: self.name.to_owned(),
            about: format!("{}, in {} ENet packets", self.workload, self.delivery),
            columns: COLUMNS,
            baseline_name: servers[0].label.clone(),
            variants: servers.iter().map(variant).collect(),
        })
    }

    fn load_command(self, load: &Path, port: u16, pid: u32, spans: [Duration; 2]) -> Command {
        let (Workload { players, maps, rate, payload }, [warm, secs]) =
            (self.workload, spans.map(|it| it.as_secs_f64()));
        let mut command = Command::new(load);
        command.args(format!("{port} {pid} {players} {maps} {rate} {payload} {warm} {secs}").split(' '));
        command.arg(self.delivery);
        command
    }
}
