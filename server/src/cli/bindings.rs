//! The `bindings` command, which writes a game's message types for the JavaScript client.

use crate::Result;
use crate::protocol::schema::Bindings;
use anyhow::{Context, bail};
use clap::{ArgMatches, Command, arg, value_parser};
use std::io::Write;
use std::path::{Path, PathBuf};

pub(super) fn command() -> Command {
    Command::new("bindings").about("Prints the game's messages as a typed JavaScript module").args([
        arg!(--out <FILE> "Writes it to this .js or .mjs file, with TypeScript declarations beside it")
            .value_parser(value_parser!(PathBuf)),
        arg!(--import <MODULE> "Where it imports the client from").default_value("mapbound"),
        arg!(--"no-types" "Writes no TypeScript declarations").requires("out"),
    ])
}

pub(super) fn run(bindings: &Bindings, matches: &ArgMatches) -> Result<bool> {
    let client = matches.get_one::<String>("import").expect("it has a default");
    let module = bindings.javascript(client)?;
    let Some(path) = matches.get_one::<PathBuf>("out") else {
        std::io::stdout().write_all(module.as_bytes()).context("cannot print the bindings")?;
        return Ok(true);
    };
    let extension = match path.extension().and_then(|extension| extension.to_str()) {
        Some("js") => "d.ts",
        Some("mjs") => "d.mts",
        _ => bail!("--out needs a file name that ends in .js or .mjs, not {}", path.display()),
    };
    write(path, &module)?;
    if !matches.get_flag("no-types") {
        write(&path.with_extension(extension), &bindings.typescript(client)?)?;
    }
    Ok(true)
}

fn write(path: &Path, text: &str) -> Result {
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
