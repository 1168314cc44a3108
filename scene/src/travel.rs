//! Moving players between maps, as a game sees it.

use crate::host::{Body, Command, Journey, Target};
use crate::save::format;
use crate::{Context, MapId, Player, PlayerContext, PlayerId, Scene, SceneContext, Ticket};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::any::type_name;
use std::time::Duration;

/// How long a party waits for an answer from a destination that is stuck.
const PATIENCE: Duration = Duration::from_secs(5);

/// Where to go. A map's number converts to one.
///
/// ```
/// # use mapbound_scene::*;
/// let town = Destination::from(MapId(7));
/// let raid = Destination::instance("dungeon", "the night watch").with_pass(60u8);
/// ```
#[derive(Debug)]
pub struct Destination {
    place: Place,
    pass: Option<Pass>,
}

/// What a destination judges a party by, with the name of its type. It is encoded so that it can reach another shard.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pass(String, Bytes);

/// A map, or the way to find one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// By number.
    Map(MapId),
    /// By blueprint and key.
    Instance(String, String),
}

impl Destination {
    /// The instance of `blueprint` with this key, which is opened if there is none. Only its key leads to an
    /// instance; its number does not.
    pub fn instance(blueprint: &str, key: impl ToString) -> Self {
        Self { place: Place::Instance(blueprint.to_lowercase(), key.to_string()), pass: None }
    }

    /// Adds something for the destination to judge the party by, such as a level or a password. See
    /// [`Party::pass`].
    #[must_use]
    pub fn with_pass<T: Serialize + DeserializeOwned>(self, pass: T) -> Self {
        let encoded = format::encode(&pass).inspect_err(|error| tracing::error!(%error, "a pass cannot be encoded"));
        Self { pass: encoded.ok().map(|bytes| Pass(type_name::<T>().into(), bytes.into())), ..self }
    }

    #[doc(hidden)]
    pub fn into_place(self) -> Place {
        self.place
    }
}

impl From<MapId> for Destination {
    fn from(map: MapId) -> Self {
        Self { place: Place::Map(map), pass: None }
    }
}

#[doc(hidden)]
impl From<Place> for Destination {
    fn from(place: Place) -> Self {
        Self { place, pass: None }
    }
}

impl From<u32> for Destination {
    fn from(map: u32) -> Self {
        MapId(map).into()
    }
}

/// Players who ask to enter a scene together. They are still on the map that they come from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Party<'a> {
    /// Who they are. Those on another shard have no session here yet, so their ids reach nobody.
    pub members: &'a [PlayerId],
    /// Where they are.
    pub from: MapId,
    pub(crate) pass: Option<&'a Pass>,
}

impl Party<'_> {
    /// What was given to [`Destination::with_pass`], if it is a `T`.
    pub fn pass<T: DeserializeOwned>(&self) -> Option<T> {
        format::decode(&self.pass.filter(|pass| pass.0 == type_name::<T>())?.1).ok()
    }
}

/// A scene's answer to a [`Party`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// They may come. They still might not, if one of them disconnects first.
    Admit,
    /// They stay where they are, and get this text in [`TravelError::Refused`].
    Refuse(String),
}

/// Why players stayed where they were. `Display` gives a sentence that is safe to show to them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TravelError {
    /// No open map has that number, or the game has no blueprint of that name.
    #[error("there is no such map")]
    UnknownMap,
    /// The party does not fit within `players_max`.
    #[error("the map is full")]
    Full,
    /// The map is closing.
    #[error("the map is closing")]
    Closing,
    /// The scene said no.
    #[error("{0}")]
    Refused(String),
    /// The destination's `on_admit` failed, it gave no answer within 5 s, or its shard cannot be reached.
    #[error("the map is not answering")]
    NoAnswer,
    /// A new instance would pass `limits.maps_max`.
    #[error("the server has no room for another map")]
    TooManyMaps,
    /// A member is not on this map, has left it since, or is on the way elsewhere already. Or it is bound for another
    /// shard while its connection is down.
    #[error("not everyone in the party is free to go")]
    PartyBroken,
}

/// A party that waits for an answer, as its own map knows it.
pub(crate) struct Trip {
    pub(crate) party: Vec<PlayerId>,
    pub(crate) give_up_at: Duration,
    /// The game asked for it, and so hears of a refusal.
    pub(crate) is_asked_for: bool,
}

impl<P: Player> Context<P> {
    /// Moves players from this map to another, all of them or none.
    ///
    /// Their input is held from the end of this hook. Then either they leave this map and enter the other, with
    /// their state, unread input, timers, topics and pending answers, or each gets
    /// [`Player::on_travel_refused`] here. Meanwhile their other hooks run as usual. A move to this same map
    /// leaves it and enters it again.
    ///
    /// If the map is on another shard, each session ends with [`Reason::Moved`](crate::Reason::Moved), and a new one
    /// starts there with the player's state, unread input and topics.
    pub fn travel_together(&mut self, party: impl IntoIterator<Item = PlayerId>, to: impl Into<Destination>) {
        let mut party: Vec<_> = party.into_iter().collect();
        let mut seen = rustc_hash::FxHashSet::default();
        party.retain(|&id| seen.insert(id));
        let Destination { place, pass } = to.into();
        let (party, absent): (Vec<_>, Vec<_>) =
            party.into_iter().partition(|id| self.outbox.reaches(*id) && !self.travelling.contains(id));
        absent.iter().for_each(|&id| self.refuse_later(id, TravelError::PartyBroken));
        if !party.is_empty() {
            let journey = self.start_trip(party, pass, true);
            self.output.commands.push(if absent.is_empty() {
                Command::Travel(journey, place)
            } else {
                Command::Verdict(journey, Err(TravelError::PartyBroken))
            });
        }
    }

    /// Moves a player on the shard's behalf.
    pub(crate) fn relocate(&mut self, player: PlayerId, to: MapId) {
        let journey = self.start_trip(vec![player], None, false);
        self.output.commands.push(Command::Travel(journey, Place::Map(to)));
    }

    fn start_trip(&mut self, party: Vec<PlayerId>, pass: Option<Pass>, is_asked_for: bool) -> Box<Journey> {
        let (ticket, give_up_at) = (self.new_ticket(None), self.now() + PATIENCE);
        self.travelling.extend(&party);
        self.trips.insert(ticket, Trip { party: party.clone(), give_up_at, is_asked_for });
        Box::new(Journey { ticket, party, from: self.map(), origin: self.handle, seats_on: None, abroad: None, pass })
    }

    /// By letter, since the player may be on another map by then.
    fn refuse_later(&mut self, id: PlayerId, why: TravelError) {
        let body = Body::player_event::<P>(Box::new(move |target| match target {
            Target::Player(player, cx) => player.on_travel_refused(cx, why),
            Target::Scene(..) => unreachable!("the letter is addressed to a player"),
        }));
        self.post(id.into(), body);
    }
}

impl<P> Context<P> {
    /// Frees a trip's members, and tells who they were.
    pub(crate) fn end_trip(&mut self, ticket: Ticket) -> Vec<PlayerId> {
        let party = self.trips.swap_remove(&ticket).map_or_default(|trip| trip.party);
        party.iter().for_each(|id| _ = self.travelling.remove(id));
        party
    }
}

impl<P: Player> PlayerContext<'_, P> {
    /// Moves this player to another map, as [`travel_together`](Context::travel_together) moves a party.
    pub fn travel(&mut self, to: impl Into<Destination>) {
        self.cx.travel_together([self.id], to);
    }
}

impl<S: Scene> SceneContext<'_, S> {
    /// Moves one player to another map, as [`travel_together`](Context::travel_together) moves a party.
    pub fn travel(&mut self, player: PlayerId, to: impl Into<Destination>) {
        self.cx.travel_together([player], to);
    }
}
