//! Lets in guests, and characters by password or by token. An account has one character, of its own name.

use crate::hero::{FIRST_HOME, destination};
use crate::messages::Request;
use crate::{Hero, Purse};
use mapbound::Account;
use mapbound::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

/// A player keeps its number from shard to shard, so each start of a shard counts from another place.
const SHARD_RANGES: u64 = 512;
const NUMBERS_PER_SHARD: i32 = 1 << 22;

#[derive(serde::Deserialize)]
struct Claims {
    name: Option<String>,
}

/// Where a client has asked to go, and the source of players' numbers.
struct Door {
    map: i32,
    first: i32,
    numbers: Arc<AtomicI32>,
}

pub(crate) fn login() -> impl Fn(&mut LoginContext) -> Result<Step<Hero>> {
    let numbers = Arc::new(AtomicI32::new(1));
    move |login| {
        let first = (login.shard_number() % SHARD_RANGES) as i32 * NUMBERS_PER_SHARD;
        let door = |map| Door { map, first, numbers: numbers.clone() };
        Ok(match login.message()? {
            Request::Login { map, name, password } => {
                let (name, door) = (Name::new(&name)?, door(map));
                match password {
                    None => Step::guest(&name.clone(), move |_| Ok(door.enter(name, None))),
                    Some(password) => {
                        Step::password_or_register(&name, &password, |login, account| door.play(login, &account, None))
                    }
                }
            }
            Request::Token { map, token } => {
                let door = door(map);
                Step::token(&token, |login, account, claims| {
                    door.play(login, &account, claims.decode::<Claims>()?.name)
                })
            }
            Request::Ticket(ticket) => Step::ticket(&ticket),
            _ => Step::refuse("log in first"),
        })
    }
}

impl Door {
    /// `new_name` counts only if the account has no character yet.
    fn play(self, login: &mut LoginContext, account: &Account, new_name: Option<String>) -> Result<Step<Hero>> {
        login.aim_at(destination(self.map, FIRST_HOME));
        let name = match account.characters() {
            [(_, name), ..] => name.clone(),
            [] => Name::new(new_name.as_deref().unwrap_or(account.name()))?,
        };
        Ok(Step::play_or_create(account, &name.clone(), Purse::NEW, move |_, purse| Ok(self.enter(name, Some(purse)))))
    }

    fn enter(self, name: Name, purse: Option<Saved<Purse>>) -> Step<Hero> {
        let hero = Hero::new(self.first.wrapping_add(self.numbers.fetch_add(1, Ordering::Relaxed)), name, purse);
        Step::enter(hero.destination(self.map), hero)
    }
}
