//! The servers that play the plaza, and how each is built and started.

use super::benchmark::Figures;
use super::build::{self, Binaries};
use super::process::Process;
use crate::certificate::Certificate;
use crate::peer;
use crate::sys::{LOAD_CORE, SERVER_CORE};
use anyhow::{Context, Result, ensure};
use mapbound_tests::Services;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Lets a server finish starting, so that what it allocates then is not put down to the players.
const SETTLE: Duration = Duration::from_millis(500);

/// What the players connect over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Tcp,
    Tls,
    Ws,
    Wss,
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
    /// Node's `ws`, writing one ready-framed buffer per tick
    Node,
}

/// A server that is built and ready to start.
#[derive(Clone)]
pub struct Server {
    pub label: String,
    /// How long it is loaded before measuring starts.
    pub warm_up: Duration,
    /// What tells the load how to connect to it.
    pub load_flags: Vec<String>,
    program: PathBuf,
    /// All but the last argument, which is the number of maps.
    arguments: Vec<String>,
    /// It has an admin port, which is watched.
    watched: bool,
    /// It shares a world with a second, empty shard.
    clustered: bool,
}

impl Kind {
    /// Builds the server. Mapbound is one server for each `prebuilt` binary instead, if there are any.
    pub fn build(self, prebuilt: &[PathBuf], transport: Transport, binaries: &mut Binaries) -> Result<Vec<Server>> {
        let server = match self {
            Self::Libenet => Server::new("libenet", build::enet("libenet")?, &[]),
            Self::Floor if transport == Transport::Enet => Server::new("floor", build::enet("floor")?, &[]),
            Self::Floor => Server::new("floor", binaries.want("floor"), &[]),
            Self::Tokio => Server::new("tokio", binaries.want("tokio-peer"), &[]),
            Self::Netty => {
                let arguments = ["-Dio.netty.leakDetection.level=disabled", "-cp", &build::netty()?, "Plaza"];
                // The JIT compiler needs longer to settle.
                Server { warm_up: Duration::from_secs(6), ..Server::new("netty", "java".into(), &arguments) }
            }
            Self::Node => Server {
                warm_up: Duration::from_secs(3),
                load_flags: vec!["--ws".into()],
                ..Server::new("node", "node".into(), &[&build::node_ws()?])
            },
            Self::Mapbound if prebuilt.is_empty() => {
                Server::mapbound("mapbound", binaries.want("mapbound"), transport, &binaries.folder)?
            }
            Self::Mapbound => {
                return prebuilt.iter().map(|path| Server::prebuilt(path, transport, &binaries.folder)).collect();
            }
        };
        Ok(vec![server])
    }
}

impl Server {
    fn new(label: &str, program: PathBuf, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&argument| argument.to_owned()).collect();
        Self {
            label: label.to_owned(),
            warm_up: Duration::from_secs(2),
            load_flags: Vec::new(),
            program,
            arguments,
            watched: false,
            clustered: false,
        }
    }

    /// The same mapbound, with its metrics scraped and its dashboard open.
    pub fn watched(&self) -> Self {
        Self { watched: true, ..self.clone() }
    }

    /// The same mapbound, as a shard of a cluster.
    pub fn clustered(&self) -> Self {
        Self { clustered: true, ..self.clone() }
    }

    /// A certificate, if it needs one, is made in `folder`.
    fn mapbound(label: &str, program: PathBuf, transport: Transport, folder: &Path) -> Result<Self> {
        let (listener, ws, tls) = match transport {
            Transport::Tcp => ("--listen", false, false),
            Transport::Tls => ("--tls", false, true),
            Transport::Ws => ("--ws", true, false),
            Transport::Wss => ("--wss", true, true),
            Transport::Enet => ("--enet", false, false),
        };
        let mut server = Self::new(label, program, &["serve", listener, &peer::ADDRESS.to_string()]);
        server.load_flags.extend(ws.then(|| "--ws".into()));
        if tls {
            let Certificate { chain, key } = Certificate::write(folder)?;
            let [chain, key] = [chain, key].map(|path| path.display().to_string());
            server.arguments.extend(["--tls-certificate".into(), chain.clone(), "--tls-key".into(), key]);
            server.load_flags.extend(["--tls".into(), chain]);
        }
        server.arguments.push("--plazas".into());
        Ok(server)
    }

    fn prebuilt(path: &Path, transport: Transport, folder: &Path) -> Result<Self> {
        let label = path.display().to_string();
        ensure!(path.is_file(), "--mapbound {label}: there is no such file");
        let program = path.canonicalize().with_context(|| format!("--mapbound {label}"))?;
        Self::mapbound(&label, program, transport, folder)
    }

    /// Starts the server afresh, and gives the figures of the load that `load` makes from its port and process id.
    pub fn measure(
        &self,
        maps: usize,
        span: Duration,
        load: impl FnOnce(u16, u32) -> Result<Command>,
    ) -> Result<Figures> {
        let services = self.clustered.then(Services::start);
        let start = |shard, core| {
            let mut command = Command::new(&self.program);
            command.args(&self.arguments).arg(maps.to_string());
            command.args(self.watched.then(|| format!("--admin={}", peer::ADDRESS)));
            command.args(
                services.iter().flat_map(|it| ["--shard", shard, "--store", it.store_url(), "--nats", it.nats_url()]),
            );
            Process::spawn(command, Some(core))
        };
        let _neighbour = self.clustered.then(|| start("b", LOAD_CORE)).transpose()?;
        let mut server = start("a", SERVER_CORE)?;
        let port = server.port()?;
        std::thread::sleep(SETTLE);
        let load = Process::spawn(load(port, server.id())?, Some(LOAD_CORE))?;
        let play = || load.figures(self.warm_up + span);
        let figures = if self.watched { super::watcher::watching(server.port_of("http")?, play) } else { play() };
        // A server's crash explains more than the load's complaint about it.
        server.ensure_running()?;
        figures
    }
}
