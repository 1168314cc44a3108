//! A framework for MMO servers.
//!
//! A game is a login, one [`Player`] type and any number of [`Scene`] types. [`Game::main`] turns them into a
//! shard with a command line, a config file, logs and signal handling:
//!
//! ```no_run
#![doc = include_str!("../examples/chat.rs")]
//! ```

extern crate self as mapbound;

#[cfg(feature = "admin")]
mod admin;
mod cli;
mod config;
mod game;
mod hub;
mod link;
mod login;
mod runtime;
mod stats;
mod store;
mod tally;
pub mod testing;
#[cfg(feature = "postgres")]
mod trust;

pub use cli::Cli;
pub use config::{Config, ConfigError, Live, Reloaded};
pub use game::{Blueprint, Game};
pub use hub::{Ban, Banned, PlayerInfo};
#[cfg(feature = "tokens")]
pub use login::Claims;
pub use login::{Account, CreateError, LoginContext, Step};
#[cfg(feature = "bots")]
pub use mapbound_client as client;
pub use mapbound_client::JAVASCRIPT;
pub use mapbound_protocol as protocol;
pub use mapbound_scene::{
    AccountId, Admission, AnySaved, CharacterId, Context, Destination, Entities, EntityId, Error, FOREVER, Failure,
    Farewell, Fields, Flow, JobError, Key, Leave, Leaver, MapId, Name, NameError, OldSave, Party, Player,
    PlayerContext, PlayerEvent, PlayerId, Players, Put, Reason, Receipt, Recipient, Redirect, Replicated, Result, Rng,
    Save, Saved, Scene, SceneContext, SceneEvent, Sight, Ticket, TravelError, Tuple, TupleError, ViewSettings,
};
pub use runtime::{Operator, Shard};
pub use stats::{
    BlueprintStats, ClusterStats, EnetStats, KeyStats, MapStats, ShardInfo, Stats, StoreStats, ThreadStats,
};
pub use {anyhow, clap, tracing};

/// What nearly every file of a game needs.
pub mod prelude {
    pub use crate::anyhow::{bail, ensure};
    pub use crate::protocol::{Decode, Describe, Encode, Rest};
    pub use crate::{
        Admission, AnySaved, Blueprint, Context, Destination, FOREVER, Failure, Farewell, Flow, Game, Key, Leave,
        Leaver, LoginContext, MapId, Name, Party, Player, PlayerContext, PlayerEvent, PlayerId, Players, Reason,
        Result, Save, Saved, Scene, SceneContext, SceneEvent, Step, Ticket, TravelError, Tuple, TupleError,
    };
}
