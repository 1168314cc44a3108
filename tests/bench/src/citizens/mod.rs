//! What the benchmarks of the store share: a game of stored characters, its bots, and a file on a real disk.

mod bots;
mod game;

pub use bots::{Ledger, Pace, Traders};
pub use game::{Citizen, GOLD, Rules, Square, TRADES, game};

use crate::program::{self, Rig, announce, wait_for};
use crate::runner::Process;
use anyhow::{Context as _, Result};
use jsonwebtoken::{EncodingKey, Header};
use mapbound::client::bot::Report;
use mapbound::{Config, Shard};
use mapbound_tests::Services;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::TempDir;

type Count = clap::builder::RangedU64ValueParser<usize>;

const SECRET: &str = "the secret of the benchmarks' account service";
const FILE: &str = "store.db";

/// A folder that has a file of this name keeps its store at the URL in it.
const URL_FILE: &str = "store.url";

/// The flags of a program whose shards take turns on one store.
#[derive(clap::Args)]
pub struct Town {
    /// How many characters there are
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = Count::new().range(2..))]
    pub players: usize,
    #[command(flatten)]
    /// The two processes.
    pub rig: Rig,
    /// The server's folder
    #[arg(long, hide = true)]
    folder: Option<PathBuf>,
    /// Only let the bots in and out
    #[arg(long, hide = true)]
    pub visit: bool,
}

impl Town {
    /// Starts the measuring server on the store in `folder`.
    pub fn start_server(&self, folder: &TempDir, arguments: &[&str]) -> Result<Process> {
        let folder = folder.path().to_str().context("the store's folder is not UTF-8")?;
        self.rig.start_self(&[&["--folder", folder], arguments].concat())
    }

    /// Starts a new server, and logs everyone in and out. Fails unless each has the gold that `ledger` says.
    pub fn visit(&self, folder: &TempDir, ledger: Ledger) -> Result<Report> {
        let server = self.start_server(folder, &["--visit"])?;
        Ok(Rig::play_for::<Traders>(Duration::ZERO, server, self.players, ledger)?.0)
    }

    /// In the server: starts a shard with one square, with these further settings.
    pub fn open(&self, rules: Rules, settings: &[(&str, String)]) -> Result<Shard> {
        let config = config(self.folder.as_deref().context("the server has no --folder")?, settings)?;
        game(rules).map(0, || Square).start(&config)
    }

    /// In the server: its part of a [`visit`](Self::visit), with characters of this size.
    pub fn host(&self, bytes: usize) -> Result<()> {
        let shard = self.open(Rules::of(bytes), &[])?;
        announce(&shard);
        wait_for(&shard, "the bots to come and go", |stats| stats.closed.values().sum::<u64>() >= self.players as u64)?;
        shard.stop()?;
        program::print::<&str>([])
    }
}

/// A scratch folder beside this program, since the system's may be in memory, where a sync costs nothing.
pub fn folder() -> Result<TempDir> {
    let program = std::env::current_exe()?;
    tempfile::tempdir_in(program.parent().context("the program is in no folder")?).context("cannot make a folder")
}

/// Starts a PostgreSQL, which the servers of `folder` then use in place of a file.
pub fn use_postgres(folder: &TempDir) -> Result<Services> {
    let services = Services::start();
    std::fs::write(folder.path().join(URL_FILE), services.store_url())?;
    Ok(services)
}

/// The store in `folder`.
pub fn store(folder: &Path) -> PathBuf {
    folder.join(FILE)
}

/// The default settings, but with tokens, the store in `folder`, and these keys and values.
pub fn config(folder: &Path, settings: &[(&str, String)]) -> Result<Config> {
    let url = std::fs::read_to_string(folder.join(URL_FILE))
        .unwrap_or_else(|_| format!("sqlite:{}", store(folder).display()));
    let own = [("store.url", url), ("tokens.secret", SECRET.to_owned())];
    program::config(&[&own, settings].concat())
}

fn token(subject: &str) -> Result<String> {
    let claims = serde_json::json!({ "sub": subject, "exp": jsonwebtoken::get_current_timestamp() + 3600 });
    Ok(jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(SECRET.as_bytes())?)?)
}
