//! Why a session ends, and how its client is told.

use mapbound_protocol::{Encode, frame};

/// Why a connection is closed. `Display` gives a sentence that is safe to show to the player.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// The client closed the connection, or the link broke and was not resumed.
    #[error("the connection was closed")]
    Disconnected,
    /// The game called [`Context::kick`](crate::Context::kick) with this text.
    #[error("{0}")]
    Kicked(String),
    /// The login refused with this text.
    #[error("{0}")]
    Refused(String),
    /// A frame was longer than `limits.frame_bytes_max`, or malformed.
    #[error("the client sent a frame that is too long or malformed")]
    BadFrame,
    /// A message could not be decoded.
    #[error("the client sent a message that cannot be read: {0}")]
    BadMessage(mapbound_protocol::DecodeError),
    /// No whole frame arrived within `net.idle_timeout`.
    #[error("the client was silent for too long")]
    Idle,
    /// The login did not end within `login.timeout`.
    #[error("the login took too long")]
    LoginTimeout,
    /// The login returned an error or panicked. The log has the cause.
    #[error("the login failed on the server; try again later")]
    LoginFailed,
    /// The name is in use by another session.
    #[error("that name is already online")]
    AlreadyOnline,
    /// A second login has the character or the account.
    #[error("you have logged in from somewhere else")]
    TakenOver,
    /// No account has that name and password.
    #[error("the name or the password is wrong")]
    WrongPassword,
    /// The address or the account is at a limit of `[passwords]`.
    #[error("there have been too many attempts; try again later")]
    TooManyAttempts,
    /// The token is malformed, forged, expired, or not for this shard. The log says which.
    #[error("the login token is not valid")]
    BadToken,
    /// The character's save cannot be read. It stays as it is, and the log has the cause.
    #[error("this character cannot be loaded; its save is untouched")]
    UnreadableSave,
    /// The store is failing.
    #[error("the server cannot save just now; try again later")]
    StoreDown,
    /// A client asked to resume a session that has ended, or with a token that is wrong or spent.
    #[error("the session has ended, and cannot be resumed")]
    NotResumed,
    /// The player goes on at another shard, in a new session.
    #[error("the map is on another server")]
    Moved,
    /// A client came from another shard with a ticket that is wrong, spent or too old.
    #[error("the move to this server has expired; log in again")]
    BadTicket,
    /// The login picked a map that is not open.
    #[error("there is no such map")]
    UnknownMap,
    /// The login picked a map that holds its `players_max`.
    #[error("the map is full")]
    MapFull,
    /// The player's map was closed.
    #[error("the map has closed")]
    MapClosed,
    /// The player's map has been stuck in one tick for `net.idle_timeout`, with the player's messages waiting. Or
    /// the login picked a map of a shard that is down.
    #[error("the map is not answering")]
    MapStuck,
    /// The shard is at `limits.connections_max`, or out of file descriptors.
    #[error("the server is full")]
    ShardFull,
    /// The client's address is at `limits.connections_per_address_max`.
    #[error("there are too many connections from this address")]
    AddressFull,
    /// The client's unsent output passed `limits.backlog_bytes_max`.
    #[error("the client fell too far behind")]
    SlowReader,
    /// All inboxes or all backlogs reached their limit and this client's was among the largest; or the player had
    /// too many timers or topics; or its stalled map had no room for a message to it.
    #[error("the server is short of memory for this connection")]
    OutOfMemory,
    /// A hook panicked that could have changed this player, or one that it has traded with since its last commit.
    #[error("the server hit an error; log in again")]
    Panic,
    /// The client has caused too many panics, and must wait out `limits.panic_ban`.
    #[error("this client keeps causing errors on the server; try again later")]
    ShutOut,
    /// An operator has banned the name, the account or the address.
    #[error("you are banned from this server")]
    Banned,
    /// The shard is stopping.
    #[error("the server is shutting down")]
    Shutdown,
}

impl Reason {
    /// The reasons that the reactor may have to give with no map or login thread to word them.
    #[doc(hidden)]
    pub const FIXED: &[Self] = &[
        Self::BadFrame,
        Self::Idle,
        Self::LoginTimeout,
        Self::LoginFailed,
        Self::AlreadyOnline,
        Self::TakenOver,
        Self::StoreDown,
        Self::UnknownMap,
        Self::MapFull,
        Self::MapClosed,
        Self::MapStuck,
        Self::ShardFull,
        Self::AddressFull,
        Self::SlowReader,
        Self::OutOfMemory,
        Self::ShutOut,
        Self::Banned,
        Self::BadTicket,
        Self::Shutdown,
    ];

    /// The name under which this reason is logged and counted. It holds no player's text.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Disconnected => "disconnected",
            Self::Kicked(_) => "kicked",
            Self::Refused(_) => "refused",
            Self::BadFrame => "bad_frame",
            Self::BadMessage(_) => "bad_message",
            Self::Idle => "idle",
            Self::LoginTimeout => "login_timeout",
            Self::LoginFailed => "login_failed",
            Self::AlreadyOnline => "already_online",
            Self::TakenOver => "taken_over",
            Self::WrongPassword => "wrong_password",
            Self::TooManyAttempts => "too_many_attempts",
            Self::BadToken => "bad_token",
            Self::UnreadableSave => "unreadable_save",
            Self::StoreDown => "store_down",
            Self::NotResumed => "not_resumed",
            Self::Moved => "moved",
            Self::BadTicket => "bad_ticket",
            Self::UnknownMap => "unknown_map",
            Self::MapFull => "map_full",
            Self::MapClosed => "map_closed",
            Self::MapStuck => "map_stuck",
            Self::ShardFull => "shard_full",
            Self::AddressFull => "address_full",
            Self::SlowReader => "slow_reader",
            Self::OutOfMemory => "out_of_memory",
            Self::Panic => "panic",
            Self::ShutOut => "shut_out",
            Self::Banned => "banned",
            Self::Shutdown => "shutdown",
        }
    }
}

/// Why a player is leaving a map.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Leave {
    /// The player is moving to this map. The last leave of every session is `Ended`.
    Travel(crate::MapId),
    /// The session is over.
    Ended(Reason),
}

impl Leave {
    /// Why the session is over, if it is.
    pub fn reason(&self) -> Option<&Reason> {
        if let Self::Ended(reason) = self { Some(reason) } else { None }
    }
}

/// Where a client is to go on, for [`Player::redirect`](crate::Player::redirect).
pub struct Redirect<'a> {
    /// The name of the shard.
    pub shard: &'a str,
    /// Where it listens, as in `tls://eu2.example.com:7001`.
    pub addresses: &'a [String],
    /// A secret that the login there takes in place of a name and a password: once, and within 30 s.
    pub ticket: &'a str,
}

/// Messages that the shard asks the game to word, outside any map: a [farewell](crate::Player::farewell), a place in
/// the [queue](crate::Player::queued), an [announcement](crate::Player::announcement) or a
/// [redirect](crate::Player::redirect).
#[derive(Debug)]
pub struct Farewell {
    frames: Vec<u8>,
}

impl Farewell {
    /// Sends `message`. It is never dropped, whatever its kind.
    pub fn send(&mut self, message: impl Encode) {
        if let Err(error) = frame::write(&mut self.frames, message) {
            tracing::error!(%error, "a farewell could not be encoded");
        }
    }

    /// The frames that `P` makes of `reason`; none if that panics, or if nobody is left to read them.
    #[doc(hidden)]
    pub fn frames<P: crate::Player>(reason: &Reason) -> Vec<u8> {
        if *reason == Reason::Disconnected { Vec::new() } else { Self::collect(|out| P::farewell(reason, out)) }
    }

    #[doc(hidden)]
    pub fn collect(write: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut farewell = Self { frames: Vec::new() };
        crate::host::contain(|| write(&mut farewell)).map_or_default(|()| farewell.frames)
    }
}
