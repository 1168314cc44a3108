//! What a hook can ask of the rest of the shard: other players, topics and maps.

use crate::events::{for_player, for_scene};
use crate::host::{Body, Command, Encoded, Letter, Request};
use crate::{AccountId, CharacterId, Context, MapId, Name, PlayerEvent, PlayerId, SceneEvent, Ticket};
use mapbound_protocol::Encode;
use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

/// A player anywhere in the world. A name, a character or an account finds the session that claimed it at login.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Recipient {
    /// By session, on this shard.
    #[serde(skip)]
    Id(PlayerId),
    /// By name.
    Name(Name),
    /// By character.
    Character(CharacterId),
    /// By account.
    Account(AccountId),
}

impl From<PlayerId> for Recipient {
    fn from(id: PlayerId) -> Self {
        Self::Id(id)
    }
}

impl From<Name> for Recipient {
    fn from(name: Name) -> Self {
        Self::Name(name)
    }
}

impl From<&Name> for Recipient {
    fn from(name: &Name) -> Self {
        Self::Name(name.clone())
    }
}

impl From<CharacterId> for Recipient {
    fn from(character: CharacterId) -> Self {
        Self::Character(character)
    }
}

impl From<AccountId> for Recipient {
    fn from(account: AccountId) -> Self {
        Self::Account(account)
    }
}

/// Why a request to the shard had no effect.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The player is not online.
    #[error("that player is not online")]
    Offline,
    /// No open map has that number.
    #[error("there is no such map")]
    UnknownMap,
    /// The player or the map is on another shard, which an event cannot reach.
    #[error("that is on another server")]
    OtherShard,
    /// The player may be on another shard, and no word came that the message had reached it.
    #[error("the other servers are not answering")]
    Unreachable,
    /// The map's scene is not of the type that the event was for.
    #[error("the map has another kind of scene")]
    WrongScene,
    /// The map has stalled, and `limits.mailbox_bytes_max` is waiting for it.
    #[error("the map is not answering")]
    MailboxFull,
    /// The message could not be encoded. `on_error` gets the cause.
    #[error("the message could not be encoded")]
    Unencodable,
    /// The game has no blueprint of that name.
    #[error("there is no such blueprint")]
    UnknownBlueprint,
    /// A map with that number is open already.
    #[error("the map is open already")]
    MapExists,
    /// The shard is at `limits.maps_max`, or is stopping.
    #[error("the server has no room for another map")]
    TooManyMaps,
    /// The tuple space refused.
    #[error(transparent)]
    Tuple(#[from] crate::TupleError),
}

/// A request that was just made. Pass it to `on_failure`, in the same hook, to hear if it fails. Otherwise a
/// failure is only counted and, unless the player is merely offline, logged.
#[derive(Debug)]
pub struct Receipt {
    index: usize,
    /// Not `Send`, so no player or scene can keep it.
    hook: PhantomData<*const ()>,
}

/// These leave when the tick ends, and reach another map, or this one, at its next tick. Those of one kind from one
/// map, or from one travelling player, arrive once and in order. If a hook panics, those that it made are withdrawn.
///
/// In a cluster, messages and publications also reach the players of other shards, at most once.
impl<P: 'static> Context<P> {
    /// Sends `message` to a player's client, on whichever map the player is. To one on this map it keeps its place
    /// among this map's other messages, as [`send`](Self::send) does, unless it would overtake an earlier one. A
    /// panic does not withdraw one that was sent that way.
    pub fn send_anywhere(&mut self, to: impl Into<Recipient>, message: impl Encode) -> Receipt {
        let Some(message) = self.encode(message) else { return self.request(Request::Fail(Failure::Unencodable)) };
        let to = to.into();
        match self.find(to.clone()).filter(|_| self.caught_up) {
            Some(id) => {
                self.send(id, &*message);
                self.request(Request::Succeed)
            }
            None => self.post(to, Body::Message(message)),
        }
    }

    /// Delivers `event` to a player's own hook, on whichever map the player is.
    pub fn tell<E: Send + 'static>(&mut self, to: impl Into<Recipient>, event: E) -> Receipt
    where
        P: PlayerEvent<E>,
    {
        self.post(to.into(), Body::player_event(for_player::<P, E>(event)))
    }

    /// Delivers `event` to the scene of `map`, which must be an `S`: `cx.tell_map::<Arena, _>(3, Challenge)`.
    pub fn tell_map<S: SceneEvent<E, Player = P>, E: Send + 'static>(
        &mut self,
        map: impl Into<MapId>,
        event: E,
    ) -> Receipt {
        let (call, scene) = (Box::new(for_scene::<S, E>(event)), TypeId::of::<S>());
        self.request(Request::TellMap(
            map.into(),
            Box::new(Body::SceneEvent { call, scene, blame: self.cause.about() }),
        ))
    }

    /// Adds a player to `topic`, such as a guild's channel, until the session ends. It follows them between maps.
    pub fn subscribe(&mut self, player: PlayerId, topic: &str) {
        self.output.commands.push(Command::Subscribe(player, topic.into()));
    }

    /// Takes a player out of `topic`.
    pub fn unsubscribe(&mut self, player: PlayerId, topic: &str) {
        self.output.commands.push(Command::Unsubscribe(player, topic.into()));
    }

    /// Sends `message`, encoded once, to the client of everyone who is subscribed to `topic` at this point.
    pub fn publish(&mut self, topic: &str, message: impl Encode) {
        if let Some(message) = self.encode(message) {
            self.output.commands.push(Command::Publish(topic.into(), message));
        }
    }

    /// Opens a map from the blueprint with this name. Players can be sent to it in the same hook.
    pub fn open_map(&mut self, map: impl Into<MapId>, blueprint: &str) -> Receipt {
        self.request(Request::Open(map.into(), blueprint.to_lowercase()))
    }

    /// Closes a map. Its players go to its blueprint's exit; without one, or if that refuses them, their sessions
    /// end with [`Reason::MapClosed`](crate::Reason::MapClosed).
    pub fn close_map(&mut self, map: impl Into<MapId>) -> Receipt {
        self.request(Request::Close(map.into()))
    }

    fn encode(&mut self, message: impl Encode) -> Option<Arc<Encoded>> {
        self.outbox.checked(Encoded::new(message)).map(Arc::new)
    }
}

impl<P> Context<P> {
    /// The player with this name or character, if on this map.
    pub fn find(&self, who: impl Into<Recipient>) -> Option<PlayerId> {
        match who.into() {
            Recipient::Id(id) => self.outbox.reaches(id).then_some(id),
            claim => self.directory.get(&claim).copied(),
        }
    }

    /// Follows the notices of a turn. Every message that earlier turns sent by way of the shard to a player who is
    /// now here was among them, so only one from this turn can still be overtaken.
    pub(crate) fn catch_up(&mut self) {
        let is_message = |command: &Command| matches!(command, Command::Request(Request::Post(_, body), _) if matches!(**body, Body::Message(_)));
        self.caught_up = !self.output.commands.iter().any(is_message);
    }

    pub(crate) fn post(&mut self, to: Recipient, body: Body) -> Receipt {
        self.request(Request::Post(to, Box::new(body)))
    }

    /// Hands back a letter whose recipient has left this map, for the shard to find or give up on.
    pub(crate) fn return_letter(&mut self, to: PlayerId, Letter { body, asker, .. }: Letter) {
        self.output.commands.push(Command::Request(Request::Post(to.into(), Box::new(body)), asker));
    }

    pub(crate) fn ask_for_answer(&mut self, receipt: Receipt, ticket: Ticket) {
        match self.output.commands.get_mut(receipt.index) {
            Some(Command::Request(_, slot)) => *slot = Some(Box::new(ticket)),
            _ => panic!("a receipt is good only in the hook that got it"),
        }
    }

    pub(crate) fn request(&mut self, request: Request) -> Receipt {
        self.output.commands.push(Command::Request(request, None));
        Receipt { index: self.output.commands.len() - 1, hook: PhantomData }
    }
}
