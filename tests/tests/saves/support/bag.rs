//! The market's saved state, and the ways in which it goes wrong.

use mapbound::prelude::*;
use serde::{Deserialize, Serialize, Serializer};
use std::panic::resume_unwind;

/// No honest hook makes this item.
const FORGED: u32 = u32::MAX;

/// A character's, or a scene's ground.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bag {
    pub items: Vec<u32>,
    pub notes: Vec<u32>,
    #[serde(serialize_with = "refuse_if_spoiled")]
    spoiled_by_panic: Option<bool>,
}

impl Save for Bag {}

fn refuse_if_spoiled<S: Serializer>(spoiled: &Option<bool>, out: S) -> Result<S::Ok, S::Error> {
    match spoiled {
        None => out.serialize_none(),
        Some(false) => Err(serde::ser::Error::custom("it is spoiled")),
        Some(true) => resume_unwind(Box::new("it is spoiled")),
    }
}

impl Bag {
    /// Character `p2` starts with items 20, 21 and 22.
    pub fn first_of(name: &str) -> Self {
        let first = 10 * name[1..].parse::<u32>().unwrap();
        Self { items: (first..first + 3).collect(), ..Self::default() }
    }

    pub fn spoil(&mut self, by_panic: bool) {
        self.spoiled_by_panic = Some(by_panic);
    }
}

/// Changes neither if there is nothing to move.
pub fn pass(from: &mut Saved<Bag>, to: &mut Saved<Bag>) {
    if let Some(item) = pop(from) {
        to.items.push(item);
    }
}

pub fn pop(from: &mut Saved<Bag>) -> Option<u32> {
    if from.items.is_empty() { None } else { from.items.pop() }
}

/// The hook that will panic.
#[derive(Default)]
pub struct Trap(pub String);

impl Trap {
    /// Unwinds without the cost and the noise of the panic hook.
    pub fn spring(&self, hook: &'static str, bag: &mut Saved<Bag>) {
        if self.0 == hook {
            bag.items.push(FORGED);
            SPRUNG.with_borrow_mut(|sprung| sprung.insert(hook));
            resume_unwind(Box::new(hook));
        }
    }
}

thread_local! {
    /// The hooks that have panicked on this thread.
    pub static SPRUNG: std::cell::RefCell<std::collections::BTreeSet<&'static str>> = Default::default();
}
