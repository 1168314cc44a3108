//! Lets guests in.

use crate::Hero;
use crate::messages::Request;
use mapbound::prelude::*;
use std::sync::atomic::{AtomicI32, Ordering};

pub(crate) fn guests() -> impl Fn(&mut LoginContext) -> Result<Step<Hero>> {
    let numbers = AtomicI32::new(1);
    move |login| {
        let Request::Login { map, name, password } = login.message()? else {
            return Ok(Step::refuse("log in first"));
        };
        let name = Name::new(&name)?;
        if password.is_some() {
            return Ok(Step::refuse("this shard keeps no accounts; log in as a guest, with a null password"));
        }
        login.claim_name(&name);
        let hero = Hero::new(numbers.fetch_add(1, Ordering::Relaxed), name);
        Ok(Step::enter(hero.destination(map), hero))
    }
}
