//! The trait through which a game scripts its bots.

use std::time::Duration;

use super::{Context, Plan, Tally};
use crate::Error;
use crate::protocol::Decode;

/// Why a run could not start. Any error converts into it with `?`, and text with `.into()`.
pub type SetupError = Box<dyn std::error::Error + Send + Sync>;

/// What a game's bots do, and what they check.
///
/// One value serves every bot, and every hook runs on the swarm's one thread, so state that bots share is a plain
/// field. A hook must not block. A panic in one ends the run.
pub trait Scenario: Sized + 'static {
    /// One line that describes the scenario in `--help`.
    const ABOUT: &'static str;
    /// The names of the scenario's own checks, so that the report lists them when they hold too.
    const CHECKS: &'static [&'static str] = &[];
    /// Whether its bots follow redirects to other shards, unless the plan says. That takes control frames.
    const FOLLOWS: bool = false;

    /// The scenario's own command-line flags: `()` for none, or a struct that derives [`clap::Args`].
    type Flags: clap::Args;
    /// The state of one bot.
    type Bot: Default;
    /// What the server sends. A message that does not decode as this type fails the run.
    type Message<'a>: Decode<'a>;

    /// Changes the plan to suit the scenario, before anything else reads it: fewer logins at once, say.
    fn adjust(_plan: &mut Plan) {}

    /// Builds the scenario before any bot connects.
    fn new(flags: Self::Flags, plan: &Plan) -> Result<Self, SetupError>;

    /// The time between one bot's beats: a second unless overridden. It is asked for once.
    fn period(&self) -> Duration {
        Duration::from_secs(1)
    }

    /// Runs when the bot's connection is open, and again after each reconnect. Start the login here.
    fn on_connect(&mut self, bot: &mut Self::Bot, cx: &mut Context<'_>);

    /// Runs for each message to the bot, in order. Call [`Context::logged_in`] on the one that ends the login.
    fn on_message(&mut self, bot: &mut Self::Bot, message: Self::Message<'_>, cx: &mut Context<'_>);

    /// Runs when the bot's session has moved to another shard, between the last message from the old one and the first
    /// from the new. A login can move too. Forget here what belonged to the old shard, such as its view.
    fn on_moved(&mut self, _bot: &mut Self::Bot, _cx: &mut Context<'_>) {}

    /// Runs when the server has closed the connection or gone silent, when a connection cannot be made, and when a
    /// login after a reconnect has timed out. The bot is lost unless this calls [`Context::reconnect`].
    ///
    /// Nothing can be sent from here. All the attempts at a bot's first login share one [`Plan::timeout`].
    fn on_disconnect(&mut self, _bot: &mut Self::Bot, _cause: &Error, _cx: &mut Context<'_>) {}

    /// Runs once a period for each bot, after all have logged in. The bots' beats are spread evenly over the period.
    fn on_beat(&mut self, _bot: &mut Self::Bot, _cx: &mut Context<'_>) {}

    /// Runs for each bot that is logged in, about every 50 ms from the last beat until the drain is over. Ask here for
    /// what the last checks need.
    fn on_drain(&mut self, _bot: &mut Self::Bot, _cx: &mut Context<'_>) {}

    /// Whether everything owed has arrived. It is asked again and again after the last beat, and the `drain` check
    /// fails if it is still false after [`Plan::timeout`]. `bots` is in the order of [`Context::index`].
    fn is_drained(&self, _bots: &[Self::Bot]) -> bool {
        true
    }

    /// Runs once after the drain, for checks that need the whole run. It is skipped if a bot was lost.
    fn on_finish(&mut self, _bots: &[Self::Bot], _tally: &mut Tally) {}
}
