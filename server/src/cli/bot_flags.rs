//! The flags that every scenario of the `bot` subcommand has.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use humantime_serde::re::humantime;
use mapbound_client::bot::Plan;
use mapbound_client::{Address, Impairment};

use super::ramp::RampFlags;

/// Resends back off, and among many bots some lose the same datagram many times over.
const TIMEOUT_WITH_LOSS: Duration = Duration::from_secs(60);

#[derive(Args)]
pub(super) struct CommonFlags {
    /// The game, as HOST:PORT, alone or after tcp://, tls://, ws://, wss:// or enet://. Or several shards
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7000", value_delimiter = ',')]
    pub(super) connect: Vec<Address>,
    /// The number of bots
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = at_least_one())]
    #[arg(default_value_if("ramp", "true", "10000"))]
    pub(super) players: usize,
    /// Seconds to play, once all have logged in
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    pub(super) secs: Duration,
    /// Print the report as one line of JSON
    #[arg(long)]
    pub(super) json: bool,
    /// Seconds allowed for one bot's login, and for the last messages to arrive [default: 10; 40 with --outages; 60
    /// with --loss]
    #[arg(long, value_name = "S", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The most logins in flight
    #[arg(long, value_name = "N", default_value_t = Plan::LOGINS_AT_ONCE, value_parser = at_least_one())]
    logins_at_once: usize,
    /// On TLS: trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Resume the session when a connection drops
    #[arg(long)]
    resume: bool,
    /// Follow redirects to other shards, as bots that resume and some scenarios do anyway
    #[arg(long)]
    follow: bool,
    /// Send no control frames, even if the scenario follows redirects
    #[arg(long, conflicts_with_all = ["resume", "follow"])]
    plain: bool,
    /// Ride out shards and services that fail, if the scenario can, and check only what must hold even so
    #[arg(long)]
    outages: bool,
    /// Cut each bot's connection at random moments, this far apart on average, as in 2s
    #[arg(long, value_name = "TIME", requires = "resume", value_parser = humantime::parse_duration)]
    cut_every: Option<Duration>,
    /// On ENet: drop this share of the datagrams, each way
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = percent)]
    loss: f64,
    /// On ENet: hold every datagram this long, each way, as in 50ms
    #[arg(long, value_name = "TIME", default_value = "0ms", value_parser = humantime::parse_duration)]
    delay: Duration,
    /// On ENet: hold this share of the datagrams for up to 150 ms more, each way
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = percent)]
    reorder: f64,
    /// The seed of --loss, --reorder and --cut-every
    #[arg(long, value_name = "N", default_value_t = 0)]
    net_seed: u64,
    /// On ENet: add a CRC32 to every datagram
    #[arg(long)]
    checksum: bool,
    #[command(flatten)]
    pub(super) ramp: RampFlags,
}

impl CommonFlags {
    pub(super) fn plan(&self, players: usize) -> Plan {
        let &Self { loss: loss_percent, delay, reorder: reorder_percent, net_seed: seed, .. } = self;
        let mut plan = Plan::new(self.connect[0].clone(), players);
        plan.other_shards = self.connect[1..].to_vec();
        plan.follow = (self.follow || self.plain).then_some(self.follow);
        self.outages.then(|| plan.expect_outages());
        plan.timeout = self.timeout.unwrap_or(if self.loss > 0.0 { TIMEOUT_WITH_LOSS } else { plan.timeout });
        if self.loss > 0.0 {
            plan.options.silence_max = plan.options.silence_max.max(plan.timeout);
        }
        (plan.logins_at_once, plan.progress) = (self.logins_at_once, true);
        plan.options.impairment = Impairment { loss_percent, delay, reorder_percent, seed };
        plan.options.checksum = self.checksum;
        (plan.options.ca, plan.options.resume, plan.cut_every) = (self.ca.clone(), self.resume, self.cut_every);
        plan
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a percentage from 0 to 100")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

fn at_least_one() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u32::MAX.into())
}
