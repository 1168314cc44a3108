//! The servers that play the plaza, and how each is built and started.

use super::benchmark::Figures;
use super::build;
use super::process::Process;
use crate::peer;
use crate::sys::{LOAD_CORE, SERVER_CORE};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Lets a server finish starting, so that what it allocates then is not put down to the players.
const SETTLE: Duration = Duration::from_millis(500);

/// What the players connect over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Tcp,
    Enet,
}

/// A server that `--servers` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// One libenet host that shares each packet among its recipients
    Libenet,
    /// The same system calls with nothing around them
    Floor,
    /// `mapbound serve` with its default settings
    Mapbound,
    /// Tasks on tokio that share one buffer per tick
    Tokio,
    /// One Netty event loop that shares one buffer per tick
    Netty,
}

/// A server that is built and ready to start.
#[derive(Clone)]
pub struct Server {
    pub label: String,
    /// How long it is loaded before measuring starts.
    pub warm_up: Duration,
    program: PathBuf,
    /// All but the last argument, which is the number of maps.
    arguments: Vec<String>,
}

impl Kind {
    /// Builds the server. Mapbound is one server for each `prebuilt` binary instead, if there are any.
    pub fn build(self, prebuilt: &[PathBuf], transport: Transport) -> Result<Vec<Server>> {
        let server = match self {
            Self::Libenet => Server::new("libenet", build::enet("libenet")?, &[]),
            Self::Floor if transport == Transport::Enet => Server::new("floor", build::enet("floor")?, &[]),
            Self::Floor => Server::new("floor", build::binary("floor")?, &[]),
            Self::Tokio => Server::new("tokio", build::binary("tokio-peer")?, &[]),
            Self::Netty => {
                let arguments = ["-Dio.netty.leakDetection.level=disabled", "-cp", &build::netty()?, "Plaza"];
                // The JIT compiler needs longer to settle.
                Server { warm_up: Duration::from_secs(6), ..Server::new("netty", "java".into(), &arguments) }
            }
            Self::Mapbound if prebuilt.is_empty() => {
                Server::mapbound("mapbound", build::binary("mapbound")?, transport)
            }
            Self::Mapbound => return prebuilt.iter().map(|path| Server::prebuilt(path, transport)).collect(),
        };
        Ok(vec![server])
    }
}

impl Server {
    fn new(label: &str, program: PathBuf, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&argument| argument.to_owned()).collect();
        Self { label: label.to_owned(), warm_up: Duration::from_secs(2), program, arguments }
    }

    fn mapbound(label: &str, program: PathBuf, transport: Transport) -> Self {
        let listener = if transport == Transport::Enet { "--enet" } else { "--listen" };
        Self::new(label, program, &["serve", listener, &peer::ADDRESS.to_string(), "--plazas"])
    }

    fn prebuilt(path: &Path, transport: Transport) -> Result<Self> {
        let label = path.display().to_string();
        ensure!(path.is_file(), "--mapbound {label}: there is no such file");
        let program = path.canonicalize().with_context(|| format!("--mapbound {label}"))?;
        Ok(Self::mapbound(&label, program, transport))
    }

    /// Starts the server afresh, and gives the figures of the load that `load` makes from its port and process id.
    pub fn measure(
        &self,
        maps: usize,
        span: Duration,
        load: impl FnOnce(u16, u32) -> Result<Command>,
    ) -> Result<Figures> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(maps.to_string());
        let mut server = Process::spawn(command, Some(SERVER_CORE))?;
        let port = server.port()?;
        std::thread::sleep(SETTLE);
        let figures = Process::spawn(load(port, server.id())?, Some(LOAD_CORE))?.figures(self.warm_up + span);
        // A server's crash explains more than the load's complaint about it.
        server.ensure_running()?;
        figures
    }
}
