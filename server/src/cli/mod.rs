//! The command line that every game's binary shares.

#[cfg(feature = "admin")]
mod admin;
mod bindings;
#[cfg(feature = "bots")]
mod bot;
#[cfg(feature = "bots")]
mod bot_flags;
#[cfg(feature = "bots")]
mod linda;
mod logs;
#[cfg(feature = "bots")]
mod ramp;
mod serve;
#[cfg(feature = "store")]
mod store;

use crate::config::Source;
use crate::game::Parts;
use crate::hub::lease::LeaseLost;
use crate::protocol::schema::Bindings;
use crate::{Config, Game, Player, Result, Shard};
use clap::{ArgMatches, Command};
use logs::Logs;
use sd_notify::NotifyState;
use serve::Flag;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The command line of a game that has settings, flags or bots of its own. Otherwise [`Game::main`] is enough.
///
/// ```no_run
/// use mapbound::{Cli, Config, prelude::*};
/// # struct Hero;
/// # impl Player for Hero { type Message<'a> = Rest<'a>; }
/// # struct Town;
/// # impl Scene for Town { type Player = Hero; }
///
/// #[derive(serde::Deserialize)]
/// struct Towns {
///     count: u32,
/// }
///
/// fn game(config: &Config) -> Result<Game<Hero>> {
///     let towns: Towns = config.section("towns")?;
///     let towns = Blueprint::new("town", |_| Ok(Town)).maps(0..towns.count);
///     Ok(Game::new(|_| Ok(Step::enter(0, Hero))).blueprint(towns))
/// }
///
/// fn main() -> std::process::ExitCode {
///     Cli::new(game).flag("towns", "N", "game.towns.count", "How many towns to open").main()
/// }
/// ```
#[must_use]
pub struct Cli {
    game: Option<Build>,
    version: Option<&'static str>,
    bindings: Option<Bindings>,
    flags: Vec<Flag>,
    usual_listeners: Vec<(&'static str, &'static str)>,
    subcommands: Vec<(Command, Run)>,
    #[cfg(feature = "bots")]
    scenarios: bot::Scenarios,
}

type Build = Box<dyn FnOnce(&Config) -> Result<Parts>>;
type Run = Box<dyn Fn(&ArgMatches) -> Result>;

impl Cli {
    /// `game` runs once `serve` has its config and its log.
    pub fn new<P: Player>(game: impl FnOnce(&Config) -> Result<Game<P>> + 'static) -> Self {
        Self {
            game: Some(Box::new(|config| Ok(game(config)?.parts))),
            version: None,
            bindings: None,
            flags: serve::built_in_flags(),
            usual_listeners: Vec::new(),
            subcommands: Vec::new(),
            #[cfg(feature = "bots")]
            scenarios: bot::Scenarios::default(),
        }
    }

    /// Adds `--version`.
    pub fn version(mut self, version: &'static str) -> Self {
        self.version = Some(version);
        self
    }

    /// Adds the command `bindings`, which writes these message types for the JavaScript client.
    pub fn bindings(mut self, bindings: Bindings) -> Self {
        self.bindings = Some(bindings);
        self
    }

    /// Gives `serve` the flag `--NAME VALUE`, and the variable `MAPBOUND_NAME`, for the setting at `key`.
    pub fn flag(mut self, name: &'static str, value: &'static str, key: &'static str, help: &'static str) -> Self {
        self.flags.push(Flag { name, value, key, help });
        self
    }

    /// Has `serve` open this listener too, unless a flag or the config names any: `listen("ws.listen", "127.0.0.1:7080")`.
    pub fn listen(mut self, key: &'static str, address: &'static str) -> Self {
        self.usual_listeners.push((key, address));
        self
    }

    /// Adds a command of the game's own, with a name that no other has. Its arguments, and its help, are a struct that
    /// derives [`clap::Args`] after `use mapbound::clap`. An error is printed, and makes the exit status 1.
    pub fn subcommand<A: clap::Args>(mut self, name: &'static str, run: impl Fn(A) -> Result + 'static) -> Self {
        let run = move |matches: &ArgMatches| run(A::from_arg_matches(matches)?);
        self.subcommands.push((A::augment_args(Command::new(name)), Box::new(run)));
        self
    }

    /// Adds the command `bot NAME`. The first scenario is also the one that `serve --bots N` runs.
    #[cfg(feature = "bots")]
    pub fn bots<S: crate::client::bot::Scenario>(mut self, name: &'static str) -> Self {
        self.scenarios.add::<S>(name);
        self
    }

    /// Runs the command that the process was started with.
    pub fn main(mut self) -> ExitCode {
        // With a handler, a write past `ulimit -f` fails as on a full disk. Without one, it kills the process.
        _ = signal_hook::flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)));
        let outcome = match self.command().get_matches().subcommand() {
            #[cfg(feature = "bots")]
            Some(("bot", matches)) => self.scenarios.run(matches),
            #[cfg(feature = "bots")]
            Some(("linda", matches)) => return linda::run(matches),
            #[cfg(feature = "store")]
            Some(("store", matches)) => store::run(matches).map(|()| true),
            Some((name, matches))
                if let Some((_, run)) = self.subcommands.iter().find(|it| it.0.get_name() == name) =>
            {
                run(matches).map(|()| true)
            }
            #[cfg(feature = "admin")]
            Some(("admin", matches)) => {
                self.flags = admin::flags();
                match self.source(matches)().and_then(|config| admin::run(config, matches)) {
                    Ok(status) => return status,
                    Err(error) => Err(error),
                }
            }
            Some(("check", matches)) => self.check(matches),
            Some(("bindings", matches)) => bindings::run(&self.bindings.unwrap_or_default(), matches),
            Some((_, matches)) => self.serve(matches),
            None => unreachable!("a command is required"),
        };
        let succeeded = outcome.inspect_err(|error| eprintln!("error: {error:#}")).unwrap_or(false);
        if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    fn command(&self) -> Command {
        let root =
            Command::new("mapbound").version(self.version).subcommand_required(true).arg_required_else_help(true);
        let check =
            Command::new("check").about("Checks the config as `serve` would, and prints the settings in effect");
        let root = root.subcommand(serve::command(&self.flags)).subcommand(check.args(serve::arguments(&self.flags)));
        let root = root.subcommands(self.subcommands.iter().map(|(command, _)| command.clone()));
        #[cfg(feature = "admin")]
        let root = root.subcommand(admin::command());
        let root = root.subcommands(self.bindings.is_some().then(bindings::command));
        #[cfg(feature = "store")]
        let root = root.subcommand(store::command());
        #[cfg(feature = "bots")]
        let root = root.subcommand(linda::command());
        #[cfg(feature = "bots")]
        if let Some(bot) = self.scenarios.command() {
            let bots = clap::arg!(--bots <N> "Fills the shard with bots, for a first look");
            return root
                .mut_subcommand("serve", |it| it.arg(bots.value_parser(clap::value_parser!(usize))))
                .subcommand(bot);
        }
        root
    }

    /// Reads the config, as often as it is asked to.
    fn source(&self, matches: &ArgMatches) -> Source {
        let (flags, usual_listeners, matches) = (self.flags.clone(), self.usual_listeners.clone(), matches.clone());
        Arc::new(move || {
            let mut config = serve::config(&flags, &matches)?;
            if !config.listeners().iter().any(|(key, ..)| config.is_set(key)) {
                usual_listeners.iter().try_for_each(|(key, address)| config.set(key, address))?;
            }
            Ok(config)
        })
    }

    /// Does what a start would, short of opening the ports and the store.
    fn check(&mut self, matches: &ArgMatches) -> Result<bool> {
        let config = self.source(matches)()?;
        Shard::check(self.game.take().expect("a command runs once")(&config)?, &config)?;
        std::io::stdout().write_all(config.to_toml().as_bytes())?;
        Ok(true)
    }

    fn serve(&mut self, matches: &ArgMatches) -> Result<bool> {
        let (source, mut config) = (self.source(matches), self.source(matches)()?);
        config.source = Some(source);
        let logs = Logs::start(&config);
        let parts = self.game.take().expect("a command runs once")(&config)?;
        // Until the shard has started, as while it stands by, there is nothing to save.
        let (is_starting, is_told_to_stop) = (Arc::new(AtomicBool::new(true)), Arc::new(AtomicBool::new(false)));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 0, is_starting.clone())?;
            signal_hook::flag::register(signal, is_told_to_stop.clone())?;
        }
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
        let program = std::env::current_exe()?;
        let has_page = parts.files.contains_key("/index.html");
        let shard = Shard::start(parts, &config)?;
        is_starting.store(false, Ordering::SeqCst);
        announce(&shard, has_page);
        let (addresses, scene_threads) = (shard.addresses(), config.settings.shard.scene_threads);
        tracing::info!(?addresses, maps = shard.stats().maps.len(), scene_threads, "the shard is running");
        #[cfg(feature = "bots")]
        let crowd = match matches.try_get_one::<usize>("bots") {
            Ok(Some(&players @ 1..)) => {
                use crate::client::Scheme;
                let listener = |scheme: Scheme| Some((scheme, *shard.addresses_of(scheme.name()).first()?));
                let first = [Scheme::Tcp, Scheme::Ws, Scheme::Enet].into_iter().find_map(listener);
                let (scheme, address) = first
                    .ok_or_else(|| anyhow::anyhow!("--bots needs a listener without TLS: --listen, --ws or --enet"))?;
                Some(self.scenarios.fill(scheme, address, players)?)
            }
            _ => None,
        };
        let operator = shard.operator();
        // Without systemd, nothing is listening.
        _ = sd_notify::notify(&[NotifyState::Ready]);
        std::thread::spawn(move || {
            // Outside the macro, which skips its fields when the level is off.
            let signal = signals
                .forever()
                .inspect(|&signal| _ = (signal == SIGHUP).then(|| operator.reread()))
                .find(|&signal| signal != SIGHUP);
            _ = sd_notify::notify(&[NotifyState::Stopping]);
            tracing::info!(signal, "stopping");
            #[cfg(feature = "bots")]
            drop(crowd);
            operator.stop();
        });
        let stopped = shard.wait().inspect_err(|error| tracing::error!("{error:#}"));
        if stopped.as_ref().is_err_and(|error| error.is::<LeaseLost>()) && !is_told_to_stop.load(Ordering::SeqCst) {
            tracing::info!("starting again");
            drop(logs);
            // A new image is the one way to be sure that nothing of the old world is left.
            let error = std::process::Command::new(program).args(std::env::args_os().skip(1)).exec();
            return Err(anyhow::Error::new(error).context("cannot start again"));
        }
        Ok(stopped.inspect(|()| tracing::info!("stopped")).is_ok())
    }
}

/// A closed standard output is no reason to stop serving.
fn announce(shard: &Shard, has_page: bool) {
    let all = |scheme| shard.addresses_of(scheme).iter();
    for scheme in ["tcp", "tls", "ws", "wss", "enet", "linda", "http"] {
        all(scheme).for_each(|address| _ = writeln!(std::io::stdout(), "listening on {scheme}://{address}"));
    }
    let pages =
        [("wss", "https"), ("ws", "http")].into_iter().find_map(|(of, scheme)| Some((scheme, *all(of).next()?)));
    if let Some((scheme, address)) = pages.filter(|_| has_page) {
        let host =
            if address.ip().is_unspecified() { format!("localhost:{}", address.port()) } else { address.to_string() };
        _ = writeln!(std::io::stdout(), "play at {scheme}://{host}/");
    }
}
