//! The `admin` command, which gives a running shard orders through its admin port.

use super::serve::{self, Flag};
use crate::admin::client;
use crate::{Config, PlayerInfo, Reloaded, Result, ShardInfo};
use anyhow::Context as _;
use clap::{Arg, ArgMatches, Command, FromArgMatches, Subcommand, arg};
use humantime_serde::re::humantime::{format_duration, parse_duration};
use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::ExitCode;
use std::time::Duration;

/// The exit status when no shard answered.
const UNREACHABLE: u8 = 3;

#[derive(Subcommand)]
enum Order {
    /// Lists the players who are online
    Players {
        /// Part of a name, an address or a session
        text: Option<String>,
        /// The most to list, up to 1000
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Lists the shards of the cluster, and their load
    Shards,
    /// Ends a player's session
    Kick {
        /// A name, or a session such as 3v1
        who: String,
        /// What the player is told
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Ends the sessions of a name and its account, or of a network, and keeps them out
    Ban {
        #[command(flatten)]
        on: Target,
        /// How long, as in 30min or 7d (default: until it is lifted)
        #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
        time: Option<Duration>,
        /// For other operators; the player does not see it
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Lifts a ban
    Unban {
        #[command(flatten)]
        on: Target,
    },
    /// Lists the bans that are in force
    Bans,
    /// Sends every player a message
    Announce {
        /// Its words
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Stops admitting players and warns them; then the shard saves and exits
    Drain {
        /// How long the players have, if they do not all leave sooner
        #[arg(long = "in", value_name = "TIME", value_parser = parse_duration, default_value = "1min")]
        time: Duration,
    },
    /// Has the shard read its config again, as SIGHUP does
    Reload,
}

#[derive(clap::Args)]
struct Target {
    /// A name, an address, or a network such as 203.0.113.0/24
    target: String,
    /// Which it is, if it could be either
    #[arg(long, value_parser = ["name", "network"])]
    kind: Option<String>,
}

/// The listeners' flags. The variable of any of them changes whether `serve` opens the admin port.
pub(super) fn flags() -> Vec<Flag> {
    serve::built_in_flags().into_iter().filter(|flag| flag.key.ends_with("listen")).collect()
}

pub(super) fn command() -> Command {
    let bare = |text: &str| Result::<_>::Ok(text.trim_start_matches("http://").trim_end_matches('/').to_owned());
    let adapt = |argument: Arg| match argument.get_id().as_str() {
        "admin" => {
            Some(argument.value_parser(bare).help("The shard's admin port (default: where `serve` would open it)"))
        }
        "config" => Some(argument.help("The shard's config file, for `admin.listen` and `admin.token`")),
        // It would put the token where other users can read it.
        "set" => None,
        _ => Some(argument.hide(true)),
    };
    let own = [
        arg!(--"token-file" <FILE> "A file that holds the token (default: MAPBOUND_ADMIN__TOKEN, or the config's)"),
        arg!(--json "Prints the shard's answer as it came"),
    ];
    let arguments = serve::arguments(&flags()).into_iter().filter_map(adapt).chain(own).map(|it| it.global(true));
    Order::augment_subcommands(Command::new("admin").args(arguments))
        .about("Gives a running shard orders, through its admin port")
        .after_help("Exit status: 0 done, 1 refused, 2 bad usage, 3 no shard answered")
        .subcommand_required(true)
        .arg_required_else_help(true)
}

pub(super) fn run(mut config: Config, matches: &ArgMatches) -> Result<ExitCode> {
    if let Some(file) = matches.get_one::<String>("token-file") {
        let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
        let token = toml::Value::from(text.trim_start_matches('\u{feff}').trim());
        config.set_from(file, "admin.token", &token.to_string())?;
    }
    let (order, address) = (Order::from_arg_matches(matches)?, address(&config)?);
    let ((path, body), token) = (order.request(), config.settings.admin.token.as_ref().map(|token| token.reveal()));
    let answer = match client::ask(address, token, &path, body) {
        Ok((StatusCode::OK, answer)) => answer,
        Ok((StatusCode::UNAUTHORIZED, _)) if token.is_none() => {
            anyhow::bail!("this needs the shard's token; give --config or --token-file, or set MAPBOUND_ADMIN__TOKEN")
        }
        Ok((StatusCode::SERVICE_UNAVAILABLE, answer)) => return Ok(unreachable(address, text(&answer["error"]))),
        Ok((_, answer)) => anyhow::bail!("{}", text(&answer["error"])),
        Err(error) => return Ok(unreachable(address, &format!("{error:#}"))),
    };
    let lines = if matches.get_flag("json") { vec![answer.to_string()] } else { order.report(&answer)? };
    // The order has been carried out, whoever is reading.
    lines.iter().for_each(|line| _ = writeln!(std::io::stdout(), "{line}"));
    Ok(ExitCode::SUCCESS)
}

fn unreachable(address: SocketAddr, why: &str) -> ExitCode {
    eprintln!("error: no answer from an admin port at {address}: {why}");
    UNREACHABLE.into()
}

fn address(config: &Config) -> Result<SocketAddr> {
    let address = config.settings.admin.listen.iter().find(|address| address.port() != 0);
    let address = address.context("no admin port is known; give --admin ADDR, or the shard's --config")?;
    let host = match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        _ => return Ok(*address),
    };
    Ok(SocketAddr::new(host, address.port()))
}

impl Order {
    fn request(&self) -> (String, Option<Value>) {
        let (action, body) = match self {
            Self::Players { text, limit } => {
                let text: String =
                    form_urlencoded::byte_serialize(text.as_deref().unwrap_or_default().as_bytes()).collect();
                return (format!("/api/players?q={text}&limit={limit}"), None);
            }
            Self::Shards => return ("/api/shards".into(), None),
            Self::Bans => return ("/api/bans".into(), None),
            Self::Kick { who, reason } => ("kick", json!({ "who": who, "reason": reason })),
            Self::Ban { on, time, note } => {
                let secs = time.map(|time| time.as_secs_f64());
                ("ban", json!({ "target": on.target, "kind": on.kind, "secs": secs, "note": note }))
            }
            Self::Unban { on } => ("unban", json!({ "target": on.target, "kind": on.kind })),
            Self::Announce { text } => ("announce", json!({ "text": text.join(" ") })),
            Self::Drain { time } => ("drain", json!({ "secs": time.as_secs_f64() })),
            Self::Reload => ("reload", json!({})),
        };
        (format!("/api/{action}"), Some(body))
    }

    fn report(&self, answer: &Value) -> Result<Vec<String>> {
        Ok(match self {
            Self::Players { .. } => {
                let more =
                    (answer["more"] == true).then(|| "there are more; narrow the search, or raise --limit".into());
                let players = Vec::<PlayerInfo>::deserialize(&answer["players"])?;
                let rows = players.iter().map(player_row).chain(more);
                let head = format!("{:<10} {:<10} {:<15} {:<9} NAME", "SESSION", "MAP", "ADDRESS", "STATE");
                [if players.is_empty() { "nobody was found".into() } else { head }].into_iter().chain(rows).collect()
            }
            Self::Shards => describe_cluster(&answer["cluster"])?,
            Self::Bans => match answer["bans"].as_array().context("the answer has no list of bans")?.as_slice() {
                [] => vec!["there are no bans".into()],
                bans => bans.iter().map(describe_ban).collect(),
            },
            Self::Kick { who, .. } => vec![format!("kicked {who:?}")],
            Self::Ban { .. } => vec![format!("banned the {}", describe_ban(answer))],
            Self::Unban { on } => vec![format!("lifted the ban on {:?}", on.target)],
            Self::Announce { .. } => vec![format!("announced to {} player(s)", answer["players"])],
            Self::Drain { time } => {
                vec![format!("draining; the shard stops in {}, or once all have left", format_duration(*time))]
            }
            Self::Reload => {
                let Reloaded { changed, need_restart } = Reloaded::deserialize(answer)?;
                let none = changed.is_empty().then(|| "nothing has changed".into());
                let changed = changed.iter().map(|key| format!("changed: {key}")).chain(none);
                changed.chain(need_restart.iter().map(|key| format!("needs a restart: {key}"))).collect()
            }
        })
    }
}

fn player_row(PlayerInfo { session, name, map, address, dropped, .. }: &PlayerInfo) -> String {
    let (state, name) = (if *dropped { "dropped" } else { "connected" }, name.as_ref().map(ToString::to_string));
    format!("{session:<10} {:<10} {address:<15} {state:<9} {}", map.0, name.as_deref().unwrap_or("-"))
}

fn describe_cluster(cluster: &Value) -> Result<Vec<String>> {
    if cluster.is_null() {
        return Ok(vec!["this shard is alone; `serve --nats URL --shard NAME` joins a cluster".into()]);
    }
    let shards = Vec::<ShardInfo>::deserialize(&cluster["shards"])?;
    let width = shards.iter().map(|it| it.name.len()).fold("SHARD".len(), usize::max);
    let head = format!("{:<width$}  STATE     PLAYERS    MAPS  REACTOR  SCENES  ADDRESSES", "SHARD");
    let rows = shards.iter().map(|it| format!("{:<width$}  {}", it.name, shard_row(it)));
    let more = (cluster["more"] == true).then(|| "there are more".into());
    let (name, left) = (text(&cluster["shard"]), cluster["lease_left_secs"].as_f64().unwrap_or_default());
    let lease = if left > 0.0 { format!("has {left:.1} s left") } else { "has run out, so this list is old".into() };
    let nats = if cluster["connected"] == true { "connected" } else { "not connected" };
    let own = format!("\nthis is {name}; it is {nats} to NATS, and its lease {lease}");
    Ok([head].into_iter().chain(rows).chain(more).chain([own]).collect())
}

fn shard_row(shard: &ShardInfo) -> String {
    let ShardInfo { players, maps, .. } = shard;
    let (reactor, scenes, addresses) =
        (100.0 * shard.reactor_load, 100.0 * shard.scene_load, shard.addresses.join(" "));
    let state = match (shard.up, shard.draining) {
        (false, _) => return "down".into(),
        (true, true) => "draining",
        (true, false) => "up",
    };
    format!("{state:<8}  {players:>7}  {maps:>6}  {reactor:>6.1}%  {scenes:>5.1}%  {addresses}")
}

fn describe_ban(ban: &Value) -> String {
    let until = ban["until"].as_str().unwrap_or("it is lifted");
    let note = if ban["note"] == "" { String::new() } else { format!(": {}", ban["note"]) };
    format!("{} {} until {until}{note}", text(&ban["kind"]), ban["target"])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("the answer is not a shard's")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shards_are_listed_in_columns() {
        let (name, addresses) = ("europe-1".into(), vec!["tcp://a:1".into(), "ws://a:2".into()]);
        let busy = ShardInfo { name, addresses, up: true, players: 12_000, reactor_load: 1.0, ..ShardInfo::default() };
        let draining = ShardInfo { name: "b".into(), draining: true, maps: 5, scene_load: 0.25, ..busy.clone() };
        let shards = [ShardInfo { name: "a".into(), ..ShardInfo::default() }, draining, busy];
        let cluster = json!({ "shard": "b", "connected": false, "lease_left_secs": 9.51, "shards": shards });
        let expected = [
            "SHARD     STATE     PLAYERS    MAPS  REACTOR  SCENES  ADDRESSES",
            "a         down",
            "b         draining    12000       5   100.0%   25.0%  tcp://a:1 ws://a:2",
            "europe-1  up          12000       0   100.0%    0.0%  tcp://a:1 ws://a:2",
            "\nthis is b; it is not connected to NATS, and its lease has 9.5 s left",
        ];
        assert_eq!(describe_cluster(&cluster).unwrap(), expected);
    }
}
