//! Stops play now and then, and after the last beat, to count everyone's gold.

use std::time::{Duration, Instant};

use mapbound::client::bot::Context;

use super::{State, Trade};

const INTERVAL: Duration = Duration::from_secs(5);

/// An audit comes early once one character in this many is kept from giving by a doubt.
const DOUBTS_ONE_IN: usize = 4;

pub(super) enum Phase {
    Playing {
        until: Instant,
        doubts: usize,
    },
    /// Waits for every bot to be logged in and answered. A login decides the fate of that character's last gift.
    Settling,
    /// No gold moves, so a balance stays true even if the shard restarts.
    Counting {
        balances: Vec<Option<i64>>,
        missing: usize,
    },
    /// The last audit is over.
    Closed,
}

impl Phase {
    pub(super) fn playing() -> Self {
        Self::Playing { until: Instant::now() + INTERVAL, doubts: 0 }
    }
}

impl Trade {
    /// Moves on towards a count, if it is time. It may look at every bot.
    pub(super) fn advance(&mut self) {
        let players = self.seats.len();
        if let Phase::Playing { until, doubts } = self.phase
            && (self.is_draining || doubts * DOUBTS_ONE_IN >= players || Instant::now() >= until)
        {
            self.phase = Phase::Settling;
        }
        if matches!(self.phase, Phase::Settling)
            && self.seats.iter().all(|seat| seat.state == State::Idle && seat.next_character.is_none())
        {
            self.phase = Phase::Counting { balances: vec![None; players], missing: players };
        }
    }

    /// Asks for this bot's balance, if a count lacks it.
    pub(super) fn join_count(&mut self, cx: &mut Context<'_>) {
        let seat = &self.seats[cx.index()];
        if matches!(&self.phase, Phase::Counting { balances, .. } if balances[seat.character].is_none())
            && seat.state == State::Idle
        {
            self.ask_for_purse(cx);
        }
    }

    /// Takes the answer to a PURSE.
    pub(super) fn handle_balance(&mut self, gold: i64, cx: &mut Context<'_>) {
        let Phase::Counting { balances, missing } = &mut self.phase else { return };
        *missing -= usize::from(balances[self.seats[cx.index()].character].replace(gold).is_none());
        if *missing == 0 {
            let counted: Vec<_> = balances.iter().flatten().copied().collect();
            let happened = self.books.audit(&counted, |check, cause| cx.fail_run(check, cause));
            cx.count("cut_off_but_given", happened);
            cx.count("audits", 1);
            cx.count("outages", std::mem::take(&mut self.had_outage).into());
            self.phase = if self.is_draining { Phase::Closed } else { Phase::playing() };
        }
    }
}
