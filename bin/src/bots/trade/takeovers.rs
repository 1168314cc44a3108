//! Has bots log in as each other's characters, and checks that no character is ever played in two places.
//!
//! For a takeover two bots swap characters: one logs in as the other's, and the other, once it is thrown out, as the
//! one that is then free. Until then the other goes on asking, and must get no answer to what it asks after the
//! newer session has been welcomed.

use std::time::Duration;

use mapbound::client::bot::Context;

use super::{State, TAKEOVERS, Trade};
use crate::messages::Request;

/// A bot that has waited this long for an answer may be on a shard that is frozen.
const STUCK_AFTER: Duration = Duration::from_secs(2);

/// How far a session has got whose character another bot is logging in as.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Standing {
    #[default]
    Newest,
    /// The other bot has been welcomed.
    Superseded,
    /// It has asked for its purse since.
    Probing,
}

impl Trade {
    pub(super) fn take_over(&mut self, other: usize, cx: &mut Context<'_>) {
        let me = cx.index();
        self.leave(Duration::ZERO, cx);
        if self.seats[other].state != State::Away && self.seats[other].next_character.is_none() {
            self.seats[other].next_character = Some(self.seats[me].character);
            self.seats[me].character = self.seats[other].character;
            self.ousted.insert(other);
        }
    }

    /// Takes over from a bot that is getting no answer, if it finds one. That is when two places are likeliest.
    pub(super) fn relieve_someone(&mut self, cx: &mut Context<'_>) -> bool {
        let other = self.someone_but(cx.index());
        let (mine, theirs) = (&self.seats[cx.index()], &self.seats[other]);
        let is_stuck = !matches!(theirs.state, State::Away | State::Idle)
            && Duration::from_micros(cx.stamp().0.saturating_sub(theirs.asked.0).into()) >= STUCK_AFTER;
        let relieves = is_stuck && mine.state == State::Idle && mine.next_character.or(theirs.next_character).is_none();
        relieves.then(|| self.take_over(other, cx)).is_some()
    }

    /// Follows the WELCOME of a login as `character`.
    pub(super) fn supersede(&mut self, character: usize) {
        for &bot in &self.ousted {
            let seat = &mut self.seats[bot];
            if seat.character == character && seat.standing == Standing::Newest {
                seat.standing = Standing::Superseded;
            }
        }
    }

    /// Has a superseded session ask once more, behind any request that is under way. Tells whether it is one.
    pub(super) fn probe(&mut self, cx: &mut Context<'_>) -> bool {
        let seat = &mut self.seats[cx.index()];
        if seat.standing == Standing::Superseded {
            seat.standing = Standing::Probing;
            cx.count("stale_sessions_probed", 1);
            cx.send(Request::Purse);
        }
        seat.standing == Standing::Probing
    }

    pub(super) fn handle_answered_probe(&mut self, cx: &mut Context<'_>) {
        let character = self.seats[cx.index()].character;
        cx.fail(TAKEOVERS, format_args!("was answered as character {character} after another session's WELCOME"));
        self.leave(Duration::ZERO, cx);
    }
}
