//! Logs a run's bots in, spread over the plazas, and tells them from strangers.

use std::collections::BTreeSet;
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
    /// Use these maps instead, as in 0,100,200. A bot of `travel` visits them in this order
    #[arg(long, value_name = "MAPS", value_delimiter = ',', conflicts_with_all = ["maps", "first_map"])]
    route: Vec<i32>,
}

pub(super) struct Roster {
    pub(super) maps: usize,
    first_map: i32,
    /// The maps, if they were listed.
    pub(super) route: Vec<i32>,
    names: Vec<String>,
    /// Each bot's player number, once it has logged in.
    numbers: Vec<Option<i32>>,
}

impl Roster {
    pub(super) fn new(MapFlags { maps, first_map, route }: MapFlags, players: usize) -> Result<Self, SetupError> {
        if first_map.checked_add_unsigned(maps - 1).is_none() {
            return Err(format!("--first-map and --maps reach past the last possible map, {}", i32::MAX).into());
        }
        if route.iter().collect::<BTreeSet<_>>().len() < route.len() {
            return Err("--route names a map twice".into());
        }
        let maps = if route.is_empty() { maps as usize } else { route.len() };
        // Keeps this run's names apart from those of any other.
        let tag = RandomState::new().hash_one(std::process::id()) as u32;
        let names = (0..players).map(|bot| format!("bot-{tag:08x}-{bot}")).collect();
        Ok(Self { maps, first_map, route, names, numbers: vec![None; players] })
    }

    /// A roster whose bots all go to one map.
    pub(super) fn on_map(map: i32, players: usize) -> Result<Self, SetupError> {
        Self::new(MapFlags { maps: 1, first_map: map, route: Vec::new() }, players)
    }

    pub(super) fn players(&self) -> usize {
        self.names.len()
    }

    /// The map at `place`, counting round and round. Each bot starts at the place that is its index.
    pub(super) fn map(&self, place: usize) -> i32 {
        let place = place % self.maps;
        self.route.get(place).copied().unwrap_or(self.first_map.wrapping_add_unsigned(place as u32))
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
        self.log_in_at(self.map(cx.index()), cx);
    }

    pub(super) fn log_in_at(&self, map: i32, cx: &mut Context<'_>) {
        cx.send(Request::Login { map, name: self.name(cx.index()).into(), password: None });
    }

    /// Forgets the number of a session that has ended.
    pub(super) fn handle_end(&mut self, bot: usize) {
        self.numbers[bot] = None;
    }

    /// Takes the WELCOME that answers a login.
    pub(super) fn handle_welcome(&mut self, number: i32, map: i32, cx: &mut Context<'_>) {
        self.handle_welcome_at(self.map(cx.index()), number, map, cx);
    }

    /// Takes the WELCOME that answers a login at `asked`.
    pub(super) fn handle_welcome_at(&mut self, asked: i32, number: i32, map: i32, cx: &mut Context<'_>) {
        if map != asked {
            return cx.give_up(format_args!("asked for map {asked}, but was welcomed to map {map}"));
        }
        self.numbers[cx.index()] = Some(number);
        cx.logged_in();
    }
}
