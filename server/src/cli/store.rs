//! The `store` command: backups, and characters as JSON.

use super::serve::{self, Flag};
use crate::store::export::{Character, recased_key};
use crate::store::sqlite::operator::{self, Visitor};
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
        .about("Backs up the store, or exports or imports a character")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args(serve::arguments(&flags()).into_iter().map(|argument| argument.global(true)))
        .subcommands([
            Command::new("backup").about("Copies the store, even while the shard runs").arg(file("A new file")),
            Command::new("export").about("Prints a character's last save as JSON").arg(arg!(<NAME> "The character")),
            Command::new("import")
                .about("Replaces or creates a character, while the shard is stopped")
                .arg(file("JSON, as `export` prints it")),
        ])
}

pub(super) fn run(matches: &ArgMatches) -> Result {
    let (action, matches) = matches.subcommand().expect("an action is required");
    let config = serve::config(&flags(), matches)?;
    let file = || matches.get_one::<PathBuf>("FILE").expect("it is required");
    match action {
        "backup" => back_up(&config.store_path(), file()),
        "export" => export(&config.store_path(), matches.get_one::<String>("NAME").expect("it is required")),
        _ => import(&config, file()).with_context(|| format!("cannot import {}", file().display())),
    }
}

fn back_up(path: &Path, to: &Path) -> Result {
    let store = Visitor::open(path)?;
    // A backup that fails clears up after itself, which one that is killed cannot.
    let (mut signals, interrupt) = (Signals::new([SIGINT, SIGTERM])?, store.interrupter());
    std::thread::spawn(move || signals.forever().for_each(|_| interrupt()));
    store.back_up(to).with_context(|| format!("cannot back up to {}", to.display()))?;
    report(&format!("backed up {} to {}", path.display(), to.display()));
    Ok(())
}

fn export(path: &Path, name: &str) -> Result {
    let found = Visitor::open(path)?.character(&Name::new(name)?)?;
    let character = found.with_context(|| format!("{} has no character named {name:?}", path.display()))?;
    let json = character.to_json().with_context(|| format!("cannot export {name}"))?;
    Ok(writeln!(std::io::stdout(), "{json}")?)
}

fn import(config: &Config, file: &Path) -> Result {
    let (path, limits) = (config.store_path(), &config.settings.store);
    let character = Character::from_json(&std::fs::read(file)?, limits.save_bytes_max)?;
    let replaced = operator::import(&path, &character, limits.characters_per_account_max)?;
    if let Some((new, old)) = replaced.as_ref().and_then(|old| recased_key(old, &character.state)) {
        eprintln!("warning: {new:?} was {old:?}; if that is a field, the game will refuse this save until it is again");
    }
    let done = if replaced.is_some() { "replaced" } else { "created" };
    report(&format!("{done} {:?} in {}", character.name, path.display()));
    Ok(())
}

/// The work is done, so a closed standard output is no failure.
fn report(line: &str) {
    _ = writeln!(std::io::stdout(), "{line}");
}
