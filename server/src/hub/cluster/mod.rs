//! One world on many shards.

/// What has come by way of NATS.
pub(crate) enum Heard {
    Message(Vec<u8>),
    Connected(bool),
    /// This many messages were dropped, on their way in or out.
    Dropped(u64),
}
