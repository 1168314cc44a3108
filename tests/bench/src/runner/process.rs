//! A child process that cannot outlive its owner.

use super::benchmark::Figures;
use crate::sys;
use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const START_PATIENCE: Duration = Duration::from_secs(30);
/// What a measuring program may take, for setting up and checking, beyond the time it measures.
const FINISH_PATIENCE: Duration = Duration::from_secs(120);
const LOG_LINES_SHOWN: usize = 10;

/// A program running in a scratch folder. Dropping it kills it, and so does the runner's own death.
pub struct Process {
    name: String,
    child: Child,
    folder: TempDir,
}

impl Process {
    /// Starts `command`, pinned to `core` if one is given.
    pub fn spawn(mut command: Command, core: Option<u8>) -> Result<Self> {
        let name = command.get_program().display().to_string();
        let folder = tempfile::tempdir().context("cannot make a scratch folder")?;
        // Output goes to files, because a pipe that nobody drains would stall the child.
        let output = |name| File::create(folder.path().join(name));
        command.current_dir(&folder).stdin(Stdio::null()).stdout(output("stdout")?).stderr(output("stderr")?);
        // A backtrace would push the cause of a failure out of the log's tail.
        command.env("RUST_BACKTRACE", "0");
        sys::confine(&mut command, core)?;
        let place = core.map_or_default(|core| format!(" on core {core}"));
        let child = command.spawn().with_context(|| format!("cannot start {name}{place}"))?;
        Ok(Self { name, child, folder })
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits for a server to print the address that it listens on, and returns the port.
    pub fn port(&mut self) -> Result<u16> {
        self.port_of("")
    }

    /// The same for the first listener whose scheme starts with `scheme`.
    pub fn port_of(&mut self, scheme: &str) -> Result<u16> {
        self.wait_for("print its address", START_PATIENCE, |server| {
            server.ensure_running()?;
            let address = |line: &str| {
                line.strip_prefix("listening on ")?
                    .strip_prefix(scheme)?
                    .split_once("://")?
                    .1
                    .strip_suffix('\n')?
                    .parse()
                    .ok()
            };
            Ok(server.output("stdout").split_inclusive('\n').find_map(address).map(|at: SocketAddr| at.port()))
        })
    }

    /// Fails, with the end of its log, if the process has exited.
    pub fn ensure_running(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("{} stopped ({status}): {}", self.name, self.log_tail()),
            None => Ok(()),
        }
    }

    /// Waits for a program that measures for `span` to succeed, and returns the numbers in its last line.
    pub fn figures(mut self, span: Duration) -> Result<Figures> {
        let status = self.wait_for("finish", span + FINISH_PATIENCE, |program| Ok(program.child.try_wait()?))?;
        ensure!(status.success(), "{} failed ({status}): {}", self.name, self.log_tail());
        let stdout = self.output("stdout");
        let line = stdout.lines().last().unwrap_or_default();
        let fields: serde_json::Map<_, _> = serde_json::from_str(line)
            .with_context(|| format!("{} ended with {line:?}, which is not a JSON object", self.name))?;
        Ok(fields.into_iter().filter_map(|(key, value)| Some((key, value.as_f64()?))).collect())
    }

    fn wait_for<T>(
        &mut self,
        goal: &str,
        patience: Duration,
        mut reached: impl FnMut(&mut Self) -> Result<Option<T>>,
    ) -> Result<T> {
        let start = Instant::now();
        loop {
            if let Some(outcome) = reached(self)? {
                return Ok(outcome);
            }
            ensure!(start.elapsed() < patience, "{} did not {goal} in {patience:?}: {}", self.name, self.log_tail());
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn output(&self, name: &str) -> String {
        String::from_utf8_lossy_owned(fs::read(self.folder.path().join(name)).unwrap_or_default())
    }

    fn log_tail(&self) -> String {
        let log = self.output("stderr");
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
