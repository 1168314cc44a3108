//! What can go wrong with a request to the tuple server.

use std::time::Duration;

use super::Ticket;

/// Why a connection or a request failed. Only [`Connect`](Self::Connect) and [`Closed`](Self::Closed) leave no
/// usable connection.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address is malformed, no tuple server answers there, or it turned the client away.
    #[error("cannot connect to the tuple server at {address:?}: {reason}")]
    Connect {
        /// The address as it was given.
        address: String,
        /// What went wrong.
        reason: String,
    },
    /// The connection is over, for this reason. Answers that arrived earlier can still be fetched.
    #[error("the connection to the tuple server has ended: {0}")]
    Closed(String),
    /// The server refused this request, for this reason.
    #[error("the tuple server refused: {0}")]
    Refused(String),
    /// The server refused these earlier `out`s, oldest first. The sync did all its other work.
    #[error("the tuple server refused {}", describe(.0))]
    OutsRefused(Vec<Refusal>),
    /// The request was not queued, since [`Options::queue_bytes_max`](super::Options) bytes are unsent.
    #[error("the queue is full, with {0} bytes unsent; sync, then try again")]
    QueueFull(usize),
    /// The request was not queued, since [`Options::requests_max`](super::Options) are open.
    #[error("{0} requests are waiting or have answers that were never fetched; fetch or cancel some")]
    TooManyRequests(usize),
    /// The tuple was not queued, since the server would close the connection over it.
    #[error("a tuple of {bytes} bytes is over the {bytes_max} that fit in a frame")]
    TooLong {
        /// The tuple's size.
        bytes: usize,
        /// What [`Options::frame_bytes_max`](super::Options) leaves for it.
        bytes_max: usize,
    },
    /// The ticket has no answer to come.
    #[error("the ticket is that of an `out`, or its answer was fetched already or goes to a callback")]
    UnknownTicket,
    /// A blocking call got no word from the server. The request may still take effect.
    #[error("the tuple server has not responded for {0:?}")]
    Unresponsive(Duration),
}

/// An `out` that stored nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What the call returned.
    pub ticket: Ticket,
    /// The server's words.
    pub reason: String,
}

fn describe(refusals: &[Refusal]) -> String {
    let Some(Refusal { ticket, reason }) = refusals.first() else { return "nothing".into() };
    let others = if refusals.len() > 1 { format!(" and {} more", refusals.len() - 1) } else { String::new() };
    format!("an `out` to id {}{others}: {reason}", ticket.id())
}
