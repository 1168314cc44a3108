//! What clients send and get. Each message is its opcode, then its fields in order.

use mapbound::prelude::*;

/// A client's first message.
#[derive(Encode, Decode)]
#[message(op = 1)]
pub struct Login {
    pub name: String,
}

/// What a client sends once it has logged in. Anything else ends its session.
#[derive(Encode, Decode)]
pub enum Request {
    #[message(op = 2)]
    Say { text: String },
    #[message(op = 3)]
    Dig,
}

/// What the server sends.
#[derive(Debug, PartialEq, Encode, Decode)]
pub enum Reply {
    /// The last message before the server closes the connection.
    #[message(op = 100)]
    Goodbye { reason: String },
    #[message(op = 101)]
    Entered { map: u32 },
    #[message(op = 102)]
    Said { name: String, text: String },
    /// The answer to `Dig`: what it found, and what the player now has.
    #[message(op = 103)]
    Dug { found: u64, gold: u64 },
    /// A request was not carried out, and play goes on.
    #[message(op = 104)]
    Refused { reason: String },
    /// Word from the shard's operator, such as the warning before it stops.
    #[message(op = 105)]
    Notice { text: String },
}
