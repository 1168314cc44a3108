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
    #[error("the message is too large for ENet, which carries 22 MB at the default MTU")]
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
