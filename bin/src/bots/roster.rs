//! Logs a run's bots in, spread over the plazas, and tells them from strangers.

use std::hash::{BuildHasher, RandomState};

use mapbound::client::bot::{Context, SetupError, clap};

use crate::messages::Request;

/// Which plazas a scenario uses.
#[derive(Debug, clap::Args)]
pub(super) struct MapFlags {
    /// Spread the bots over this many maps
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..))]
    maps: u32,
    /// The first of those maps
    #[arg(long, value_name = "MAP", default_value_t = 0)]
    first_map: i32,
}

pub(super) struct Roster {
    pub(super) maps: usize,
    first_map: i32,
    names: Vec<String>,
    /// Each bot's player number, once it has logged in.
    numbers: Vec<Option<i32>>,
}

impl Roster {
    pub(super) fn new(MapFlags { maps, first_map }: MapFlags, players: usize) -> Result<Self, SetupError> {
        if first_map.checked_add_unsigned(maps - 1).is_none() {
            return Err(format!("--first-map and --maps reach past the last possible map, {}", i32::MAX).into());
        }
        // Keeps this run's names apart from those of any other.
        let tag = RandomState::new().hash_one(std::process::id()) as u32;
        let names = (0..players).map(|bot| format!("bot-{tag:08x}-{bot}")).collect();
        Ok(Self { maps: maps as usize, first_map, names, numbers: vec![None; players] })
    }

    /// A roster whose bots all go to one map.
    pub(super) fn on_map(map: i32, players: usize) -> Result<Self, SetupError> {
        Self::new(MapFlags { maps: 1, first_map: map }, players)
    }

    pub(super) fn players(&self) -> usize {
        self.names.len()
    }

    /// The map at `place`, counting round and round. Each bot starts at the place that is its index.
    pub(super) fn map(&self, place: usize) -> i32 {
        self.first_map.wrapping_add_unsigned((place % self.maps) as u32)
    }

    pub(super) fn name(&self, bot: usize) -> &str {
        &self.names[bot]
    }

    /// `None` until `bot` has logged in, or if there is no such bot.
    #[inline]
    pub(super) fn number(&self, bot: usize) -> Option<i32> {
        *self.numbers.get(bot)?
    }

    pub(super) fn log_in(&self, cx: &mut Context<'_>) {
        let me = cx.index();
        cx.send(Request::Login { map: self.map(me), name: self.name(me).into(), password: None });
    }

    /// Takes the WELCOME that answers a login.
    pub(super) fn handle_welcome(&mut self, number: i32, map: i32, cx: &mut Context<'_>) {
        let asked = self.map(cx.index());
        if map != asked {
            return cx.give_up(format_args!("asked for map {asked}, but was welcomed to map {map}"));
        }
        self.numbers[cx.index()] = Some(number);
        cx.logged_in();
    }
}
