//! What the simulated clients and their game say to each other.

use mapbound::prelude::*;

/// The map where nothing goes wrong.
pub const HAVEN: u32 = 0;
/// Where closing maps send their players. Only lone travellers aim at it, so that an evacuation is never taken
/// for a party's move.
pub const GATE: u32 = 1;
/// The blueprint of each numbered map. The last two are open only if a client opens them.
pub const BLUEPRINTS: [&str; 7] = ["haven", "gate", "town", "cell", "slow", "town", "cell"];
pub const OPEN_AT_START: u32 = 5;
pub const NUMBERED: u32 = BLUEPRINTS.len() as u32;
/// The numbered maps, and then the keys of two instances.
pub const PLACES: u32 = NUMBERED + 2;
pub const TOPICS: [&str; 2] = ["guild", "world"];

/// The client that stays on the haven and does no harm.
pub const BYSTANDER: usize = 0;

pub fn destination(place: u32) -> Destination {
    if place < NUMBERED { place.into() } else { Destination::instance("cave", place) }
}

#[derive(Encode, Decode)]
pub struct Hello {
    pub who: u32,
    pub character: u64,
    pub place: u32,
}

/// Each is sent behind its sequence number.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub enum Act {
    #[message(op = 1)]
    Echo { padding: u32 },
    #[message(op = 2)]
    Shout,
    #[message(op = 3)]
    Travel { place: u32, company: u8 },
    #[message(op = 4)]
    TravelWithTheDeparted,
    #[message(op = 5)]
    Whisper { to: u32 },
    #[message(op = 6)]
    Tell { to: u32 },
    #[message(op = 7)]
    TellMap { map: u32 },
    #[message(op = 8)]
    Timer { millis: u32, hold: bool },
    #[message(op = 9)]
    CancelTimer,
    #[message(op = 10)]
    Job { hold: bool },
    #[message(op = 11)]
    Subscribe { topic: u8, join: bool },
    #[message(op = 12)]
    Publish { topic: u8 },
    #[message(op = 13)]
    Open { map: u32 },
    #[message(op = 14)]
    Close { map: u32 },
    #[message(op = 15)]
    Kick { who: u32 },
}

#[derive(Encode, Decode)]
pub enum Heard<'a> {
    /// From the client's own map.
    #[message(op = 1)]
    Direct(u32, Rest<'a>),
    #[message(op = 2)]
    Topical(u32),
    /// It carries the number of its errand.
    #[message(op = 3)]
    Whispered(u32),
    /// It carries the reason's label.
    #[message(op = 4)]
    Bye(String),
}
