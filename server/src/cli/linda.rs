//! The `linda` subcommand: the tuple space for the shell.
//!
//! Standard output carries tuples alone. A reader that closes it ends the command quietly.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{ArgMatches, Args, Command, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use mapbound_client::linda::{BlockingClient, Client, Error, Options, Put};

/// The longest tuple that is read from standard input. Below it, the server's own limits decide.
const TUPLE_BYTES_MAX: usize = 16 << 20;

const NO_TUPLE: u8 = 3;
const REFUSED: u8 = 4;

const AFTER_HELP: &str = "\
The server's secret, if it has one, is read from LINDA_SECRET.
A TIME is a number of seconds, or has a unit, as in 250ms or 2h.
Exit status: 0 done, 1 failed, 2 bad usage, 3 no tuple in time, 4 refused by the server.";

/// Writes, takes, reads or watches tuples on a running server
#[derive(Parser)]
#[command(name = "linda", after_help = AFTER_HELP, arg_required_else_help = true)]
struct Flags {
    /// The server's Linda port
    #[arg(long, global = true, value_name = "HOST[:PORT]", default_value = "127.0.0.1:10000")]
    connect: String,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Adds a tuple, and waits until the server has it
    Out {
        /// The tuple's id, from 0 to 65534
        id: u16,
        /// Its bytes [default: all of standard input]
        #[arg(allow_negative_numbers = true)]
        data: Option<OsString>,
        /// Drops it if nobody has taken it by then
        #[arg(long, value_name = "TIME", value_parser = time)]
        lifetime: Option<Duration>,
        /// Puts it in place of all that is stored under the id
        #[arg(long)]
        replace: bool,
    },
    /// Takes the oldest tuple, and prints it
    In(Wanted),
    /// Prints the oldest tuple, and leaves it
    Rd {
        #[command(flatten)]
        wanted: Wanted,
        /// Ignores what is stored, and prints the next tuple written
        #[arg(long)]
        next: bool,
    },
    /// Prints every tuple that is written from now on, and takes none
    Watch {
        #[command(flatten)]
        wanted: Wanted,
        /// Stops after this many
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        count: Option<u64>,
        /// How tuples are kept apart
        #[arg(long, value_enum, default_value = "line")]
        format: Format,
    },
}

#[derive(Args)]
struct Wanted {
    /// The tuple's id
    id: u16,
    /// Gives up after this long without a tuple; 0 does not wait [default: never]
    #[arg(long, value_name = "TIME", value_parser = time)]
    timeout: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The bytes, then a newline
    Line,
    /// Two hex digits a byte, then a newline
    Hex,
    /// A 4-byte big-endian length, then the bytes
    Frame,
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let with_unit = || humantime_serde::re::humantime::parse_duration(text).ok();
    seconds.or_else(with_unit).ok_or("expected a number of seconds, or a time such as 250ms")
}

pub(super) fn command() -> Command {
    Flags::command()
}

pub(super) fn run(matches: &ArgMatches) -> ExitCode {
    let Flags { connect, action } = Flags::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    match act(&connect, action) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => NO_TUPLE.into(),
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {error:#}");
            if let Some(Error::Refused(_)) = error.downcast_ref() { REFUSED.into() } else { ExitCode::FAILURE }
        }
    }
}

/// Gives `false` if no tuple came in time.
fn act(address: &str, action: Action) -> Result<bool> {
    let options = Options { frame_bytes_max: usize::MAX, ..Options::from_env() };
    let connect = || BlockingClient::connect(address, options.clone());
    match action {
        Action::Out { id, data, lifetime, replace } => {
            let tuple = data.map_or_else(read_input, |data| Ok(data.into_encoded_bytes()))?;
            connect()?.out_with(id, &tuple, Put { replace, lifetime })?;
        }
        Action::In(Wanted { id, timeout }) => {
            let mut linda = connect()?;
            let Some(tuple) = linda.take(id, timeout)? else { return Ok(false) };
            if let Err(error) = print(&tuple) {
                linda.out(id, &tuple).with_context(|| format!("{error:#}, and it could not be put back"))?;
                return Err(error);
            }
        }
        Action::Rd { wanted: Wanted { id, timeout }, next } => {
            let read = if next { BlockingClient::read_next } else { BlockingClient::read };
            let Some(tuple) = read(&mut connect()?, id, timeout)? else { return Ok(false) };
            print(&tuple)?;
        }
        Action::Watch { wanted, count, format } => {
            return watch(Client::connect(address, options)?, &wanted, count.unwrap_or(u64::MAX), format);
        }
    }
    Ok(true)
}

fn watch(mut linda: Client, wanted: &Wanted, count: u64, format: Format) -> Result<bool> {
    let (sender, answers) = mpsc::channel();
    linda.watch(wanted.id, move |_, answer| _ = sender.send(answer))?;
    for _ in 0..count {
        let (started, timeout) = (Instant::now(), wanted.timeout.unwrap_or(Duration::MAX));
        let mut answer = answers.try_recv();
        while answer.is_err() {
            let left = timeout.saturating_sub(started.elapsed());
            // The callback hears of a close too, after the tuples that came before it.
            _ = linda.sync_within(left);
            answer = answers.try_recv();
            if left.is_zero() {
                break;
            }
        }
        let Some(tuple) = answer.unwrap_or(Ok(None))? else { return Ok(false) };
        write_output(&format.apply(tuple))?;
    }
    Ok(true)
}

impl Format {
    fn apply(self, tuple: Vec<u8>) -> Vec<u8> {
        let digits = |byte: u8| [byte >> 4, byte & 15].map(|nibble| b"0123456789abcdef"[usize::from(nibble)]);
        match self {
            Self::Line => [&tuple, &b"\n"[..]].concat(),
            Self::Hex => tuple.into_iter().flat_map(digits).chain(*b"\n").collect(),
            Self::Frame => [&(tuple.len() as u32).to_be_bytes(), &tuple[..]].concat(),
        }
    }
}

fn read_input() -> Result<Vec<u8>> {
    let mut tuple = Vec::new();
    io::stdin().take(TUPLE_BYTES_MAX as u64 + 1).read_to_end(&mut tuple).context("cannot read standard input")?;
    ensure!(tuple.len() <= TUPLE_BYTES_MAX, "standard input is over the {TUPLE_BYTES_MAX} bytes that a tuple can hold");
    Ok(tuple)
}

/// Prints the bytes as they are, but leaves a terminal's cursor on a new line.
fn print(tuple: &[u8]) -> Result<()> {
    let newline = io::stdout().is_terminal() && !tuple.ends_with(b"\n");
    write_output(&[tuple, if newline { b"\n" } else { b"" }].concat())
}

fn write_output(bytes: &[u8]) -> Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(bytes).and_then(|()| output.flush()).context("cannot print the tuple")
}
