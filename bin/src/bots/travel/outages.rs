//! What a travelling bot does when it is refused, or has lost its session.

use mapbound::Failure;
use mapbound::client::bot::Context;

use super::{Travel, TravelBot};
use crate::bots::outage;

impl Travel {
    pub(super) fn on_refused(&mut self, bot: &mut TravelBot, reason: &str, cx: &mut Context<'_>) {
        if [Failure::Offline, Failure::Unreachable].iter().any(|failure| reason == failure.to_string()) {
            // Whether that whisper had to arrive is for its own check.
            cx.count("whispers_refused", 1);
        } else if self.expects_outages && outage::bars_travel(reason, true) && bot.under_way.pop_front().is_some() {
            bot.moves += 1;
            cx.count("moves_refused", 1);
        } else if self.expects_outages && outage::passes(reason, true) {
            self.start_again(bot, cx);
        } else {
            cx.give_up(format_args!("refused: {reason:?}"));
        }
    }

    /// Writes off what the session was owed, and logs in at the next map, since this one's shard may be down.
    pub(super) fn start_again(&mut self, bot: &mut TravelBot, cx: &mut Context<'_>) {
        cx.count("sessions_lost", self.roster.number(cx.index()).is_some().into());
        self.roster.handle_end(cx.index());
        (bot.moves, bot.echoes) = (bot.moves + 1, bot.said);
        bot.under_way.clear();
        cx.reconnect(outage::RETRY_AFTER);
    }
}
