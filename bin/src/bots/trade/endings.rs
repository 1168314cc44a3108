//! The ends of a trading bot's sessions: those that it brings about, and those of outages.

use std::time::Duration;

use mapbound::Reason;
use mapbound::client::Error;
use mapbound::client::bot::Context;

use super::{Phase, Seat, State, Trade};
use crate::bots::outage;

const REDIAL_AFTER: Duration = Duration::from_millis(50);

impl Trade {
    /// Stays away long enough to be sent mail.
    pub(super) fn log_out(&mut self, cx: &mut Context<'_>) {
        cx.count("logouts", 1);
        self.leave((2 * self.period).min(Duration::from_secs(1)), cx);
    }

    pub(super) fn handle_refusal(&mut self, reason: &str, cx: &mut Context<'_>) {
        let seat = &mut self.seats[cx.index()];
        if seat.next_character.is_some() && reason == Reason::TakenOver.to_string() {
            self.handle_takeover(cx);
        } else if seat.state == State::Travelling && outage::bars_travel(reason, self.expects_outages) {
            seat.state = State::Idle;
            cx.count("moves_refused", 1);
        } else if outage::passes(reason, self.expects_outages) {
            self.handle_outage(cx);
        } else {
            cx.give_up(format_args!("refused: {reason:?}"));
        }
    }

    pub(super) fn handle_disconnect(&mut self, cause: &Error, cx: &mut Context<'_>) {
        let is_ousted = self.seats[cx.index()].next_character.is_some();
        match cause {
            // A session that ends during a cut loses its farewell.
            Error::Ended { label, .. } if is_ousted && label == Reason::NotResumed.label() => self.handle_takeover(cx),
            // A shard cannot be reached by this transport, however long the bot waits.
            Error::NotMoved { cause, .. } if matches!(**cause, Error::Invalid(_)) => {}
            // An address that has never answered is more likely wrong than restarting.
            _ if !self.has_connected && !self.expects_outages => {}
            _ => self.handle_outage(cx),
        }
    }

    fn handle_takeover(&mut self, cx: &mut Context<'_>) {
        cx.count("taken_over", 1);
        self.leave(Duration::ZERO, cx);
    }

    fn handle_outage(&mut self, cx: &mut Context<'_>) {
        let Seat { state, failed_logins, .. } = self.seats[cx.index()];
        cx.count("sessions_lost", (state != State::Away).into());
        self.had_outage |= matches!(state, State::Giving(..));
        self.leave(if self.expects_outages { outage::RETRY_AFTER } else { REDIAL_AFTER }, cx);
        self.seats[cx.index()].failed_logins = if state == State::Away { failed_logins + 1 } else { 0 };
    }

    /// Every end of a session goes through here.
    pub(super) fn leave(&mut self, absence: Duration, cx: &mut Context<'_>) {
        let seat = &mut self.seats[cx.index()];
        if let State::Giving(..) = seat.state {
            cx.count("cut_off", 1);
            if let Phase::Playing { doubts, .. } = &mut self.phase {
                *doubts += 1;
            }
        }
        if seat.next_character.is_none() {
            self.places[seat.character] = None;
        }
        *seat = Seat { character: seat.next_character.unwrap_or(seat.character), ..Seat::default() };
        self.ousted.remove(&cx.index());
        cx.reconnect(absence);
    }
}
