//! Splits a program into two processes on two cores: its bots, and a copy of itself that serves and measures.
//!
//! The server times itself from when every bot is in, and the bots play on until after it has finished.

use super::{Span, announce, wait_for};
use crate::load::seconds;
use crate::peer;
use crate::runner::{Figures, Process};
use crate::sys::{self, LOAD_CORE, SERVER_CORE};
use anyhow::{Error, Result, ensure};
use clap::Args;
use mapbound::Shard;
use mapbound::client::bot::{Plan, Report, Scenario, Swarm};
use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

/// How much longer the bots play than the server measures, since the two start apart.
const OVERRUN: Duration = Duration::from_millis(500);

/// The flags of a program that has a server and bots.
#[derive(Args)]
pub struct Rig {
    #[command(flatten)]
    /// How long to measure.
    pub span: Span,
    /// Seconds of play before measuring starts
    #[arg(long, default_value = "1", value_parser = seconds)]
    pub warm: Duration,
    /// Let the server and the bots run on any core, not on cores 0 and 1
    #[arg(long)]
    unpinned: bool,
    /// Be the server
    #[arg(long, hide = true)]
    pub serve: bool,
}

impl Rig {
    /// How long the bots play.
    pub fn play_time(&self) -> Duration {
        self.warm + self.span.secs + OVERRUN
    }

    /// The server's part: calls `measure` with the time to take while `players` are on `shard`, and stops the shard
    /// once they have left.
    pub fn measure<T>(&self, shard: Shard, players: usize, measure: fn(&Shard, Duration) -> Result<T>) -> Result<T> {
        announce(&shard);
        wait_for(&shard, "the bots to log in", |stats| stats.players == players)?;
        std::thread::sleep(self.warm);
        let (measured, stayed) = (measure(&shard, self.span.secs)?, shard.stats().players);
        ensure!(stayed == players, "only {stayed} of {players} bots stayed to the end");
        wait_for(&shard, "the bots to leave", |stats| stats.connections == 0)?;
        shard.stop()?;
        Ok(measured)
    }

    /// The bots' part: starts the server and plays `S` on it with these flags. Fails unless every check held.
    ///
    /// Gives the bots' report, and the server's figures with `load_cpu` added.
    pub fn play<S: Scenario>(&self, players: usize, flags: &str) -> Result<(Report, Figures)> {
        self.play_on::<S>(self.start_self(&[])?, players, flags)
    }

    /// Starts a copy of this program as the server, with these further arguments.
    pub fn start_self(&self, arguments: &[&str]) -> Result<Process> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).arg("--serve").args(arguments);
        self.start(command)
    }

    /// Starts a server on its core, and moves this thread, and those that it starts, to the other.
    pub fn start(&self, command: Command) -> Result<Process> {
        let server = Process::spawn(command, (!self.unpinned).then_some(SERVER_CORE))?;
        if !self.unpinned {
            sys::pin(LOAD_CORE)?;
        }
        Ok(server)
    }

    /// As [`play`](Self::play), on a server that has been started.
    pub fn play_on<S: Scenario>(&self, server: Process, players: usize, flags: &str) -> Result<(Report, Figures)> {
        Self::play_for::<S>(self.play_time(), server, players, super::bot_flags::<S>(flags)?)
    }

    /// The bots for a server that has been started.
    pub fn swarm<S: Scenario>(server: &mut Process, players: usize, flags: S::Flags) -> Result<Swarm<S>> {
        let plan = Plan::new(SocketAddr::new(peer::ADDRESS.ip(), server.port()?), players);
        Swarm::new(plan, flags).map_err(Error::from_boxed)
    }

    /// As [`play_on`](Self::play_on), for any length of time.
    pub fn play_for<S: Scenario>(
        length: Duration,
        mut server: Process,
        players: usize,
        flags: S::Flags,
    ) -> Result<(Report, Figures)> {
        Self::finish(Self::swarm::<S>(&mut server, players, flags)?.run(length)?, server)
    }

    /// Fails unless every check of the bots held. Adds the server's figures to their report.
    pub fn finish(report: Report, mut server: Process) -> Result<(Report, Figures)> {
        if let Some((check, cause)) = report.checks.iter().find_map(|check| Some((check, check.cause.as_ref()?))) {
            // A server's crash explains more than the bots' complaint about it.
            let crash = server.ensure_running().err().map_or_default(|crash| format!("; {crash}"));
            anyhow::bail!("the bots' `{}` check failed: {cause}{crash}", check.name);
        }
        ensure!(report.passed, "the bots did not finish their checks");
        let mut figures = server.figures(Duration::ZERO)?;
        figures.insert("load_cpu".to_owned(), report.bot_cpu);
        Ok((report, figures))
    }
}
