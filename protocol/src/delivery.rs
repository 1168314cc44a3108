//! Says how a message travels: in which lane, and whether it may be dropped.

use crate::{Encode, Writer};

/// How a message travels. It steers the sender and is not part of the message's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Delivery {
    /// The messages that this one keeps its order with.
    pub lane: Lane,
    /// What may happen to the message when its recipient falls behind.
    pub kind: Kind,
}

impl Delivery {
    /// Reliable, in lane 0. This is the default.
    pub const RELIABLE: Self = Self { lane: Lane(0), kind: Kind::Reliable };
    /// Droppable, in lane 0.
    pub const DROPPABLE: Self = Self { lane: Lane(0), kind: Kind::Droppable };
    /// Unsequenced, in lane 0.
    pub const UNSEQUENCED: Self = Self { lane: Lane(0), kind: Kind::Unsequenced };

    /// Latest-wins under `key`, in lane 0.
    #[inline]
    pub const fn latest(key: u64) -> Self {
        Self { lane: Lane(0), kind: Kind::Latest(key) }
    }

    /// The same kind of delivery in another lane.
    #[inline]
    #[must_use]
    pub const fn in_lane(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }
}

impl Default for Delivery {
    fn default() -> Self {
        Self::RELIABLE
    }
}

/// A category of traffic. Order holds within a lane, and is not promised between lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lane(pub u8);

/// What may happen to a message when its recipient falls behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// It arrives once and in its lane's order, or the session ends with a reason.
    Reliable,
    /// It is dropped if it would have to wait too long, or behind too much.
    Droppable,
    /// Droppable, and on ENet it may also arrive out of order, where a droppable one that is overtaken is dropped.
    Unsequenced,
    /// While it waits, a newer message with the same key and lane replaces it. The last one always arrives.
    ///
    /// The newer one takes the older one's place, unless that would overtake a message of another kind. So in a lane
    /// of their own, keys that change all the time still get their turns.
    Latest(u64),
}

impl Kind {
    /// Whether such a message may be lost.
    #[inline]
    pub fn is_droppable(self) -> bool {
        matches!(self, Self::Droppable | Self::Unsequenced)
    }
}

/// A message with the delivery chosen for one send, made by [`Encode::with_delivery`].
#[derive(Clone, Copy, Debug)]
pub struct WithDelivery<M> {
    pub(crate) message: M,
    pub(crate) delivery: Delivery,
}

impl<M: Encode> Encode for WithDelivery<M> {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        self.message.encode(out);
    }

    #[inline]
    fn delivery(&self) -> Delivery {
        self.delivery
    }
}
