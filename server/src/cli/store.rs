//! The `store` command: backups, copies, and characters as JSON.

use super::serve::{self, Flag};
use crate::store::export::{Character, recased_key};
use crate::store::sqlite::operator::Visitor;
use crate::store::{Place, import};
use crate::{Config, Name, Result};
use anyhow::Context as _;
use clap::{ArgMatches, Command, arg, value_parser};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::io::Write;
use std::path::{Path, PathBuf};

fn flags() -> Vec<Flag> {
    serve::built_in_flags().into_iter().filter(|flag| flag.name == "store").collect()
}

pub(super) fn command() -> Command {
    let file = |help| arg!(<FILE>).help(help).value_parser(value_parser!(PathBuf));
    Command::new("store")
        .about("Backs up or copies the store, or exports or imports a character")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args(serve::arguments(&flags()).into_iter().map(|argument| argument.global(true)))
        .subcommands([
            Command::new("backup").about("Copies a SQLite store, even while the shard runs").arg(file("A new file")),
            #[cfg(feature = "postgres")]
            Command::new("copy")
                .about("Copies a SQLite store that is not in use into the empty PostgreSQL that --store names")
                .arg(file("The SQLite store")),
            Command::new("export").about("Prints a character's last save as JSON").arg(arg!(<NAME> "The character")),
            Command::new("import")
                .about("Replaces or creates a character, while the shard is stopped or, in a cluster, it is offline")
                .arg(file("JSON, as `export` prints it")),
        ])
}

pub(super) fn run(matches: &ArgMatches) -> Result {
    let (action, matches) = matches.subcommand().expect("an action is required");
    let config = serve::config(&flags(), matches)?;
    let file = || matches.get_one::<PathBuf>("FILE").expect("it is required");
    let place = Place::of(&config)?;
    match action {
        "backup" => back_up(&place, file()),
        #[cfg(feature = "postgres")]
        "copy" => copy(file(), &place).with_context(|| format!("cannot copy {} to {place}", file().display())),
        "export" => export(&place, matches.get_one::<String>("NAME").expect("it is required")),
        _ => import(&place, &config, file()).with_context(|| format!("cannot import {}", file().display())),
    }
}

#[cfg(feature = "postgres")]
fn copy(from: &Path, to: &Place) -> Result {
    use crate::store::{postgres, sqlite};
    let Place::Postgres(address) = to else { anyhow::bail!("name the PostgreSQL to copy to with --store") };
    let counts = postgres::operator::copy(&sqlite::operator::Source::open(from)?, address)?;
    let counts: Vec<_> = counts.iter().map(|(table, count)| format!("{table} {count}")).collect();
    report(&format!("copied {} to {to}: {}", from.display(), counts.join(", ")));
    Ok(())
}

fn back_up(place: &Place, to: &Path) -> Result {
    #[cfg_attr(not(feature = "postgres"), expect(irrefutable_let_patterns))]
    let Place::File(path) = place else {
        anyhow::bail!("{place} is PostgreSQL; back it up with `pg_dump --schema=mapbound`")
    };
    let store = Visitor::open(path)?;
    // A backup that fails clears up after itself, which one that is killed cannot.
    let (mut signals, interrupt) = (Signals::new([SIGINT, SIGTERM])?, store.interrupter());
    std::thread::spawn(move || signals.forever().for_each(|_| interrupt()));
    store.back_up(to).with_context(|| format!("cannot back up to {}", to.display()))?;
    report(&format!("backed up {} to {}", path.display(), to.display()));
    Ok(())
}

fn export(place: &Place, name: &str) -> Result {
    let found = place.visit()?.character(&Name::new(name)?)?;
    let character = found.with_context(|| format!("{place} has no character named {name:?}"))?;
    let json = character.to_json().with_context(|| format!("cannot export {name}"))?;
    Ok(writeln!(std::io::stdout(), "{json}")?)
}

fn import(place: &Place, config: &Config, file: &Path) -> Result {
    let character = Character::from_json(&std::fs::read(file)?, config.settings.store.save_bytes_max)?;
    let replaced = import::import(place, &character, config)?;
    if let Some((new, old)) = replaced.as_ref().and_then(|old| recased_key(old, &character.state)) {
        eprintln!("warning: {new:?} was {old:?}; if that is a field, the game will refuse this save until it is again");
    }
    let done = if replaced.is_some() { "replaced" } else { "created" };
    report(&format!("{done} {:?} in {place}", character.name));
    Ok(())
}

/// The work is done, so a closed standard output is no failure.
fn report(line: &str) {
    _ = writeln!(std::io::stdout(), "{line}");
}
