//! Clients of the Linda tuple server.
//!
//! [`Client`] is for a game loop: its calls only queue, and [`Client::sync`] moves the bytes once a frame.
//! [`BlockingClient`] is for tools: each call waits for its outcome. Neither starts a thread.

mod blocking;
mod client;
mod error;
mod options;
mod requests;
mod wire;

pub use crate::protocol::linda::{CLIENT_NUMBER_ID, Put, Verb};
pub use blocking::BlockingClient;
pub use client::Client;
pub use error::{Error, Refusal};
pub use options::Options;
pub use requests::Ticket;

/// The outcome of a request: a tuple, or `None` after a timeout, a cancellation or a confirmation.
pub type Answer = Result<Option<Vec<u8>>, Error>;
