//! The `travel` scenario: guests hop between plazas while numbered messages flow both ways.
//!
//! A beat is one write: SAY and WHISPER, then TRAVEL, then SAY and WHISPER again. Each bot whispers to the next,
//! whose beat follows its own, so the whispers chase a player who is on the move.

mod outages;
mod whispers;

use std::collections::VecDeque;
use std::time::Duration;

use mapbound::client::Error;
use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Stamp, Tally, clap};
use mapbound::protocol::{self, Decode, Encode, Rest};

use super::roster::{MapFlags, Roster};
use super::volume;
use crate::messages::{Reply, Request};
use whispers::{Ear, WHISPERS, Whispers};

const WELCOMES: &str = "welcomes";
const ECHOES: &str = "echoes";
const HANDOVER: &str = "handover";

/// The flags of [`Travel`].
#[derive(Debug, clap::Args)]
pub struct TravelFlags {
    #[command(flatten)]
    maps: MapFlags,
    /// Moves a second of each bot
    #[arg(long, value_name = "HZ", default_value_t = 1.0)]
    rate: f64,
    /// Send SAY with one move in this many [default: 1, or more in a large crowd]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    say_every: Option<u32>,
    /// Leave out TRAVEL and time the echoes, for a baseline
    #[arg(long)]
    stay: bool,
}

/// The payload of every SAY and WHISPER.
#[derive(Encode, Decode)]
struct Note {
    sender: u32,
    /// SAYs and WHISPERs are numbered apart, each from 0.
    number: u32,
    /// The TRAVELs that were sent before it.
    moves: u32,
    /// Where those lead, and so where it must be handled.
    map: i32,
    stamp: Stamp,
}

impl Note {
    const BYTES: usize = 20;
}

/// Every bot moves on a fixed schedule, and checks that no move loses, repeats or reorders a message.
pub struct Travel {
    roster: Roster,
    period: Duration,
    say_every: usize,
    stay: bool,
    whispers: Whispers,
    expects_outages: bool,
}

/// One bot of [`Travel`].
#[derive(Default)]
pub struct TravelBot {
    beats: usize,
    /// How far along its way it is: one for each move that is over, and for each session that it has lost.
    moves: u32,
    /// The moves that have been welcomed.
    arrivals: u32,
    /// The map of the latest WELCOME.
    map: i32,
    /// When each TRAVEL that has no WELCOME yet was scheduled, oldest first.
    under_way: VecDeque<Stamp>,
    said: u32,
    whispered: u32,
    /// The number of the next echo.
    echoes: u32,
    ear: Ear,
}

impl Scenario for Travel {
    const ABOUT: &'static str = "Hop between the plazas, and check that every message arrives once and in order";
    const CHECKS: &'static [&'static str] = &[WELCOMES, ECHOES, WHISPERS, HANDOVER];
    const FOLLOWS: bool = true;

    type Flags = TravelFlags;
    type Bot = TravelBot;
    type Message<'a> = Reply<'a>;

    fn new(flags: TravelFlags, plan: &Plan) -> Result<Self, SetupError> {
        let roster = Roster::new(flags.maps, plan.players)?;
        // A beat that speaks does so twice.
        let fitting = (2.0 * flags.rate / volume::say_rate_max(plan.players, roster.maps, Note::BYTES)).ceil();
        let say_every = flags.say_every.unwrap_or(fitting as u32) as usize;
        let (period, mut whispers) = (volume::period(flags.rate)?, Whispers::default());
        whispers.spans_shards = plan.outages || !plan.other_shards.is_empty();
        Ok(Self { roster, period, say_every, stay: flags.stay, whispers, expects_outages: plan.outages })
    }

    fn period(&self) -> Duration {
        self.period
    }

    fn on_connect(&mut self, bot: &mut TravelBot, cx: &mut Context<'_>) {
        bot.map = self.map_after(bot.moves, cx.index());
        self.roster.log_in_at(bot.map, cx);
    }

    fn on_moved(&mut self, _: &mut TravelBot, _: &mut Context<'_>) {
        self.whispers.spans_shards = true;
    }

    fn on_disconnect(&mut self, bot: &mut TravelBot, _: &Error, cx: &mut Context<'_>) {
        self.expects_outages.then(|| self.start_again(bot, cx));
    }

    #[inline]
    fn on_message(&mut self, bot: &mut TravelBot, message: Reply<'_>, cx: &mut Context<'_>) {
        match message {
            Reply::Said { from, text } => match protocol::decode::<Note>(text.0) {
                Ok(note) if self.roster.number(note.sender as usize) == Some(from) => self.on_said(bot, &note, cx),
                _ => cx.count("ignored", 1),
            },
            Reply::Whispered { from, text } => self.on_whispered(bot, &from, text, cx),
            Reply::Welcome { number, map } => match self.roster.number(cx.index()) {
                Some(_) => self.on_welcome(bot, number, map, cx),
                None => self.roster.handle_welcome_at(bot.map, number, map, cx),
            },
            Reply::Refused(reason) => self.on_refused(bot, &reason, cx),
            _ => cx.count("ignored", 1),
        }
    }

    fn on_beat(&mut self, bot: &mut TravelBot, cx: &mut Context<'_>) {
        // Each move to a shard that is down takes seconds to be refused, so they would pile up.
        if self.expects_outages && !bot.under_way.is_empty() {
            return cx.count("beats_skipped", 1);
        }
        // The bots of one round of the maps speak together, so that every map gets its share.
        let speaks = (bot.beats + cx.index() / self.roster.maps).is_multiple_of(self.say_every);
        bot.beats += 1;
        self.talk(bot, speaks, cx);
        if !self.stay {
            bot.under_way.push_back(cx.stamp());
            cx.send(Request::Travel { map: self.map_after(bot.travels(), cx.index()) });
        }
        self.talk(bot, speaks, cx);
    }

    fn is_drained(&self, bots: &[TravelBot]) -> bool {
        (0..bots.len()).all(|me| self.owed(bots, me).next().is_none())
    }

    fn on_finish(&mut self, bots: &[TravelBot], tally: &mut Tally) {
        let sent = bots.iter().map(|bot| u64::from(bot.whispered)).sum();
        self.whispers.judge(sent, bots.iter().map(|bot| &bot.ear), tally);
        for (me, bot) in bots.iter().enumerate() {
            tally.count("moves", bot.arrivals.into());
            for (check, count) in self.owed(bots, me) {
                tally.fail(check, format_args!("bot {me}: the last {count} never came"));
            }
        }
    }
}

impl TravelBot {
    /// How far along it will be once all its moves are over.
    fn travels(&self) -> u32 {
        self.moves + self.under_way.len() as u32
    }
}

impl Travel {
    /// Each round of bots circles the maps in a stride of its own. So the maps stay evenly filled, and all pairs of
    /// them trade players. A route is followed as it was given.
    fn map_after(&self, moves: u32, bot: usize) -> i32 {
        let maps = self.roster.maps;
        let stride = if self.roster.route.is_empty() { 1 + bot / maps % (maps - 1).max(1) } else { 1 };
        self.roster.map(bot + stride * moves as usize)
    }

    /// Whom `bot` whispers to.
    fn partner(&self, bot: usize) -> usize {
        (bot + 1) % self.roster.players()
    }

    /// Who whispers to `bot`.
    fn whisperer(&self, bot: usize) -> usize {
        bot.checked_sub(1).unwrap_or(self.roster.players() - 1)
    }

    fn talk(&self, bot: &mut TravelBot, aloud: bool, cx: &mut Context<'_>) {
        let (me, moves, stamp) = (cx.index(), bot.travels(), cx.stamp());
        let next_note = |sent: &mut u32| {
            *sent += 1;
            let note = Note { sender: me as u32, number: *sent - 1, moves, map: self.map_after(moves, me), stamp };
            protocol::encode(note).expect("numbers can always be encoded")
        };
        if aloud {
            cx.send(Request::Say(Rest(&next_note(&mut bot.said))));
        }
        let to = self.roster.name(self.partner(me)).into();
        cx.send(Request::Whisper { to, text: Rest(&next_note(&mut bot.whispered)) });
    }

    fn on_welcome(&self, bot: &mut TravelBot, number: i32, map: i32, cx: &mut Context<'_>) {
        let Some(scheduled) = bot.under_way.pop_front() else {
            return cx.fail(WELCOMES, format_args!("was welcomed to map {map} with no TRAVEL under way"));
        };
        cx.record_latency(scheduled);
        (bot.moves, bot.arrivals) = (bot.moves + 1, bot.arrivals + 1);
        bot.map = self.map_after(bot.moves, cx.index());
        if map != bot.map {
            cx.fail(WELCOMES, format_args!("asked for map {}, but was welcomed to map {map}", bot.map));
        }
        if let Some(own) = self.roster.number(cx.index()).filter(|&own| own != number) {
            cx.fail(WELCOMES, format_args!("logged in as player {own}, but was welcomed as player {number}"));
        }
    }

    #[inline]
    fn on_said(&self, bot: &mut TravelBot, note: &Note, cx: &mut Context<'_>) {
        let &Note { sender, number, moves, map, stamp } = note;
        if sender as usize == cx.index() {
            if number != bot.echoes {
                cx.fail(ECHOES, format_args!("expected number {}, got {number}", bot.echoes));
            }
            bot.echoes = bot.echoes.max(number.saturating_add(1));
            if moves != bot.moves {
                let welcomes = bot.moves;
                cx.fail(HANDOVER, format_args!("said {number} after {moves} moves, but heard it after {welcomes}"));
            }
            if self.stay {
                cx.record_latency(stamp);
            }
        } else if map != bot.map && !self.expects_outages {
            // After a refused move, what was meant for one map is rightly said on another.
            let here = bot.map;
            cx.fail(HANDOVER, format_args!("heard on map {here} what bot {sender} said on map {map}"));
        }
    }

    fn on_whispered(&mut self, bot: &mut TravelBot, from: &str, Rest(text): Rest<'_>, cx: &mut Context<'_>) {
        match protocol::decode::<Note>(text) {
            Ok(note) if from == self.roster.name(self.whisperer(cx.index())) => {
                self.whispers.hear(&mut bot.ear, note.number, cx);
            }
            _ => cx.count("ignored", 1),
        }
    }

    /// The checks for which bot `me` is still owed messages, and how many.
    fn owed(&self, bots: &[TravelBot], me: usize) -> impl Iterator<Item = (&'static str, u32)> {
        let (bot, whisperer) = (&bots[me], &bots[self.whisperer(me)]);
        let owed = [
            (WELCOMES, bot.under_way.len() as u32),
            (ECHOES, bot.said.saturating_sub(bot.echoes)),
            (WHISPERS, if self.whispers.spans_shards { 0 } else { whisperer.whispered.saturating_sub(bot.ear.next) }),
        ];
        owed.into_iter().filter(|&(_, count)| count > 0)
    }
}
