//! Installs and runs the Colyseus peer in `colyseus/`, with its own load.

use crate::program::Rig;
use crate::runner::{Figures, Process};
use anyhow::Result;
use std::process::Command;

const MANIFEST: &str = include_str!("../colyseus/package.json");
const SCRIPTS: [(&str, &str); 3] = [
    ("field.js", include_str!("../colyseus/field.js")),
    ("load.js", include_str!("../colyseus/load.js")),
    ("state.js", include_str!("../colyseus/state.js")),
];

/// Walks `players` on the peer, and gives the figures of its load.
pub fn measure(rig: &Rig, players: usize) -> Result<Figures> {
    let folder = crate::node::install("colyseus-peer", MANIFEST, &SCRIPTS)?;
    let node = |script| {
        let mut command = Command::new("node");
        command.arg(folder.join(script)).env("NODE_ENV", "production");
        command
    };
    let mut server = rig.start(node("field.js"))?;
    let mut load = node("load.js");
    load.args([server.port()?.into(), server.id().into(), players as u64].map(|number| number.to_string()));
    load.args([rig.warm, rig.span.secs].map(|time| time.as_secs_f64().to_string()));
    // It inherits this thread's core, which is the load's by now.
    let figures = Process::spawn(load, None)?.figures(rig.play_time());
    server.ensure_running()?;
    figures
}
