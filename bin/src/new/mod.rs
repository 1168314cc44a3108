//! The `new` command: copies the game in `template/` to a new folder.

mod source;

use mapbound::anyhow::{Context as _, bail, ensure};
use mapbound::{Result, clap};
use source::Source;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Cargo packages neither a folder that has a `Cargo.toml` nor, outside git, a hidden file. Hence the other names.
const FILES: &[(&str, &str)] = &[
    (".gitignore", include_str!("../../template/gitignore")),
    (".rustfmt.toml", include_str!("../../template/rustfmt.toml.in")),
    ("shard.toml", include_str!("../../template/shard.toml")),
    ("src/bots.rs", include_str!("../../template/src/bots.rs")),
    ("src/hero.rs", include_str!("../../template/src/hero.rs")),
    ("src/main.rs", include_str!("../../template/src/main.rs")),
    ("src/messages.rs", include_str!("../../template/src/messages.rs")),
    ("src/mine.rs", include_str!("../../template/src/mine.rs")),
    ("src/tests.rs", include_str!("../../template/src/tests.rs")),
];
const MANIFEST: &str = include_str!("../../template/Cargo.toml.in");
const README: &str = include_str!("../../template/README.md");

const NAME_BYTES_MAX: usize = 64;
const RESERVED: &[(&str, &str)] = &[
    (
        "a Rust keyword",
        "Self abstract as async await become box break const continue crate do dyn else enum extern false final fn for \
         gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait \
         true try type typeof unsafe unsized use virtual where while yield",
    ),
    ("a crate that comes with Rust", "alloc core proc_macro std test"),
    ("a folder that Cargo builds in", "build deps examples incremental"),
    (
        "a crate that the game needs",
        "mapbound mapbound_cli mapbound_client mapbound_derive mapbound_protocol mapbound_scene serde",
    ),
];

/// Makes a small working game, with its config, tests and bots
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder to make; its last part names the game
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// The mapbound to build on: a checkout, a folder of unpacked crates, or a git URL with an optional #REVISION
    /// (default: what this command was installed from)
    #[arg(long, value_name = "PATH_OR_URL")]
    source: Option<String>,
}

pub(crate) fn run(Arguments { folder, source }: Arguments) -> Result {
    let name = name_of(&folder)?;
    let source = match source {
        Some(source) => Source::named(&source).with_context(|| format!("--source {source}"))?,
        None => Source::of_command(Path::new(env!("CARGO_MANIFEST_DIR")), &env::current_exe().unwrap_or_default())?,
    };
    let shown = folder.display();
    match fs::create_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!("{shown} already exists; choose another name"),
        made => made.with_context(|| format!("cannot make the folder {shown}"))?,
    }
    let filled = fill(&folder, name, &source).inspect_err(|_| _ = fs::remove_dir_all(&folder));
    filled.with_context(|| format!("cannot write the game to {shown}"))?;

    if let Some(outer) = workspace_around(&folder) {
        let outer = outer.display();
        eprintln!("note: the game is a workspace of its own; to make it a member of {outer}, delete its [workspace]");
    }
    let steps = format!("cd {shown}\n    cargo test\n    cargo run -- serve --config shard.toml --bots 20");
    _ = writeln!(std::io::stdout(), "made {name}, on mapbound from {source}\n\n    {steps}");
    Ok(())
}

fn name_of(folder: &Path) -> Result<&str> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || it == '-' || it == '_';
    let name = folder.file_name().and_then(|it| it.to_str()).unwrap_or_default();
    ensure!(
        name.starts_with(|it: char| it.is_ascii_alphabetic()) && name.chars().all(is_allowed),
        "{folder:?} cannot name a game: start with a letter, and use only ASCII letters, digits, `-` and `_`"
    );
    ensure!(name.len() <= NAME_BYTES_MAX, "{name:?} cannot name a game: use at most {NAME_BYTES_MAX} characters");
    let as_crate = name.replace('-', "_");
    for (what, names) in RESERVED {
        ensure!(names.split(' ').all(|it| it != as_crate), "{name:?} cannot name a game: it is {what}");
    }
    Ok(name)
}

fn fill(folder: &Path, name: &str, source: &Source) -> Result {
    fs::create_dir(folder.join("src"))?;
    FILES.iter().try_for_each(|(path, text)| fs::write(folder.join(path), text))?;
    fs::write(folder.join("README.md"), README.replace("{name}", name))?;
    let manifest = MANIFEST.replace("{name}", name).replace("{source}", &source.dependency);
    fs::write(folder.join("Cargo.toml"), manifest + &source.patches)?;
    // The game starts on the versions that mapbound was tested with. Cargo drops those that it does not need.
    if let Some(lock) = source.lock.as_ref().and_then(|path| fs::read(path).ok()) {
        fs::write(folder.join("Cargo.lock"), lock)?;
    }
    Ok(())
}

/// The manifest of the nearest workspace above the game's own.
fn workspace_around(folder: &Path) -> Option<PathBuf> {
    let is_workspace = |path: &PathBuf| source::read_toml(path).is_some_and(|it| it.contains_key("workspace"));
    folder.canonicalize().ok()?.ancestors().skip(1).map(|it| it.join("Cargo.toml")).find(is_workspace)
}
