//! What WebSocket, TLS and resumable sessions cost: one plaza workload, played in several ways.

use super::Bench;
use super::benchmark::{Benchmark, Column, Variant};
use super::build::Binaries;
use super::plaza::{CPU, IDLE, LOAD_CPU, MEMORY, P50, P99, PER_PLAYER, Run, TOWNS, allow_connections};
use super::servers::{Kind, Server, Transport};
use crate::load::Workload;
use anyhow::Result;

const TCP: Row = Row { label: "TCP", kind: Kind::Mapbound, transport: Transport::Tcp, flags: &[], baseline: 0 };
const WS: Row = Row { label: "WebSocket", transport: Transport::Ws, ..TCP };
const TLS: Row = Row { label: "TLS", transport: Transport::Tls, ..TCP };
const WSS: Row = Row { label: "WebSocket over TLS", transport: Transport::Wss, ..TCP };
const NODE: Row = Row { label: "Node ws", kind: Kind::Node, ..WS };

const SPEED_COLUMNS: &[Column] = &[CPU, P50, P99, LOAD_CPU];
const HANDSHAKES: Column = Column { key: "handshakes_per_s", heading: "Handshakes a second", decimals: 0 };

pub const LAYERED_PLAZAS: &[LayeredPlaza] = &[
    LayeredPlaza {
        name: "ws-towns",
        workload: TOWNS,
        columns: SPEED_COLUMNS,
        baseline_name: "TCP, or to the row in brackets",
        rows: &[
            TCP,
            WS,
            Row { label: "WebSocket, resumable (WebSocket)", flags: &["--resumable"], baseline: 1, ..WS },
            Row { label: "Node ws (WebSocket)", baseline: 1, ..NODE },
        ],
    },
    LayeredPlaza {
        name: "tls-towns",
        workload: TOWNS,
        columns: SPEED_COLUMNS,
        baseline_name: "TCP",
        rows: &[TCP, TLS, WSS],
    },
    LayeredPlaza {
        name: "tls-burst",
        workload: TOWNS,
        columns: &[P99, P50, CPU, HANDSHAKES, LOAD_CPU],
        baseline_name: "no burst",
        rows: &[TLS, Row { label: "TLS, 2,000 handshakes at once each second", flags: &["--burst", "2000"], ..TLS }],
    },
    LayeredPlaza {
        name: "ws-idle",
        workload: IDLE,
        columns: &[PER_PLAYER, MEMORY, CPU],
        baseline_name: "TCP",
        rows: &[TCP, WS, TLS, NODE],
    },
];

pub struct LayeredPlaza {
    pub name: &'static str,
    workload: Workload,
    columns: &'static [Column],
    baseline_name: &'static str,
    /// Those of a peer come last, since `--servers` may leave them out.
    rows: &'static [Row],
}

struct Row {
    label: &'static str,
    kind: Kind,
    transport: Transport,
    /// For the load.
    flags: &'static [&'static str],
    /// The index of the row that this one is divided by.
    baseline: usize,
}

impl LayeredPlaza {
    /// Makes room for the connections. Each row is played by every `--mapbound` binary, if there are any.
    pub fn prepare(&self, bench: &Bench, binaries: &mut Binaries) -> Result<Benchmark> {
        allow_connections(self.workload.players)?;
        let (mut variants, copies) = (Vec::new(), bench.mapbound.len().max(1));
        for row in self.rows.iter().filter(|row| row.kind == Kind::Mapbound || bench.servers.contains(&row.kind)) {
            for (copy, server) in row.kind.build(&bench.mapbound, row.transport, binaries)?.into_iter().enumerate() {
                let label = row.label_on(&server, copies);
                let run = Run::new(self.workload, server, row.flags, bench, binaries);
                let baseline = row.baseline * copies + copy;
                variants.push(Variant { label, baseline, measure: Box::new(move || run.measure()) });
            }
        }
        Ok(Benchmark {
            name: self.name.to_owned(),
            about: self.workload.to_string(),
            columns: self.columns,
            baseline_name: self.baseline_name.to_owned(),
            variants,
        })
    }
}

impl Row {
    fn label_on(&self, server: &Server, copies: usize) -> String {
        if copies > 1 && self.kind == Kind::Mapbound {
            format!("{}: {}", server.label, self.label)
        } else {
            self.label.to_owned()
        }
    }
}
