//! Installs and runs the Colyseus peer in `colyseus/`, with its own load.

use crate::program::Rig;
use crate::runner::{Figures, Process};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const REMEDY: &str = "the Colyseus peer needs Node 18 or later; install Debian's nodejs and npm";
const MANIFEST: &str = include_str!("../colyseus/package.json");
const SCRIPTS: [(&str, &str); 3] = [
    ("field.js", include_str!("../colyseus/field.js")),
    ("load.js", include_str!("../colyseus/load.js")),
    ("state.js", include_str!("../colyseus/state.js")),
];

/// Walks `players` on the peer, and gives the figures of its load.
pub fn measure(rig: &Rig, players: usize) -> Result<Figures> {
    let folder = install()?;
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

/// Puts the peer in a folder beside this program. Its packages are fetched only when the manifest has changed.
fn install() -> Result<PathBuf> {
    Command::new("node").arg("--version").output().context(REMEDY)?;
    let folder = std::env::current_exe()?.with_file_name("colyseus-peer");
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    SCRIPTS.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let installed = folder.join("node_modules/.installed.json");
    if fs::read_to_string(&installed).ok().as_deref() != Some(MANIFEST) {
        fetch_packages(&folder)?;
        fs::write(installed, MANIFEST)?;
    }
    Ok(folder)
}

fn fetch_packages(folder: &Path) -> Result<()> {
    fs::write(folder.join("package.json"), MANIFEST)?;
    let mut npm = Command::new("npm");
    npm.args(["install", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]).current_dir(folder);
    let output = npm.output().context(REMEDY)?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`npm install` failed in {}: {log}", folder.display());
    Ok(())
}
