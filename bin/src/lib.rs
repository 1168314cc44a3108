//! The `mapbound` command and its demo game, written on the public API alone.

mod arena;
pub mod bots;
mod dungeon;
mod field;
mod ground;
mod hero;
mod land;
mod login;
mod matchmaking;
pub mod messages;
mod new;
mod plaza;
mod purse;
mod steppe;
mod web;

pub use hero::Hero;
pub use purse::Purse;

use mapbound::protocol::Lane;
use mapbound::{Cli, Config, Game, Result};
use std::process::ExitCode;

/// The demo game, with its settings from `config`.
pub fn game(config: &Config) -> Result<Game<Hero>> {
    Ok(web::add_page(Game::new(login::login()))?
        .with_store()
        .with_shards()
        .lane(Lane(0), 1, 20)
        .lane(ground::VIEW_LANE, 0, 60)
        .blueprint(field::blueprint(config)?)
        .blueprint(steppe::blueprint())
        .blueprint(plaza::blueprint(config)?)
        .blueprint(dungeon::blueprint(config)?)
        .blueprint(matchmaking::blueprint())
        .blueprint(arena::blueprint()))
}

/// Runs the command line.
pub fn main() -> ExitCode {
    Cli::new(game)
        .version(env!("CARGO_PKG_VERSION"))
        .bindings(messages::bindings())
        .listen("ws.listen", "127.0.0.1:7080")
        .listen("enet.listen", "127.0.0.1:7000")
        .listen("admin.listen", "127.0.0.1:7090")
        .flag("plazas", "N", "game.plaza.count", "Opens this many plaza maps (default 4)")
        .flag("first-plaza", "K", "game.plaza.first", "The number of the first plaza (default 0)")
        .bots::<bots::Wander>("wander")
        .bots::<bots::Broadcast>("broadcast")
        .bots::<bots::Travel>("travel")
        .bots::<bots::Crowd>("crowd")
        .bots::<bots::Trade>("trade")
        .subcommand("new", new::run)
        .main()
}
