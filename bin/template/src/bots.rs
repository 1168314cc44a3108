//! Scripted players, which put the game under load and check its answers.

use crate::messages::{Login, Reply, Request};
use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Stamp};
use std::collections::VecDeque;

/// What all the bots share.
pub struct Miners;

#[derive(Default)]
pub struct Bot {
    gold: u64,
    /// When each `Dig` that is not yet answered was due.
    digs: VecDeque<Stamp>,
}

impl Scenario for Miners {
    const ABOUT: &'static str = "Dig once a second, and check that the gold adds up";
    const CHECKS: &'static [&'static str] = &["answers", "gold"];

    type Flags = ();
    type Bot = Bot;
    type Message<'a> = Reply;

    fn new(_: (), _: &Plan) -> Result<Self, SetupError> {
        Ok(Miners)
    }

    fn on_connect(&mut self, _: &mut Bot, cx: &mut Context<'_>) {
        // The process id keeps apart the names of runs that share a shard.
        cx.send(Login { name: format!("bot-{}-{}", std::process::id(), cx.index()) });
    }

    fn on_beat(&mut self, bot: &mut Bot, cx: &mut Context<'_>) {
        bot.digs.push_back(cx.stamp());
        cx.send(Request::Dig);
    }

    fn on_message(&mut self, bot: &mut Bot, reply: Reply, cx: &mut Context<'_>) {
        match reply {
            Reply::Entered { .. } => cx.logged_in(),
            Reply::Goodbye { reason } => cx.give_up(reason),
            Reply::Refused { reason } => cx.fail("answers", reason),
            Reply::Said { .. } | Reply::Notice { .. } => {}
            Reply::Dug { found, gold } => {
                match bot.digs.pop_front() {
                    Some(due) => cx.record_latency(due),
                    None => cx.fail("answers", "an answer came with no Dig before it"),
                }
                bot.gold += found;
                cx.count("gold_found", found);
                if gold != bot.gold {
                    cx.fail("gold", format_args!("found {} in all, but has {gold}", bot.gold));
                }
            }
        }
    }

    // After the last beat, the run waits for this.
    fn is_drained(&self, bots: &[Bot]) -> bool {
        bots.iter().all(|bot| bot.digs.is_empty())
    }
}
