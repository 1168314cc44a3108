//! What a mapbound game is written against: [`Scene`], [`Player`] and the tick that runs them.
//!
//! Games use these types through the `mapbound` crate. Nothing here touches a socket, a thread or a clock, so a
//! map is a function of its inputs.

mod context;
mod events;
#[doc(hidden)]
pub mod host;
mod ids;
mod interest;
mod name;
mod player;
mod players;
mod reason;
mod save;
mod scene;
mod travel;
mod tuples;
mod world;

pub use context::Context;
pub use events::{JobError, PlayerEvent, SceneEvent};
pub use fastrand::Rng;
pub use ids::{AccountId, CharacterId, MapId, PlayerId, Ticket};
pub use interest::{Entities, EntityId, Fields, Replicated, Sight, ViewSettings};
pub use mapbound_protocol::linda::Put;
pub use name::{Name, NameError};
pub use player::{Player, PlayerContext};
pub use players::Players;
pub use reason::{Farewell, Leave, Reason, Redirect};
pub use save::{AnySaved, OldSave, Save, Saved};
pub use scene::{Flow, Leaver, Scene, SceneContext};
pub use travel::{Admission, Destination, Party, TravelError};
pub use tuples::{FOREVER, Key, Tuple, TupleError};
pub use world::{Failure, Receipt, Recipient};

/// The error of a hook. Any `std::error::Error` converts to it with `?`.
pub type Error = anyhow::Error;

/// What a hook returns. An `Err` goes to `on_error`; it disconnects nobody and rolls nothing back.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A hash map whose order depends only on what was done to it.
type OrderedMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
