//! What can go wrong on a connection.

use std::io::{self, ErrorKind};
use std::time::Duration;

use crate::protocol::enet::End;
use crate::protocol::{DecodeError, EncodeError, FrameError};

/// Why a connection could not be made, or a message sent or received.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server closed or reset the connection. Messages that arrived earlier are received first.
    #[error("the server closed the connection")]
    Closed,
    /// The shard has ended the session, or will not resume it. Messages that arrived earlier are received first.
    #[error("the server ended the session: {text} ({label})")]
    Ended {
        /// The reason's label, such as `kicked`, `shutdown` or `not_resumed`.
        label: String,
        /// A sentence for the player.
        text: String,
    },
    /// The connection dropped, and no new one could be made in time. The session is over.
    #[error("the connection dropped, and could not be resumed within {grace:?}: {cause}")]
    Unreachable {
        /// How long the shard had offered to wait.
        grace: Duration,
        /// Why the last attempt failed.
        cause: Box<Error>,
    },
    /// The shard has sent the session on to another, which could not be reached. The session is over, and the last
    /// messages that were sent may not have been handled.
    #[error("the session could not move to the shard at {to}: {cause}")]
    NotMoved {
        /// The other shard's address, as it was given.
        to: String,
        /// Why the last attempt failed.
        cause: Box<Error>,
    },
    /// The server has stopped answering, and does not resume sessions. The connection is over.
    #[error("the server has gone silent")]
    Silent,
    /// The replay buffer stayed full until the timeout. Nothing was sent, and the connection is still usable.
    #[error(
        "`replay_bytes_max` of messages are unacknowledged, so this one was not sent; \
         the server is behind, or waits for this client to receive its replies"
    )]
    Full,
    /// The server does not keep to the rules of control frames. The connection is over.
    #[error("a control frame from the server {0}")]
    BadControl(&'static str),
    /// The ENet server has gone silent, or has sent what cannot be received. The connection is over.
    #[error(transparent)]
    Broken(End),
    /// The timeout passed. The connection is still usable.
    #[error("timed out after {0:?} of waiting for the server")]
    TimedOut(Duration),
    /// A message is not of the type asked for. It is skipped, and the connection is still usable.
    #[error("the server sent a malformed message: {0}")]
    Malformed(DecodeError),
    /// The stream does not hold frames, so nothing more can be received.
    #[error("the server sent a malformed frame: {0}; check that the address is a game's TCP port")]
    BadFrame(FrameError),
    /// The message cannot be encoded. Nothing was sent.
    #[error("cannot encode the message: {0}")]
    Unencodable(EncodeError),
    /// The message would take more fragments than ENet allows. Nothing was sent.
    #[error("the message is too large for ENet, which carries 22 MB at the default MTU, and 8 MiB if it may resume")]
    TooLarge,
    /// The address is not well-formed, or an option is out of range or is not for its transport.
    #[error("{0}")]
    Invalid(String),
    /// The address does not resolve, or nothing accepts connections there.
    #[error("cannot connect: {0}")]
    Connect(io::Error),
    /// Any other failure of the socket.
    #[error("the socket failed: {0}")]
    Io(io::Error),
}

impl Error {
    /// The same end of a connection, for another call to report.
    pub(crate) fn repeated(&self) -> Self {
        let copy = |error: &io::Error| io::Error::new(error.kind(), error.to_string());
        match self {
            Self::Ended { label, text } => Self::Ended { label: label.clone(), text: text.clone() },
            Self::Unreachable { grace, cause } => Self::Unreachable { grace: *grace, cause: cause.repeated().into() },
            Self::NotMoved { to, cause } => Self::NotMoved { to: to.clone(), cause: cause.repeated().into() },
            Self::Invalid(fault) => Self::Invalid(fault.clone()),
            Self::Silent => Self::Silent,
            Self::BadControl(fault) => Self::BadControl(fault),
            Self::Broken(end) => Self::Broken(*end),
            Self::BadFrame(error) => Self::BadFrame(*error),
            Self::Connect(error) => Self::Connect(copy(error)),
            Self::Io(error) => Self::Io(copy(error)),
            _ => Self::Closed,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::BrokenPipe | ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted => Self::Closed,
            _ => Self::Io(error),
        }
    }
}

/// Turns the outcome of a read or write into the bytes moved: 0 if the socket was not ready.
pub(crate) fn bytes_moved(outcome: io::Result<usize>) -> Result<usize, Error> {
    match outcome {
        Ok(0) => Err(Error::Closed),
        Ok(bytes) => Ok(bytes),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(0),
        Err(error) => Err(error.into()),
    }
}
