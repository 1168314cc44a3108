//! Decides whether a step held and, if it did not, whether the shard or the bot is to blame.

use std::io;

use rustix::io::Errno;
use serde::Serialize;

use crate::bot::{Check, Report};

/// From this share of a core on, the bot reads late, which its lateness does not show.
const CPU_MAX: f64 = 0.9;
/// Lateness below this share of the target is not held against the bot.
const LATENESS_SHARE_MIN: f64 = 0.1;

/// What a socket fails with when this machine has run out of something.
const SHORTAGES: [(Errno, Limit); 4] = [
    (Errno::MFILE, Limit::BotDescriptors),
    (Errno::NFILE, Limit::BotDescriptors),
    (Errno::ADDRNOTAVAIL, Limit::BotPorts),
    (Errno::ADDRINUSE, Limit::BotPorts),
];

/// What kept a [`Ramp`](super::Ramp) from going higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// The shard missed the latency target.
    Latency,
    /// A check failed: the shard refused or lost a bot, say.
    Check,
    /// The bot used all of its core.
    BotCpu,
    /// The bot ran its beats so late that this explains the miss.
    BotLateness,
    /// The bot had too few file descriptors.
    BotDescriptors,
    /// The bot's machine had too few local ports.
    BotPorts,
    /// The scenario cannot be set up with so many bots.
    BotSetup,
    /// The ceiling itself held.
    Ceiling,
    /// The search ran out of steps, because populations that had missed held on their second try.
    Steps,
}

impl Limit {
    /// Whether the bot was the limit, so that the shard may hold more.
    pub fn is_the_bot(self) -> bool {
        matches!(self, Self::BotCpu | Self::BotLateness | Self::BotDescriptors | Self::BotPorts | Self::BotSetup)
    }

    /// Why a run missed, with the evidence. `None` if it held.
    pub(super) fn of(report: &Report, p99_max_ms: f64) -> Option<(Self, String)> {
        let latency = report.latency_ms.map_or(0.0, |times| times.p99);
        if report.passed && latency <= p99_max_ms {
            return None;
        }
        let lateness = report.lateness_ms.map_or(0.0, |times| times.p99);
        let failure = report.checks.iter().find_map(failure);
        // A bot that sends late reads late too, so its lateness can be in the latency twice.
        let lateness_explains = match failure {
            Some(_) => lateness >= p99_max_ms,
            None => lateness >= p99_max_ms * LATENESS_SHARE_MIN && latency - 2.0 * lateness <= p99_max_ms,
        };
        let shortage = failure.as_deref().and_then(shortage);
        Some(match (shortage, failure) {
            (Some(limit), Some(failure)) => (limit, failure),
            _ if report.bot_cpu >= CPU_MAX => (Self::BotCpu, format!("the bot used {:.2} of a core", report.bot_cpu)),
            _ if lateness_explains => (Self::BotLateness, format!("the bot's beats ran {lateness:.1} ms late at p99")),
            (_, Some(failure)) => (Self::Check, failure),
            (_, None) => (Self::Latency, format!("p99 was {latency:.1} ms")),
        })
    }

    /// A few words for the table.
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Latency => "too slow",
            Self::Check => "a check failed",
            Self::BotCpu => "the bot's CPU",
            Self::BotLateness => "the bot's lateness",
            Self::BotDescriptors => "the bot's descriptors",
            Self::BotPorts => "the bot's ports",
            Self::BotSetup => "the bot's scenario",
            Self::Ceiling => "the ceiling",
            Self::Steps => "the number of steps",
        }
    }

    /// What to do about a limit that is not the shard's.
    pub(super) fn remedy(self) -> Option<&'static str> {
        match self {
            Self::Latency | Self::Check | Self::BotDescriptors | Self::BotSetup => None,
            Self::BotCpu => Some("Use a release build, or split the players over processes."),
            Self::BotLateness => Some("Give the bot a core of its own."),
            Self::BotPorts => Some("Widen `net.ipv4.ip_local_port_range`, or split the players over machines."),
            Self::Ceiling => Some("Raise --players."),
            Self::Steps => Some("Raise --secs, or use a quieter machine."),
        }
    }
}

/// The check's name and first cause, if it failed.
pub(super) fn failure(check: &Check) -> Option<String> {
    check.cause.as_ref().map(|cause| format!("`{}` failed: {cause}", check.name))
}

fn shortage(failure: &str) -> Option<Limit> {
    let is_named = |errno: Errno| failure.contains(&io::Error::from_raw_os_error(errno.raw_os_error()).to_string());
    SHORTAGES.into_iter().find(|&(errno, _)| is_named(errno)).map(|(_, limit)| limit)
}
