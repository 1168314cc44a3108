//! The game, put together, and its command line.

mod bots;
mod hero;
mod messages;
mod mine;
#[cfg(test)]
mod tests;

use mapbound::{Cli, Config, prelude::*};

/// The number of the map that players start on.
const MINE: u32 = 0;

fn game(config: &Config) -> Result<Game<hero::Hero>> {
    Ok(Game::new(hero::login).with_shards().blueprint(mine::blueprint(config)?.maps([MINE])))
}

fn main() -> std::process::ExitCode {
    Cli::new(game).bots::<bots::Miners>("miners").main()
}
