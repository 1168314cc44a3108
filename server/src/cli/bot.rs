//! The `bot` subcommand and `serve --bots`: runs the scenarios that a game has registered.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::{ArgMatches, Args, Command, FromArgMatches};
use mapbound_client::bot::{Check, Plan, Report, Scenario, Swarm, reserve_descriptors};
use mapbound_client::{Address, Scheme};

use super::bot_flags::CommonFlags;

/// A [`Swarm`] whose scenario's type is forgotten.
trait AnySwarm {
    fn run(self: Box<Self>, length: Duration) -> io::Result<Report>;
    fn run_while(self: Box<Self>, keep_going: &mut dyn FnMut(&[Check]) -> bool) -> io::Result<()>;
}

impl<S: Scenario> AnySwarm for Swarm<S> {
    fn run(self: Box<Self>, length: Duration) -> io::Result<Report> {
        Swarm::run(*self, length)
    }

    fn run_while(self: Box<Self>, keep_going: &mut dyn FnMut(&[Check]) -> bool) -> io::Result<()> {
        Swarm::run_while(*self, keep_going)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    name: &'static str,
    about: &'static str,
    add_flags: fn(Command) -> Command,
    build: fn(Plan, &ArgMatches) -> anyhow::Result<Box<dyn AnySwarm>>,
}

impl Entry {
    fn command(&self) -> Command {
        // The description comes last, since a struct of flags sets one from its own doc comment.
        (self.add_flags)(CommonFlags::augment_args(Command::new(self.name))).about(self.about).long_about(None)
    }

    fn build_with_default_flags(&self, plan: Plan) -> anyhow::Result<Box<dyn AnySwarm>> {
        let matches = self.command().try_get_matches_from([self.name]).context("a flag has no default")?;
        (self.build)(plan, &matches)
    }
}

/// A game's bot scenarios, in the order they were added.
#[derive(Default)]
pub(crate) struct Scenarios(Vec<Entry>);

impl Scenarios {
    /// Adds a scenario, in place of any earlier one of that name.
    pub(crate) fn add<S: Scenario>(&mut self, name: &'static str) {
        let build = |plan, matches: &ArgMatches| -> anyhow::Result<Box<dyn AnySwarm>> {
            let flags = S::Flags::from_arg_matches(matches)?;
            Ok(Box::new(Swarm::<S>::new(plan, flags).map_err(anyhow::Error::from_boxed)?))
        };
        let entry = Entry { name, about: S::ABOUT, add_flags: S::Flags::augment_args, build };
        match self.0.iter_mut().find(|entry| entry.name == name) {
            Some(earlier) => *earlier = entry,
            None => self.0.push(entry),
        }
    }

    /// The `bot` subcommand, unless there are no scenarios.
    pub(crate) fn command(&self) -> Option<Command> {
        let command = Command::new("bot")
            .about("Drive a running server with scripted players, and check what they see")
            .subcommand_value_name("SCENARIO")
            .subcommand_help_heading("Scenarios")
            .subcommand_required(true)
            .arg_required_else_help(true);
        (!self.0.is_empty()).then(|| command.subcommands(self.0.iter().map(Entry::command)))
    }

    /// Runs the scenario chosen in the matches of [`command`](Self::command), and prints its report. Returns whether
    /// every check held.
    pub(crate) fn run(&self, matches: &ArgMatches) -> anyhow::Result<bool> {
        self.run_into(matches, &mut io::stdout())
    }

    fn run_into(&self, matches: &ArgMatches, out: &mut dyn Write) -> anyhow::Result<bool> {
        let (name, matches) = matches.subcommand().context("name a scenario")?;
        let entry = self.0.iter().find(|entry| entry.name == name).with_context(|| format!("no scenario {name:?}"))?;
        let flags = CommonFlags::from_arg_matches(matches)?;
        let play = |players| {
            let swarm = (entry.build)(flags.plan(players), matches);
            let swarm = swarm.with_context(|| format!("cannot start the {name} bots"))?;
            swarm.run(flags.secs).context("cannot poll the bots' sockets")
        };
        if flags.ramp.ramp {
            return flags.ramp.run(flags.players, flags.json, out, play);
        }
        let report = play(flags.players)?;
        let text = if flags.json { serde_json::to_string(&report)? } else { report.to_string() };
        writeln!(out, "{text}").context("cannot print the report")?;
        Ok(report.passed)
    }

    /// Keeps `players` bots of the first scenario playing on this process's own listener, from a thread of their own.
    ///
    /// It does not wait for their logins. A check that fails is logged once.
    pub(crate) fn fill(&self, scheme: Scheme, address: SocketAddr, players: usize) -> anyhow::Result<Crowd> {
        let entry = *self.0.first().context("--bots needs a bot scenario, and this game has none")?;
        let failure = || format!("cannot start {players} {} bots", entry.name);
        // Both ends of each connection are in this process, and the server's end of a stream is a socket too.
        reserve_descriptors(players.saturating_mul(1 + usize::from(scheme.is_stream()))).with_context(failure)?;
        let plan = Plan::new(Address::new(scheme, reachable(address)), players);
        let ((report_start, started), (stop, stopped)) = (mpsc::channel(), mpsc::channel());
        // The scenario is built on the thread that runs it, so it need not be `Send`.
        let body = move || match entry.build_with_default_flags(plan) {
            Ok(swarm) => {
                _ = report_start.send(Ok(()));
                play_until(swarm, &stopped);
            }
            Err(error) => _ = report_start.send(Err(error)),
        };
        let thread = thread::Builder::new().name("bots".into()).spawn(body).with_context(failure)?;
        let crowd = Crowd { stop, thread: Some(thread) };
        started.recv().unwrap_or_else(|_| Err(anyhow!("the scenario panicked"))).with_context(failure)?;
        Ok(crowd)
    }
}

/// Where to reach a listener that may be bound to every interface.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

fn play_until(swarm: Box<dyn AnySwarm>, stopped: &Receiver<()>) {
    let mut logged = Vec::new();
    let outcome = swarm.run_while(&mut |checks| {
        for check in checks {
            if let Some(cause) = check.cause.as_deref().filter(|_| !logged.contains(&check.name)) {
                tracing::warn!(check = check.name, cause, "a check of the bots failed");
                logged.push(check.name);
            }
        }
        stopped.try_recv() == Err(TryRecvError::Empty)
    });
    if let Err(error) = outcome {
        tracing::error!(%error, "the bots stopped: cannot poll their sockets");
    }
}

/// Bots playing in the background. Dropping this disconnects them and ends their thread.
#[must_use = "the bots leave when this is dropped"]
pub(crate) struct Crowd {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Crowd {
    fn drop(&mut self) {
        _ = self.stop.send(());
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the bots' scenario panicked");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::TcpListener;

    use mapbound_client::bot::{Context, SetupError};
    use mapbound_client::protocol::Rest;

    use super::*;

    /// Sends one byte on each beat.
    struct Knock(u8);

    /// Not the description of the scenario.
    #[derive(Args)]
    struct KnockFlags {
        #[arg(long, default_value_t = 7)]
        byte: u8,
    }

    impl Scenario for Knock {
        const ABOUT: &'static str = "Knocks";
        type Flags = KnockFlags;
        type Bot = ();
        type Message<'a> = Rest<'a>;

        fn new(flags: KnockFlags, _: &Plan) -> Result<Self, SetupError> {
            Ok(Self(flags.byte))
        }

        fn on_connect(&mut self, (): &mut (), cx: &mut Context<'_>) {
            cx.logged_in();
        }

        fn on_message(&mut self, (): &mut (), _: Rest<'_>, _: &mut Context<'_>) {}

        fn on_beat(&mut self, (): &mut (), cx: &mut Context<'_>) {
            cx.send(Rest(&[self.0]));
            if self.0 == 13 {
                cx.fail("luck", "thirteen");
            }
        }
    }

    fn scenarios() -> Scenarios {
        let mut scenarios = Scenarios::default();
        scenarios.add::<Knock>("knock");
        scenarios
    }

    fn run(flags: &str) -> anyhow::Result<(bool, String)> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let line = format!("bot knock --connect {} {flags}", listener.local_addr()?);
        let matches = scenarios().command().unwrap().try_get_matches_from(line.split(' '))?;
        let mut out = Vec::new();
        Ok((scenarios().run_into(&matches, &mut out)?, String::from_utf8(out)?))
    }

    #[test]
    fn the_command_offers_each_scenario_under_its_own_description() {
        assert!(Scenarios::default().command().is_none());
        let help = scenarios().command().unwrap().render_long_help().to_string();
        assert!(help.contains("knock  Knocks"), "{help}");
    }

    #[test]
    fn a_run_succeeds_only_if_its_checks_held() {
        let (passed, json) = run("--players 2 --secs 0.6 --json").unwrap();
        let report: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert!(passed && report["passed"] == true && report["sent"] == 2, "{json}");
        let (passed, table) = run("--players 2 --secs 0.01 --byte 13").unwrap();
        assert!(!passed && table.contains("FAILED: bot 0: thirteen"), "{table}");
    }

    #[test]
    fn a_bad_flag_is_named() {
        let pace = ["--players=0", "--secs=0", "--secs=nan", "--secs=1e99", "--timeout=-1", "--logins-at-once=0"];
        for flag in pace.into_iter().chain(["--loss=101", "--loss=nan", "--reorder=-1", "--delay=50"]) {
            let error = run(flag).unwrap_err().to_string();
            assert!(error.contains(flag.split('=').next().unwrap()), "{error}");
        }
    }

    #[test]
    fn a_crowd_plays_with_default_flags_until_it_is_dropped() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        assert!(Scenarios::default().fill(Scheme::Tcp, address, 1).is_err());
        assert!(scenarios().fill(Scheme::Tcp, address, 0).is_err());

        let crowd = scenarios().fill(Scheme::Tcp, address, 1).unwrap();
        let (mut socket, _) = listener.accept().unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let mut knocks = [0; 10];
        socket.read_exact(&mut knocks).unwrap();
        assert_eq!(knocks, [0, 0, 0, 1, 7, 0, 0, 0, 1, 7]);
        drop(crowd);
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
}
