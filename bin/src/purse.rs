//! Gold: what a character saves, and how it passes to another by trade or by mail.

use crate::Hero;
use crate::hero::refusal;
use crate::messages::Reply;
use mapbound::CharacterId;
use mapbound::prelude::*;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How many letters are asked for at first. Each round that finds as many asks for more, up to the most.
const LETTERS: std::ops::RangeInclusive<usize> = 4..=1024;

/// A character's saved state.
#[derive(Debug, Serialize, Deserialize)]
pub struct Purse {
    /// Its balance, without the mail that it has not collected.
    pub gold: i64,
}

impl Purse {
    /// That of a new character.
    pub const NEW: Self = Self { gold: 1000 };
}

impl Save for Purse {}

/// Each of its tuples is a `long` amount.
fn mailbox(character: CharacterId) -> Key {
    Key::durable(format!("mail/{character}"))
}

impl Hero {
    fn gold(&self) -> i64 {
        self.purse.as_ref().map_or(0, |purse| purse.gold)
    }

    pub(crate) fn give(&mut self, cx: &mut PlayerContext<Self>, to: &str, amount: i64) {
        let purse = self.purse.as_mut().filter(|purse| (1..=purse.gold).contains(&amount));
        let Some(purse) = purse else { return cx.reply(refusal("give from 1 to all of your gold")) };
        let Some(to) = Name::new(to).ok().filter(|to| *to != self.name) else { return cx.reply(refusal(NO_RECIPIENT)) };
        let ticket = match cx.find(&to).and_then(|id| cx.others().get_mut(id)?.purse.as_mut()) {
            Some(theirs) => {
                (purse.gold, theirs.gold) = (purse.gold - amount, theirs.gold + amount);
                cx.commit(Given)
            }
            None => cx.find_character(&to, move |to| Addressed { to, amount }),
        };
        cx.hold_input_until(ticket);
    }

    pub(crate) fn collect_mail(&self, cx: &mut PlayerContext<Self>) {
        self.ask_for_letters(cx, *LETTERS.start());
    }

    fn ask_for_letters(&self, cx: &mut PlayerContext<Self>, count: usize) {
        let Some(mailbox) = cx.character(cx.id()).map(mailbox) else { return cx.reply(Reply::Gold(0)) };
        for number in 1..=count {
            let last_of = (number == count).then_some(count);
            let ticket = cx.take(&mailbox, Duration::ZERO, move |found| Letter { found, last_of });
            cx.hold_input_until(ticket);
        }
    }
}

const NO_RECIPIENT: &str = "gold can go only to another registered name";

/// The store has said who a gift by mail is for. The giver's input has been held, so it still has the gold.
struct Addressed {
    to: Option<CharacterId>,
    amount: i64,
}

impl PlayerEvent<Addressed> for Hero {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Addressed { to, amount }: Addressed) -> Result {
        let (Some(to), Some(purse)) = (to, &mut self.purse) else {
            cx.reply(refusal(NO_RECIPIENT));
            return Ok(());
        };
        purse.gold -= amount;
        cx.out(mailbox(to), amount);
        let durable = cx.commit(Given);
        cx.hold_input_until(durable);
        Ok(())
    }
}

/// A gift is on disk.
struct Given;

impl PlayerEvent<Given> for Hero {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, _: Given) -> Result {
        cx.reply(Reply::Gold(self.gold()));
        Ok(())
    }
}

struct Letter {
    found: Result<Tuple, TupleError>,
    /// The size of its round, if it is the last of it.
    last_of: Option<usize>,
}

impl PlayerEvent<Letter> for Hero {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Letter { found, last_of }: Letter) -> Result {
        if let (Ok(letter), Some(purse)) = (&found, &mut self.purse) {
            purse.gold += letter.decode::<i64>()?;
        }
        match (found, last_of) {
            (_, None) => {}
            (Ok(_), Some(count)) => self.ask_for_letters(cx, (4 * count).min(*LETTERS.end())),
            (Err(TupleError::TimedOut), _) => cx.reply(Reply::Gold(self.gold())),
            (Err(why), _) => cx.reply(refusal(why)),
        }
        Ok(())
    }
}
