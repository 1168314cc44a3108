//! The `broadcast` scenario: guests spread over the plazas, all talking and all listening.

use std::time::Duration;

use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Tally, clap};
use mapbound::protocol::{self, Rest};

use super::ledger::{self, Ledger, Line};
use super::roster::{MapFlags, Roster};
use super::volume;
use crate::messages::{Reply, Request};

/// What fits behind the opcode in the largest frame that a default server accepts.
const PAYLOAD_BYTES_MAX: i64 = 65_534;

/// The flags of [`Broadcast`].
#[derive(Debug, clap::Args)]
pub struct BroadcastFlags {
    #[command(flatten)]
    maps: MapFlags,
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
    roster: Roster,
    except_sender: bool,
    period: Duration,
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
        let roster = Roster::new(flags.maps, players)?;
        let maps = players.min(roster.maps);
        if flags.except_sender && players == maps {
            return Err("with --except-sender nobody would hear anything; use more --players than --maps".into());
        }
        let rate = flags.rate.unwrap_or_else(|| volume::say_rate_max(players, maps, payload_bytes));
        Ok(Self {
            roster,
            except_sender: flags.except_sender,
            period: volume::period(rate)?,
            padding: (Line::BYTES..payload_bytes).map(|position| position as u8).collect(),
            ledger: Ledger::new(players, maps, flags.except_sender),
        })
    }

    fn period(&self) -> Duration {
        self.period
    }

    fn on_connect(&mut self, bot: &mut BroadcastBot, cx: &mut Context<'_>) {
        let (me, maps) = (cx.index(), self.roster.maps);
        let neighbour = Some(me + maps).filter(|next| *next < self.roster.players()).unwrap_or(me % maps);
        bot.timed_sender = if self.except_sender { neighbour } else { me };
        self.roster.log_in(cx);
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
            Reply::Welcome { number, map } => self.roster.handle_welcome(number, map, cx),
            Reply::Refused(reason) => cx.give_up(format_args!("refused: {reason:?}")),
            _ => cx.count("ignored", 1),
        }
    }

    fn on_beat(&mut self, _: &mut BroadcastBot, cx: &mut Context<'_>) {
        let line = self.ledger.say(cx.index(), cx.stamp());
        match protocol::encode((line, Rest(&self.padding))) {
            Ok(text) if self.except_sender => cx.send(Request::Announce(Rest(&text))),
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
    /// The line in `text`, if one of this run's bots sent it. One that was altered on the way counts as lost.
    #[inline]
    fn recognise(&self, from: i32, Rest(text): Rest<'_>) -> Option<Line> {
        let (line, Rest(padding)): (Line, _) = protocol::decode(text).ok()?;
        (self.roster.number(line.sender()) == Some(from) && padding == self.padding).then_some(line)
    }
}
