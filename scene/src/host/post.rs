//! What passes between a map and the rest of the shard, other than clients' bytes.
//!
//! The reactor carries all of it and looks inside none of the game's values.

use super::{Answer, Call, Found, Luggage, Record};
use crate::travel::{Pass, Place};
use crate::{Failure, Key, MapId, Name, PlayerId, Reason, Recipient, Ticket, TravelError, Tuple, TupleError};
use bytes::Bytes;
use mapbound_protocol::linda::{Put, Verb};
use mapbound_protocol::{Delivery, Encode, EncodeError, Kind, Lane, Rest, Writer, frame};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::any::{Any, TypeId};
use std::sync::Arc;
use std::time::Duration;

/// A game's value on its way through the reactor.
pub type Sealed = Box<dyn Any + Send>;

/// The players on one map who are subscribed to a topic.
pub type Audience = indexmap::IndexSet<PlayerId, rustc_hash::FxBuildHasher>;

/// One opening of a map. Unlike its number, it is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MapHandle(pub u64);

impl MapHandle {
    /// Stands for any map of another shard.
    pub const ABROAD: Self = Self(u64::MAX);
}

/// A message for clients on other maps.
pub struct Encoded {
    frame: Vec<u8>,
    delivery: Delivery,
}

impl Encoded {
    pub(crate) fn new(message: impl Encode) -> Result<Self, EncodeError> {
        let mut encoded = Self { frame: Vec::new(), delivery: message.delivery() };
        frame::write(&mut encoded.frame, message).map(|()| encoded)
    }

    /// A reliable message, from one whole frame.
    pub fn from_frame(frame: &[u8]) -> Self {
        Self { frame: frame.into(), delivery: Delivery::RELIABLE }
    }

    /// Its size on the wire.
    pub fn size(&self) -> usize {
        self.frame.len()
    }
}

impl Encode for Encoded {
    fn encode(&self, out: &mut Writer) {
        Rest(&self.frame[frame::HEADER_BYTES..]).encode(out);
    }

    fn delivery(&self) -> Delivery {
        self.delivery
    }
}

/// Its body, its lane, whether it is droppable and whether unsequenced, and its key if the latest wins.
impl Serialize for Encoded {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (Delivery { lane, kind }, body) =
            (self.delivery, Bytes::copy_from_slice(&self.frame[frame::HEADER_BYTES..]));
        let key = if let Kind::Latest(key) = kind { Some(key) } else { None };
        (body, lane.0, kind.is_droppable(), kind == Kind::Unsequenced, key).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Encoded {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (body, lane, is_droppable, is_unsequenced, key): (Bytes, _, _, _, _) = Deserialize::deserialize(input)?;
        let kind = match key {
            Some(key) => Kind::Latest(key),
            None if is_unsequenced => Kind::Unsequenced,
            None if is_droppable => Kind::Droppable,
            None => Kind::Reliable,
        };
        Self::new(Rest(&body).with_delivery(Delivery { lane: Lane(lane), kind })).map_err(de::Error::custom)
    }
}

/// Something for one player or scene.
pub struct Letter {
    /// `None` is the scene.
    pub to: Option<PlayerId>,
    /// What it holds.
    pub body: Body,
    /// Who wants to know whether it arrived.
    pub asker: Option<Box<Ticket>>,
}

/// What a [`Letter`] holds.
pub enum Body {
    /// For the player's client.
    Message(Arc<Encoded>),
    /// A [`Call`] for the player.
    PlayerEvent(Sealed),
    /// For a scene.
    SceneEvent {
        /// A [`Call`].
        call: Sealed,
        /// The type that the scene must have.
        scene: TypeId,
        /// Whose doing a panic would be.
        blame: Option<PlayerId>,
    },
    /// Settles a ticket.
    Answer(Ticket, Answer),
    /// Answers a request for a tuple.
    Tuple(Ticket, Result<Found, TupleError>),
    /// The player's client has resumed, or with `false` has dropped.
    Linked(bool),
    /// Ends the session, after the messages in the same batch.
    End(Reason),
    /// Has the player travel to this map, unless it is in the middle of something.
    Relocate(MapId),
}

impl Body {
    pub(crate) fn player_event<P: 'static>(call: Call<P>) -> Self {
        Self::PlayerEvent(Box::new(call))
    }
}

/// A player on the way to a map.
pub struct Arrival {
    /// The session.
    pub id: PlayerId,
    /// The game's player type.
    pub state: Sealed,
    /// The names and characters that the session holds.
    pub claims: Arc<[Recipient]>,
    /// Its right to its save, if it is a stored character.
    pub record: Option<Box<Record>>,
    /// What a traveller brings along.
    pub luggage: Option<Box<Luggage>>,
}

/// Something that reached a map. They are handled in order, so nothing sent to a traveller overtakes its arrival.
pub enum Notice {
    /// A player enters.
    Arrive(Arrival),
    /// A letter.
    Letter(Letter),
    /// Messages on a topic, for those of the audience who are on the map at this point.
    Publications(Arc<Audience>, Vec<Arc<Encoded>>),
    /// A party from this map must stay.
    Refused(Ticket, TravelError),
}

/// A party's move. It goes to the destination to be admitted, and back to the origin to be carried out.
pub struct Journey {
    /// The origin's name for it.
    pub ticket: Ticket,
    /// Who moves.
    pub party: Vec<PlayerId>,
    /// The origin's number.
    pub from: MapId,
    /// The origin.
    pub origin: MapHandle,
    /// The destination, once it has reserved their seats.
    pub seats_on: Option<(MapHandle, MapId)>,
    /// Set once another shard has admitted them.
    pub abroad: Option<Box<Abroad>>,
    /// For the destination's scene.
    pub pass: Option<Pass>,
}

/// Where on another shard a player is bound for.
#[derive(Clone)]
pub struct Abroad {
    /// The shard's name.
    pub shard: String,
    /// The map.
    pub place: Place,
    /// That shard's number for the seats that it keeps.
    pub visit: Option<u64>,
}

impl Journey {
    /// The request of a party on another shard, which this one knows as `visit`.
    pub fn from_abroad(visit: u64, from: MapId, size: u32, pass: Option<Pass>) -> Self {
        let (origin, nobody) =
            (MapHandle::ABROAD, |member| PlayerId::from_bits(1 << 32 | u64::from(u32::MAX - member)));
        let (ticket, party) = (Ticket::new(None, origin, visit, 0), (0..size).map(nobody).collect());
        Self { ticket, party, from, origin, seats_on: None, abroad: None, pass }
    }

    /// Its number, if it comes from another shard.
    pub fn visit(&self) -> Option<u64> {
        (self.origin == MapHandle::ABROAD).then_some(self.ticket.serial)
    }
}

/// Blocking work, for a job thread.
pub type Work = Box<dyn FnOnce() -> Answer + Send>;

/// A job, and whose it is.
pub struct Job {
    /// What to do.
    pub work: Work,
    /// Who wants the result.
    pub asker: Option<Ticket>,
    /// The player that the hook which started it was about.
    pub sponsor: Option<PlayerId>,
}

/// Something that can fail, and be answered.
pub enum Request {
    /// Carry a letter to a player.
    Post(Recipient, Box<Body>),
    /// Carry a letter to a scene.
    TellMap(MapId, Box<Body>),
    /// Open a map from the named blueprint.
    Open(MapId, String),
    /// Close a map.
    Close(MapId),
    /// Add a tuple.
    Out(Key, Tuple, Put),
    /// It has failed already.
    Fail(Failure),
    /// It has succeeded already.
    Succeed,
}

/// What a map asks of the shard. Every one crosses between cores, so the rarer large ones are boxed.
pub enum Command {
    /// A request, and who wants its answer.
    Request(Request, Option<Box<Ticket>>),
    /// Run a job.
    Job(Box<Job>),
    /// Ask for a tuple, with a timeout.
    Ask(Ticket, Key, Verb, Duration),
    /// Look for a stored character.
    FindCharacter(Ticket, Name),
    /// Look for the shard that a player is on.
    FindOnline(Ticket, Box<Recipient>),
    /// Stop waiting for a tuple, and put back a durable one that was lent for it.
    Forget(Ticket),
    /// Put back a tuple whose asker has gone or has cancelled.
    Restore(Box<Found>),
    /// Add a player to a topic.
    Subscribe(PlayerId, Box<str>),
    /// Take a player out of a topic.
    Unsubscribe(PlayerId, Box<str>),
    /// Send to a topic.
    Publish(Box<str>, Arc<Encoded>),
    /// Reserve seats, and ask the destination.
    Travel(Box<Journey>, Place),
    /// The destination's answer to a journey.
    Verdict(Box<Journey>, Result<(), TravelError>),
    /// Set the rate that a player is sent at.
    SetRate(PlayerId, Option<usize>),
    /// Stop or resume reading a player whose held input has piled up.
    Pause(PlayerId, bool),
}
