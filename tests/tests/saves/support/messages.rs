//! What the market's clients say and hear.

use mapbound::prelude::*;

/// Items move last in, first out, so a run of these passes one item along.
#[derive(Clone, Debug, Encode, Decode)]
pub enum Act {
    /// To the player of this name, if on the map.
    #[message(op = 1)]
    Give(String),
    #[message(op = 2)]
    Drop,
    #[message(op = 3)]
    Pick,
    /// Saves a number in the bag.
    #[message(op = 4)]
    Note(u32),
    /// Gives if it can, notes the number and commits, in one hook.
    #[message(op = 5)]
    Commit(u32, String),
    /// With the player of this name, if on the map.
    #[message(op = 6)]
    Travel(u32, String),
    #[message(op = 7)]
    CloseMap,
    /// Writes an item as a durable tuple. A lifetime of 0 ms has no end.
    #[message(op = 8)]
    Post { key: String, replace: bool, lifetime_ms: u32 },
    /// `take`, `read` or `read_next`, with a key and a timeout in ms.
    #[message(op = 9)]
    Ask(String, String, u32),
    #[message(op = 10)]
    Cancel,
    /// The scene puts an item from its ground up for auction.
    #[message(op = 11)]
    Auction,
    /// The scene takes an item from the auction.
    #[message(op = 12)]
    Restock,
    /// On each leave from now on, the player drops an item and puts one up for auction.
    #[message(op = 13)]
    Bequeath,
    /// The hook of this name will forge an item and panic.
    #[message(op = 14)]
    Trap(String),
    /// The `bag` or the `ground` can no longer be encoded: by a panic, or else by an error.
    #[message(op = 15)]
    Spoil(String, bool),
    #[message(op = 16)]
    Show,
    /// Makes this many new items.
    #[message(op = 17)]
    Mint(u32),
    /// Moves the whole `Saved` to the player of this name.
    #[message(op = 18)]
    Surrender(String),
}

#[derive(Debug, PartialEq, Encode, Decode)]
pub enum Reply {
    /// At login, and when asked.
    #[message(op = 100)]
    Bag { items: Vec<u32>, notes: Vec<u32> },
    #[message(op = 101)]
    Durable(u32),
    #[message(op = 102)]
    Found(u32),
    #[message(op = 103)]
    Nothing,
    #[message(op = 104)]
    Told(String),
}

pub fn give(to: &str) -> Act {
    Act::Give(to.into())
}

pub fn commit(note: u32) -> Act {
    Act::Commit(note, String::new())
}

pub fn travel(to: u32) -> Act {
    Act::Travel(to, String::new())
}

pub fn post(key: &str) -> Act {
    Act::Post { key: key.into(), replace: false, lifetime_ms: 0 }
}

pub fn ask(verb: &str, key: &str, timeout_ms: u32) -> Act {
    Act::Ask(verb.into(), key.into(), timeout_ms)
}

pub fn trap(hook: &str) -> Act {
    Act::Trap(hook.into())
}
