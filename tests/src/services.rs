//! A private PostgreSQL and NATS for one test, run by `config/services`.

use std::path::Path;
use std::process::{Command, Output};
use tempfile::TempDir;

/// One of the two servers.
#[derive(Clone, Copy, Debug)]
pub enum Service {
    /// The store.
    Postgres,
    /// The bus.
    Nats,
}

/// Servers on loopback, which stop when this is dropped. Each method waits for its effect, and panics if it fails.
pub struct Services {
    folder: TempDir,
    /// What the script printed.
    exports: String,
}

impl Services {
    /// Starts both.
    pub fn start() -> Self {
        Self::start_only(&[Service::Postgres, Service::Nats])
    }

    /// Starts these.
    pub fn start_only(services: &[Service]) -> Self {
        let mut started = Self { folder: TempDir::new().expect("a temporary folder"), exports: String::new() };
        started.exports = services.iter().map(|&service| started.order("start", service)).collect();
        started
    }

    /// For `store.url`.
    pub fn store_url(&self) -> &str {
        self.exported("export MAPBOUND_STORE=")
    }

    /// For `cluster.nats`.
    pub fn nats_url(&self) -> &str {
        self.exported("export MAPBOUND_NATS=")
    }

    /// Where their settings, data and logs are.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Shuts one down in good order.
    pub fn stop(&self, service: Service) {
        self.order("stop", service);
    }

    /// Ends one at once.
    pub fn crash(&self, service: Service) {
        self.order("crash", service);
    }

    /// Brings one back after a stop or a crash, with the same URL and data.
    pub fn start_again(&self, service: Service) {
        self.order("start", service);
    }

    fn exported(&self, prefix: &str) -> &str {
        self.exports.lines().find_map(|line| line.strip_prefix(prefix)).expect("that service was not started")
    }

    fn order(&self, verb: &str, service: Service) -> String {
        let name = format!("{service:?}").to_lowercase();
        let Output { status, stdout, stderr } = self.script(verb).arg(&name).output().expect("config/services runs");
        assert!(status.success(), "cannot {verb} {name}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8_lossy(&stdout).into()
    }

    fn script(&self, verb: &str) -> Command {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../config/services"));
        command.arg(verb).arg(self.folder());
        command
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        _ = self.script("crash").status();
    }
}
