//! The `broadcast` scenario: guests spread over the plazas, all talking and all listening.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Tally, clap};
use mapbound::protocol::{self, Rest};

use super::ledger::{self, Ledger, Line};
use crate::messages::{Reply, Request};

// The default rate is the highest that keeps within all of these.
const RATE_MAX: f64 = 10.0;
const CLIENT_BYTES_PER_SEC_MAX: f64 = 300e3;
const DELIVERIES_PER_SEC_MAX: f64 = 10e6;
const SENDS_PER_SEC_MAX: f64 = 30e3;

/// The frame header, opcode and sender's number in front of each delivered payload.
const SAID_OVERHEAD_BYTES: usize = 10;
/// What fits behind the opcode in the largest frame that a default server accepts.
const PAYLOAD_BYTES_MAX: i64 = 65_534;

/// The flags of [`Broadcast`].
#[derive(Debug, clap::Args)]
pub struct BroadcastFlags {
    /// Spread the bots over this many maps
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..))]
    maps: u32,
    /// The first of those maps
    #[arg(long, value_name = "MAP", default_value_t = 0)]
    first_map: i32,
    /// Messages a second from each bot [default: 10, or less in a large crowd]
    #[arg(long, value_name = "HZ")]
    rate: Option<f64>,
    /// Bytes in each message
    #[arg(long, value_name = "BYTES", default_value_t = 16)]
    #[arg(value_parser = clap::value_parser!(u16).range(Line::BYTES as i64..=PAYLOAD_BYTES_MAX))]
    payload: u16,
    /// Send ANNOUNCE, which skips the sender, in place of SAY
    #[arg(long)]
    except_sender: bool,
}

/// Every bot speaks on a fixed schedule, and checks that it hears each bot on its map once and in order.
pub struct Broadcast {
    flags: BroadcastFlags,
    maps: usize,
    period: Duration,
    /// Keeps this run's names apart from those of any other.
    tag: u32,
    /// Each bot's player number, which tells its messages from a stranger's.
    numbers: Vec<Option<i32>>,
    padding: Vec<u8>,
    ledger: Ledger,
}

/// One bot of [`Broadcast`].
#[derive(Default)]
pub struct BroadcastBot {
    /// The bot whose messages this one times: itself, or a neighbour when senders are skipped.
    timed_sender: usize,
}

impl Scenario for Broadcast {
    const ABOUT: &'static str = "Chat on the plazas, and check that every message arrives once and in order";
    const CHECKS: &'static [&'static str] = &[ledger::LOSS, ledger::DUPLICATION, ledger::ORDER];

    type Flags = BroadcastFlags;
    type Bot = BroadcastBot;
    type Message<'a> = Reply<'a>;

    fn new(flags: BroadcastFlags, plan: &Plan) -> Result<Self, SetupError> {
        let (players, payload_bytes) = (plan.players, usize::from(flags.payload));
        let maps = players.min(flags.maps as usize);
        if flags.first_map.checked_add_unsigned(flags.maps - 1).is_none() {
            return Err(format!("--first-map and --maps reach past the last possible map, {}", i32::MAX).into());
        }
        if flags.except_sender && players == maps {
            return Err("with --except-sender nobody would hear anything; use more --players than --maps".into());
        }
        let rate = flags.rate.unwrap_or_else(|| default_rate(players, maps, payload_bytes));
        let period = Duration::try_from_secs_f64(rate.recip()).ok().filter(|period| !period.is_zero());
        Ok(Self {
            maps,
            period: period.ok_or_else(|| format!("--rate must be above 0 and at most 1e9, not {rate}"))?,
            tag: RandomState::new().hash_one(std::process::id()) as u32,
            numbers: vec![None; players],
            padding: (Line::BYTES..payload_bytes).map(|position| position as u8).collect(),
            ledger: Ledger::new(players, maps, flags.except_sender),
            flags,
        })
    }

    fn period(&self) -> Duration {
        self.period
    }

    fn on_connect(&mut self, bot: &mut BroadcastBot, cx: &mut Context<'_>) {
        let me = cx.index();
        let neighbour = Some(me + self.maps).filter(|next| *next < self.numbers.len()).unwrap_or(me % self.maps);
        bot.timed_sender = if self.flags.except_sender { neighbour } else { me };
        let name = format!("bot-{:08x}-{me}", self.tag);
        cx.send(Request::Login { map: self.map_of(me), name: name.into(), password: None });
    }

    #[inline]
    fn on_message(&mut self, bot: &mut BroadcastBot, message: Reply<'_>, cx: &mut Context<'_>) {
        match message {
            Reply::Said { from, text } => match self.recognise(from, text) {
                Some(line) => {
                    self.ledger.hear(cx.index(), line);
                    if line.sender() == bot.timed_sender {
                        cx.record_latency(line.stamp());
                    }
                }
                None => cx.count("ignored", 1),
            },
            Reply::Welcome { number, map } => self.on_welcome(number, map, cx),
            Reply::Refused(reason) => cx.give_up(format_args!("refused: {reason:?}")),
            _ => cx.count("ignored", 1),
        }
    }

    fn on_beat(&mut self, _: &mut BroadcastBot, cx: &mut Context<'_>) {
        let line = self.ledger.say(cx.index(), cx.stamp());
        match protocol::encode((line, Rest(&self.padding))) {
            Ok(text) if self.flags.except_sender => cx.send(Request::Announce(Rest(&text))),
            Ok(text) => cx.send(Request::Say(Rest(&text))),
            Err(error) => cx.give_up(error),
        }
    }

    fn is_drained(&self, _: &[BroadcastBot]) -> bool {
        self.ledger.is_settled()
    }

    fn on_finish(&mut self, _: &[BroadcastBot], tally: &mut Tally) {
        self.ledger.audit(|check, cause| tally.fail(check, cause));
    }
}

impl Broadcast {
    fn map_of(&self, bot: usize) -> i32 {
        self.flags.first_map.wrapping_add_unsigned((bot % self.maps) as u32)
    }

    fn on_welcome(&mut self, number: i32, map: i32, cx: &mut Context<'_>) {
        let asked = self.map_of(cx.index());
        if map != asked {
            return cx.give_up(format_args!("asked for map {asked}, but was welcomed to map {map}"));
        }
        self.numbers[cx.index()] = Some(number);
        cx.logged_in();
    }

    /// The line in `text`, if one of this run's bots sent it. One that was altered on the way counts as lost.
    #[inline]
    fn recognise(&self, from: i32, Rest(text): Rest<'_>) -> Option<Line> {
        let (line, Rest(padding)): (Line, _) = protocol::decode(text).ok()?;
        (*self.numbers.get(line.sender())? == Some(from) && padding == self.padding).then_some(line)
    }
}

fn default_rate(players: usize, maps: usize, payload_bytes: usize) -> f64 {
    let crowd = players.div_ceil(maps) as f64;
    let players = players as f64;
    RATE_MAX
        .min(CLIENT_BYTES_PER_SEC_MAX / (crowd * (payload_bytes + SAID_OVERHEAD_BYTES) as f64))
        .min(DELIVERIES_PER_SEC_MAX / (crowd * players))
        .min(SENDS_PER_SEC_MAX / players)
}

#[cfg(test)]
mod tests {
    use super::default_rate;

    #[test]
    fn the_default_rate_is_the_highest_that_a_default_server_carries() {
        for (players, maps, payload) in [(1, 1, 16), (1000, 1, 16), (2001, 4, 16), (15_000, 4, 16), (50, 1, 5000)] {
            let rate = default_rate(players, maps, payload);
            let crowds = (0..maps).map(|map| (map..players).step_by(maps).count() as f64);
            let deliveries: f64 = crowds.clone().map(|crowd| crowd * crowd * rate).sum();
            let client_bytes = crowds.fold(0.0, f64::max) * rate * (payload + 10) as f64;
            let load = (deliveries / 10e6).max(client_bytes / 300e3).max(rate / 10.0);
            assert!((0.99..1.000_001).contains(&load), "{players} players on {maps} maps: {load}");
        }
    }
}
