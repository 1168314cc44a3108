//! A game of stored characters who trade, with the demo's messages.

use anyhow::Context as _;
use mapbound::prelude::*;
use mapbound_cli::messages::{Reply, Request};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU64, Ordering};

/// What a character starts with, which is more than a run can spend.
pub const GOLD: i64 = 1_000_000;

/// The trades that this process has acknowledged.
pub static TRADES: AtomicU64 = AtomicU64::new(0);

/// Items are numbered from here, so that each takes at least its own four bytes in a save.
const FIRST_ITEM: u32 = 1 << 30;

/// What differs between the benchmarks.
#[derive(Clone, Copy)]
pub struct Rules {
    /// The size of a character's items. Its save is somewhat larger.
    pub bytes: usize,
    /// Whether the game has a store.
    pub stored: bool,
    /// Whether entering gives a gold piece, and changes every item.
    pub loots: bool,
}

impl Rules {
    /// Stored characters of this size.
    pub fn of(bytes: usize) -> Self {
        Self { bytes, stored: true, loots: false }
    }

    fn items(self, loots: u32) -> Vec<u32> {
        (FIRST_ITEM + loots..).take(self.bytes / size_of::<u32>()).collect()
    }
}

#[derive(Serialize, Deserialize)]
struct Sheet {
    gold: i64,
    at: [f32; 2],
    loots: u32,
    items: Vec<u32>,
}

impl Save for Sheet {}

/// The player.
pub struct Citizen {
    /// Its character's name.
    pub name: Name,
    sheet: Saved<Sheet>,
    rules: Rules,
}

impl Citizen {
    /// Keeps its position in its saved state.
    pub fn remember(&mut self, at: [f32; 2]) {
        self.sheet.at = at;
    }
}

/// The game, with no maps yet. It takes a LOGIN as if it were a token for that name, so the demo's bots can play it.
pub fn game(rules: Rules) -> Game<Citizen> {
    let game = Game::new(move |login| {
        let new = Sheet { gold: GOLD, at: [0.0; 2], loots: 0, items: rules.items(0) };
        let (map, token) = match login.message()? {
            Request::Token { map, token } => (map, token.into_owned()),
            Request::Login { map, name, .. } if rules.stored => (map, super::token(&name)?),
            Request::Login { map, name, .. } => return enter(map, Name::new(&name)?, Saved::new(new), rules),
            _ => return Ok(Step::refuse("log in first")),
        };
        Ok(Step::token(&token, move |_, account, _| {
            let name = Name::new(account.name())?;
            Ok(Step::play_or_create(&account, &name.clone(), new, move |_, sheet| enter(map, name, sheet, rules)))
        }))
    });
    if rules.stored { game.with_store() } else { game }
}

fn enter(map: i32, name: Name, sheet: Saved<Sheet>, rules: Rules) -> Result<Step<Citizen>> {
    ensure!(sheet.items == rules.items(sheet.loots), "the items of {name} are not those that were saved");
    Ok(Step::enter(map.cast_unsigned(), Citizen { name, sheet, rules }))
}

impl Player for Citizen {
    type Message<'a> = Request<'a>;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(&mut self.sheet)
    }

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(Reply::Gold(self.sheet.gold));
        if self.rules.loots {
            let sheet = &mut *self.sheet;
            (sheet.gold, sheet.loots, sheet.items) =
                (sheet.gold + 1, sheet.loots + 1, self.rules.items(sheet.loots + 1));
        }
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        let Request::Give { to, amount } = request else { bail!("expected GIVE") };
        ensure!((1..=self.sheet.gold).contains(&amount), "cannot give {amount}");
        let to = cx.find(&Name::new(&to)?).and_then(|id| cx.others().get_mut(id)).context("no such neighbour")?;
        to.sheet.gold += amount;
        self.sheet.gold -= amount;
        cx.commit(Durable);
        Ok(())
    }
}

struct Durable;

impl PlayerEvent<Durable> for Citizen {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, _: Durable) -> Result {
        TRADES.fetch_add(1, Ordering::Relaxed);
        cx.reply(Reply::Gold(self.sheet.gold));
        Ok(())
    }
}

/// A map with no rules of its own.
pub struct Square;

impl Scene for Square {
    type Player = Citizen;
}
