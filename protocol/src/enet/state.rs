//! The stages of a connection, and the ways in which it ends.

/// How far a connection has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// A client is waiting for the server's answer.
    Connecting,
    /// Packets can be sent.
    Connected,
    /// [`Peer::disconnect`](super::Peer::disconnect) has been called. Packets still arrive.
    Disconnecting,
    /// It is over. One more flush sends the last acknowledgement.
    Closed(End),
}

/// Why a connection is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum End {
    /// One end asked for it, with this number.
    #[error("the ENet connection was closed")]
    Disconnected(u32),
    /// See [`Settings::timeout`](super::Settings::timeout).
    #[error("the other end of the ENet connection did not answer in time")]
    TimedOut,
    /// See [`Settings::packet_bytes_max`](super::Settings::packet_bytes_max).
    #[error("the other end sent a packet that is over the limit")]
    TooLarge,
    /// The other end's reliable fragments overlap, leave a gap or disagree.
    #[error("the other end sent fragments that make no whole packet")]
    BadFragments,
}
