//! The `serve` command's flags, and how they and the environment override the config file.

use crate::{Config, Result};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use std::path::PathBuf;

const ENV_PREFIX: &str = "MAPBOUND_";

/// A flag, with its environment variable, that stands for one setting.
#[derive(Clone)]
pub(super) struct Flag {
    pub(super) name: &'static str,
    pub(super) value: &'static str,
    pub(super) key: &'static str,
    pub(super) help: &'static str,
}

pub(super) fn built_in_flags() -> Vec<Flag> {
    let flag = |name, value, key, help| Flag { name, value, key, help };
    vec![
        flag("listen", "ADDR", "net.listen", "Where to accept TCP clients; may be repeated (default 127.0.0.1:7000)"),
        flag(
            "ws",
            "ADDR",
            "ws.listen",
            "Where to accept WebSocket clients, and serve the game's page; may be repeated",
        ),
        flag("tls", "ADDR", "tls.listen", "Where to accept TCP clients over TLS; may be repeated"),
        flag("wss", "ADDR", "tls.ws_listen", "Like --ws, over TLS"),
        flag(
            "tls-certificate",
            "FILE",
            "tls.certificate",
            "The certificate chain, in PEM; a new one is picked up while running",
        ),
        flag("tls-key", "FILE", "tls.key", "Its private key, in PEM"),
        flag("enet", "ADDR", "enet.listen", "Where to accept ENet clients, on UDP; may be repeated (default: nowhere)"),
        flag("linda", "ADDR", "linda.listen", "Where to serve the tuple space; may be repeated (default: nowhere)"),
        flag("admin", "ADDR", "admin.listen", "Where to serve health, metrics, the dashboard and `admin` commands"),
        flag("store", "URL", "store.url", "Where a game that saves keeps its data (default sqlite:mapbound.db)"),
        flag("nats", "URL", "cluster.nats", "Joins a cluster through this NATS server; needs --shard and PostgreSQL"),
        flag("shard", "NAME", "cluster.shard", "This shard's name in its cluster; a second of that name stands by"),
        flag("scene-threads", "N", "shard.scene_threads", "How many threads tick maps (default: the cores, 2 to 8)"),
        flag("log-level", "LEVEL", "log.level", "off, error, warn, info (the default), debug or trace"),
        flag("log-format", "FORMAT", "log.format", "plain (the default) or json"),
    ]
}

fn variable(flag: &str) -> String {
    format!("{ENV_PREFIX}{}", flag.to_uppercase().replace('-', "_"))
}

pub(super) fn command(flags: &[Flag]) -> Command {
    Command::new("serve").about("Runs the shard until SIGINT or SIGTERM").args(arguments(flags))
}

/// All that [`config`] reads.
pub(super) fn arguments(flags: &[Flag]) -> Vec<Arg> {
    let option = |name: &'static str, value| Arg::new(name).long(name).value_name(value);
    let flags = flags.iter().map(|&Flag { name, value, help, .. }| {
        let action = if value == "ADDR" { ArgAction::Append } else { ArgAction::Set };
        option(name, value).help(help).env(variable(name)).hide_env_values(true).action(action)
    });
    let config = option("config", "FILE").env(variable("config")).value_parser(value_parser!(PathBuf));
    let config = config.help("A TOML file of settings; the environment overrides it, and flags override both");
    let set = option("set", "KEY=VALUE").action(ArgAction::Append).help("Any setting, as in net.idle_timeout=5min");
    [config].into_iter().chain(flags).chain([set]).collect()
}

pub(super) fn config(flags: &[Flag], matches: &ArgMatches) -> Result<Config> {
    let mut config = matches.get_one::<PathBuf>("config").map_or_else(|| Ok(Config::default()), Config::load)?;
    if let Some(secret) = std::env::var_os("LINDA_SECRET").filter(|secret| !secret.is_empty()) {
        config.set_from("LINDA_SECRET", "linda.secret", &toml::Value::from(&*secret.to_string_lossy()).to_string())?;
    }
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if let Some(key) = name.strip_prefix(ENV_PREFIX).filter(|key| key.contains("__")) {
            config.set_from(&name, &key.to_lowercase().replace("__", "."), &value.to_string_lossy())?;
        }
    }
    // Naming any listener opens only those that are named.
    let keys = config.listeners().map(|(key, ..)| key);
    let listeners = flags.iter().filter(|flag| keys.contains(&flag.key));
    if let Some(named) = listeners.clone().find(|flag| matches.contains_id(flag.name)) {
        listeners.into_iter().try_for_each(|flag| config.set_from(&format!("--{}", named.name), flag.key, "[]"))?;
    }
    for source in [ValueSource::EnvVariable, ValueSource::CommandLine] {
        for flag in flags.iter().filter(|flag| matches.value_source(flag.name) == Some(source)) {
            let values: Vec<_> = matches.get_many::<String>(flag.name).into_iter().flatten().cloned().collect();
            let origin =
                if source == ValueSource::EnvVariable { variable(flag.name) } else { format!("--{}", flag.name) };
            config.set_from(&origin, flag.key, &values.join(","))?;
        }
    }
    for setting in matches.try_get_many::<String>("set").into_iter().flatten().flatten() {
        let Some((key, value)) = setting.split_once('=') else { anyhow::bail!("--set {setting}: expected KEY=VALUE") };
        config.set_from("--set", key.trim(), value.trim())?;
    }
    Ok(config)
}
