//! The demo game's messages. Each is a `short` opcode followed by its fields.

use std::borrow::Cow;

use mapbound::protocol::schema::Bindings;
use mapbound::protocol::{Decode, Describe, Encode, Rest};

/// Both directions, for a JavaScript client.
pub fn bindings() -> Bindings {
    Bindings::new().with::<Request>().with::<Reply>()
}

/// What a client sends.
#[derive(Debug, PartialEq, Encode, Decode, Describe)]
pub enum Request<'a> {
    /// Asks to enter a map. The answer is [`Reply::Welcome`], or [`Reply::Refused`] and then a close.
    #[message(op = 1)]
    Login {
        /// The first map.
        map: i32,
        /// 1 to 32 code points, none of them a control character.
        name: Cow<'a, str>,
        /// `None` logs in a guest. A password registers the name on first use.
        password: Option<Cow<'a, str>>,
    },
    /// Sends [`Reply::Said`] to everyone on the map, the sender too.
    #[message(op = 2)]
    Say(Rest<'a>),
    /// Sends [`Reply::Emoted`] to everyone on the map, the sender too.
    #[message(op = 3)]
    Emote(Rest<'a>),
    /// Asks to move. The answer is [`Reply::Welcome`] from the new map, or [`Reply::Refused`] and the player stays.
    #[message(op = 4)]
    Travel {
        /// Where to go.
        map: i32,
    },
    /// Sends [`Reply::Whispered`] to one player on any map. The answer, if they are not online, is
    /// [`Reply::Refused`].
    #[message(op = 5)]
    Whisper {
        /// Their name.
        to: Cow<'a, str>,
        /// Any bytes.
        text: Rest<'a>,
    },
    /// Gives gold to another registered name: as a trade on the same map, and otherwise by mail. The answer is
    /// [`Reply::Gold`] once the gift is on disk, or [`Reply::Refused`].
    #[message(op = 6)]
    Give {
        /// Their name.
        to: Cow<'a, str>,
        /// From 1 to the giver's balance.
        amount: i64,
    },
    /// Collects the mail. The answer is [`Reply::Gold`].
    #[message(op = 7)]
    Purse,
    /// Sends [`Reply::Said`] to everyone on the map except the sender.
    #[message(op = 20)]
    Announce(Rest<'a>),
    /// Joins the matchmaking queue. The answer, once there is a partner, is [`Reply::Welcome`] from an arena; or
    /// else [`Reply::Refused`].
    #[message(op = 21)]
    Match,
    /// Leaves the queue, which ends the [`Match`](Self::Match) with [`Reply::Refused`], unless it is too late.
    #[message(op = 22)]
    Unmatch,
    /// Walks in a straight line, on a map that has ground. The server refuses a step that is too long or blocked by
    /// leaving the player where it is.
    #[message(op = 23)]
    Move {
        /// The client's number for this input, which comes back in its view.
        number: u32,
        /// Where to.
        to: [f32; 2],
    },
    /// Appears on the open ground, once for each visit. Until then the player sees nothing there, and is not seen.
    #[message(op = 24)]
    Appear {
        /// Where.
        at: [f32; 2],
    },
    /// Asks to be sent no more than this, for the rest of the session.
    #[message(op = 25)]
    Rate {
        /// 0 is the shard's default.
        bytes_per_sec: u32,
    },
    /// Like [`Login`](Self::Login), with a signed token. A new character is named by its `name` claim, or else its `sub`.
    #[message(op = 26)]
    Token {
        /// The first map.
        map: i32,
        /// A JWT.
        token: Cow<'a, str>,
    },
    /// Asks what a block of the ground is like. The answer, on a map that has ground, is [`Reply::Chart`]. In the
    /// dungeon a player neither sees nor is seen until it has looked.
    #[message(op = 27)]
    Look {
        /// Its column and row, counted in blocks.
        block: [u8; 2],
    },
    /// Asks who has a number. The answer, on a map that has ground and that player, is [`Reply::Named`].
    #[message(op = 28)]
    Who {
        /// As in [`Reply::Said`].
        number: i32,
    },
    /// In place of a login, at the shard that [`Reply::Moved`] has named.
    #[message(op = 29)]
    Ticket(Cow<'a, str>),
}

/// What the server sends.
#[derive(Debug, PartialEq, Encode, Decode, Describe)]
pub enum Reply<'a> {
    /// Why a request was turned down, or why the connection is about to close.
    #[message(op = 100)]
    Refused(Cow<'a, str>),
    /// The player has entered a map.
    #[message(op = 101)]
    Welcome {
        /// The player's number, which lasts for the session.
        number: i32,
        /// The map entered.
        map: i32,
    },
    /// Someone on the map spoke.
    #[message(op = 102)]
    Said {
        /// The speaker's number.
        from: i32,
        /// The speaker's bytes, unchanged.
        text: Rest<'a>,
    },
    /// Someone on the map emoted. A client that is falling behind may miss it.
    #[message(op = 103, droppable)]
    Emoted {
        /// The sender's number.
        from: i32,
        /// The sender's bytes, unchanged.
        text: Rest<'a>,
    },
    /// Someone spoke to this player alone.
    #[message(op = 105)]
    Whispered {
        /// The speaker's name.
        from: Cow<'a, str>,
        /// The speaker's bytes, unchanged.
        text: Rest<'a>,
    },
    /// The player's balance.
    #[message(op = 107)]
    Gold(i64),
    /// For the client's [`Mirror`](mapbound::protocol::view::Mirror). An entity's fields are its kind (a `byte`: 0 for
    /// a player, 1 for an NPC) and its name (`utf`).
    #[message(op = 110)]
    View(Rest<'a>),
    /// The shard is full, and the login waits.
    #[message(op = 111)]
    Queued {
        /// Its place in the queue, counted from 1.
        place: u32,
    },
    /// A block of the ground.
    #[message(op = 112)]
    Chart(Chart),
    /// A player on this map.
    #[message(op = 113)]
    Named {
        /// Its number.
        number: i32,
        /// Its name.
        name: Cow<'a, str>,
    },
    /// An operator's announcement, or the warning before a drain.
    #[message(op = 114)]
    Notice(Cow<'a, str>),
    /// For a plain client: the map is on another shard, and the connection closes next.
    #[message(op = 115)]
    Moved {
        /// Where that shard listens, as in `tcp://127.0.0.1:7001`.
        addresses: Vec<String>,
        /// For [`Request::Ticket`].
        ticket: Cow<'a, str>,
    },
}

/// A square of [`Chart::SIDE`] tiles a side.
#[derive(Debug, PartialEq, Encode, Decode, Describe)]
pub struct Chart {
    /// The columns and rows of the whole map.
    pub size: [u16; 2],
    /// As in [`Request::Look`].
    pub block: [u8; 2],
    /// Row by row: 0 grass, 1 flowers, 2 road or 3 floor, which can be walked on; or 4 wall, 5 tree or 6 water.
    /// Beyond the map's edge is wall.
    pub tiles: Vec<u8>,
    /// The index in `tiles` of each portal tile, and the map that it leads to.
    pub portals: Vec<(u16, i32)>,
}

impl Chart {
    /// The tiles along a block's side.
    pub const SIDE: i32 = 32;
}
