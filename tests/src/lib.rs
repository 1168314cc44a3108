//! The lab: a game that does what its clients order, and lets a test watch and disturb every hook.
//!
//! It shares the demo's LOGIN, SAY, EMOTE and replies, so that one test client serves both games.

mod game;
mod journal;
mod services;
pub mod soak;

pub use game::{Order, Subject, line};
pub use journal::{Lab, Trap};
pub use services::{Service, Services};
