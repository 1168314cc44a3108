//! The servers that play the plaza, and how each is built and started.

use super::build;
use crate::peer;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// A server that `--servers` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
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
    pub fn build(self, prebuilt: &[PathBuf]) -> Result<Vec<Server>> {
        let server = match self {
            Self::Floor => Server::new("floor", build::binary("floor")?, &[]),
            Self::Tokio => Server::new("tokio", build::binary("tokio-peer")?, &[]),
            Self::Netty => {
                let arguments = ["-Dio.netty.leakDetection.level=disabled", "-cp", &build::netty()?, "Plaza"];
                // The JIT compiler needs longer to settle.
                Server { warm_up: Duration::from_secs(6), ..Server::new("netty", "java".into(), &arguments) }
            }
            Self::Mapbound if prebuilt.is_empty() => Server::mapbound("mapbound", build::binary("mapbound")?),
            Self::Mapbound => return prebuilt.iter().map(|path| Server::prebuilt(path)).collect(),
        };
        Ok(vec![server])
    }
}

impl Server {
    fn new(label: &str, program: PathBuf, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&argument| argument.to_owned()).collect();
        Self { label: label.to_owned(), warm_up: Duration::from_secs(2), program, arguments }
    }

    fn mapbound(label: &str, program: PathBuf) -> Self {
        Self::new(label, program, &["serve", "--listen", &peer::ADDRESS.to_string(), "--plazas"])
    }

    fn prebuilt(path: &Path) -> Result<Self> {
        let label = path.display().to_string();
        ensure!(path.is_file(), "--mapbound {label}: there is no such file");
        let program = path.canonicalize().with_context(|| format!("--mapbound {label}"))?;
        Ok(Self::mapbound(&label, program))
    }

    pub fn command(&self, maps: usize) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(maps.to_string());
        command
    }
}
