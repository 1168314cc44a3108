//! The tuple space as a game sees it.

use crate::host::{Command, Request, TupleCall, Wait};
use crate::{Context, Failure, PlayerId, Receipt, Ticket};
use mapbound_protocol::linda::{Put, Verb};
use mapbound_protocol::{Decode, DecodeError, Encode, EncodeError, decode, encode_into};
use std::sync::Arc;
use std::time::Duration;

/// A timeout that never passes.
pub const FOREVER: Duration = Duration::MAX;

/// The name of one queue of tuples. A `u16` or a string converts to one, and a clone shares the string.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// From 0 to 65534. Linda clients reach these too.
    Id(u16),
    /// Such as `mail/alice`, of at most 256 bytes. Only scenes and players reach these.
    Name(Arc<str>),
    /// A name whose tuples are kept in the store. It shares nothing with the same text as a plain name.
    Durable(Arc<str>),
}

impl Key {
    /// The longest name.
    pub const NAME_BYTES_MAX: usize = 256;

    /// The key of tuples that outlive the shard, for mail and auctions.
    ///
    /// Writing or taking one commits at the end of the tick, together with the hook's own player or scene and all
    /// saved state that the hook changes. So it is lost or doubled by no crash or panic, and it is seen only once it
    /// is on disk. Writing one is never refused. If its name or its value is over the limit, or it cannot be
    /// encoded, the hook panics, which undoes whatever it had paid.
    pub fn durable(name: impl Into<Arc<str>>) -> Self {
        Self::Durable(name.into())
    }
}

impl From<u16> for Key {
    fn from(id: u16) -> Self {
        Self::Id(id)
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<String> for Key {
    fn from(name: String) -> Self {
        Self::Name(name.into())
    }
}

impl From<&Self> for Key {
    fn from(key: &Self) -> Self {
        key.clone()
    }
}

/// A tuple's value. A clone shares its bytes, and writing it again writes the same bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuple(Arc<[u8]>);

impl Tuple {
    /// Reads the value that was written. The tuple is still there if this fails.
    pub fn decode<'a, T: Decode<'a>>(&'a self) -> Result<T, DecodeError> {
        decode(&self.0)
    }

    /// The value as it is encoded, and as a Linda client sees it.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl From<&[u8]> for Tuple {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl Encode for Tuple {
    fn encode(&self, out: &mut mapbound_protocol::Writer) {
        out.write_bytes(&self.0);
    }
}

/// Why the tuple space did not do as it was asked. Nothing that was stored is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TupleError {
    /// The timeout passed, or was zero, and there was no tuple.
    #[error("there was no tuple in time")]
    TimedOut,
    /// The key is id 65535, or a name of over 256 bytes.
    #[error("the key is not an id from 0 to 65534 or a name of at most 256 bytes")]
    BadKey,
    /// The tuple is over its limit.
    #[error("the tuple is larger than `linda.tuple_bytes_max`")]
    TooLarge,
    /// The key has as many tuples as it may.
    #[error("the key holds `linda.tuples_per_key_max` tuples")]
    KeyFull,
    /// The space has as many bytes as it may.
    #[error("the space holds `linda.total_bytes_max` bytes")]
    SpaceFull,
    /// Too many requests are waiting.
    #[error("too many requests are waiting; see `linda.waiters_per_client_max` and `linda.waiters_max`")]
    TooManyWaiters,
}

/// The space acts on a map's requests when its tick ends, in the order they were made. To ask for a tuple, see
/// [`PlayerContext::take`](crate::PlayerContext::take) and [`SceneContext::take`](crate::SceneContext::take).
impl<P> Context<P> {
    /// Linda's `out`: adds a tuple, which answers every waiting reader and the oldest waiting taker. At a limit it
    /// fails with [`Failure::Tuple`].
    pub fn out(&mut self, key: impl Into<Key>, value: impl Encode) -> Receipt {
        self.out_with(key, value, Put::default())
    }

    /// Adds a tuple in place of all that `key` holds, in one step.
    pub fn replace(&mut self, key: impl Into<Key>, value: impl Encode) -> Receipt {
        self.out_with(key, value, Put { replace: true, lifetime: None })
    }

    /// Adds a tuple that expires, or replaces, or both.
    pub fn out_with(&mut self, key: impl Into<Key>, value: impl Encode, put: Put) -> Receipt {
        self.scratch.clear();
        let request = match (key.into(), encode_into(&mut self.scratch, value)) {
            (Key::Durable(key), encoded) => self.out_durable(key, encoded, put),
            (key, encoded) => match self.outbox.checked(encoded) {
                Some(()) => Request::Out(key, self.scratch[..].into(), put),
                None => Request::Fail(Failure::Unencodable),
            },
        };
        self.scratch.shrink_to(4096);
        self.request(request)
    }

    fn out_durable(&mut self, key: Arc<str>, encoded: Result<(), EncodeError>, put: Put) -> Request {
        let (bytes, bytes_max) = (self.scratch.len(), self.ledger.expect_store().bytes_max);
        encoded.expect("a durable tuple cannot be encoded");
        assert!(key.len() <= Key::NAME_BYTES_MAX, "a durable tuple's name has over {} bytes", Key::NAME_BYTES_MAX);
        assert!(bytes <= bytes_max, "a durable tuple has {bytes} bytes, and `store.save_bytes_max` is {bytes_max}");
        self.ledger.write(key, self.scratch[..].into(), put);
        Request::Succeed
    }

    #[inline(always)]
    pub(crate) fn ask(
        &mut self,
        owner: Option<PlayerId>,
        key: Key,
        verb: Verb,
        timeout: Duration,
        call: TupleCall<P>,
    ) -> Ticket {
        let durable = matches!(key, Key::Durable(_));
        if durable {
            self.ledger.expect_store();
        }
        let ticket = self.wait(owner, None, Wait::tuple(call, durable && verb == Verb::Take));
        self.output.commands.push(Command::Ask(ticket, key, verb, timeout));
        ticket
    }
}
