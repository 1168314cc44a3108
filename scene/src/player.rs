//! The trait for the state that travels between maps.

use crate::{
    AnySaved, Context, Error, Farewell, Leave, PlayerId, Players, Reason, Redirect, Result, Scene, Ticket, TravelError,
};
use mapbound_protocol::{Decode, Encode, Rest, frame};
use std::any::Any;
use std::ops::{Deref, DerefMut};

/// One player's state, with the hooks for what works on any map.
///
/// The hooks run on the scene thread that is ticking the player's map, and must not block. A panic in one ends
/// this player's session and those of any others that the hook borrowed mutably. It restarts the scene only if
/// the hook took [`PlayerContext::scene_mut`]. It does the same to all whose [saved state](crate::Saved) has changed
/// together with theirs since their last commit.
///
/// ```
/// # use mapbound_protocol::Decode;
/// # use mapbound_scene::*;
/// #[derive(Decode)]
/// enum Request {
///     #[message(op = 1)]
///     Say(String),
///     #[message(op = 2)]
///     Go(u32),
/// }
///
/// struct Hero {
///     name: String,
/// }
///
/// impl Player for Hero {
///     type Message<'a> = Request;
///
///     fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
///         match request {
///             Request::Say(text) => cx.broadcast((&self.name, text)),
///             Request::Go(map) => cx.travel(map),
///         }
///         Ok(())
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Player: Send + Sized + 'static {
    /// What a client sends once it has logged in. A message that does not decode ends the session. Use
    /// [`Rest`](mapbound_protocol::Rest) for raw bytes.
    type Message<'a>: Decode<'a>;

    /// The player's [`Saved`](crate::Saved) state, if it has any: `Some(&mut self.saved)`. It must do nothing else.
    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        None
    }

    /// Runs once in a session, on its first map, before `on_enter`. It is the place to start timers and join topics.
    fn on_login(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        Ok(())
    }

    /// Runs when the player arrives on a map, before [`Scene::on_enter`].
    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        Ok(())
    }

    /// Runs for each message that [`Scene::on_message`] passes on, once and in order.
    fn on_message(&mut self, cx: &mut PlayerContext<Self>, message: Self::Message<'_>) -> Result {
        anyhow::bail!("neither the scene nor the player handles this message")
    }

    /// Runs once a tick, after the messages and before [`Scene::on_tick`].
    fn on_tick(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        // Only a game without this hook gets here, so the map can stop visiting its players.
        cx.cx.players_tick = false;
        Ok(())
    }

    /// Runs once for each `on_enter`, after [`Scene::on_leave`], unless a panic has tainted this player. What it
    /// sends still reaches the client.
    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, why: &Leave) -> Result {
        Ok(())
    }

    /// Runs when a move did not happen, before the input that was held for it. On a map that is closing, the
    /// player is sent to its exit instead.
    fn on_travel_refused(&mut self, cx: &mut PlayerContext<Self>, why: TravelError) -> Result {
        Err(Error::new(why).context("a player could not travel"))
    }

    /// Runs when the map's scene has been made anew after a panic, and has seen this player enter again.
    fn on_map_restart(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        Ok(())
    }

    /// Runs when a client that can resume has lost its connection. The player stays on the map, and what it is sent
    /// waits. Next comes [`on_resumed`](Self::on_resumed) or, after `resume.grace`, the leave.
    fn on_dropped(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        Ok(())
    }

    /// Runs when a dropped player's client is back. No reliable message has been lost or repeated either way.
    fn on_resumed(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        Ok(())
    }

    /// Runs when play pauses because the store has been failing for `store.pause_after`, and again when it goes on.
    /// Meanwhile input is held, and no timer or `on_tick` runs. By default the client is sent the
    /// [farewell](Self::farewell) for [`Reason::StoreDown`] as the pause begins, and stays connected.
    fn on_pause(&mut self, cx: &mut PlayerContext<Self>, paused: bool) -> Result {
        let frames = if paused { Farewell::frames::<Self>(&Reason::StoreDown) } else { Vec::new() };
        frame::each(&frames).for_each(|frame| cx.reply(Rest(&frame[frame::HEADER_BYTES..])));
        Ok(())
    }

    /// Receives the `Err` of any other hook of this player, and the error of a message that it could not encode.
    fn on_error(&mut self, cx: &mut PlayerContext<Self>, error: Error) {
        cx.log_error(&error);
    }

    /// Tells a client why it is being closed, in the game's own message. By default it is told nothing.
    ///
    /// It must depend on `reason` alone: reasons that carry no text are worded once, when the shard starts.
    fn farewell(reason: &Reason, out: &mut Farewell) {}

    /// Tells a client that waits for a full shard its `place` in the queue, counted from 1: at first, and every few
    /// seconds while that changes. By default it is told nothing.
    fn queued(place: usize, out: &mut Farewell) {}

    /// Words an operator's announcement, or the warning before a drain, once for all players. By default the game has
    /// no message for those.
    fn announcement(text: &str, out: &mut Farewell) {}

    /// Tells a plain client which shard to go on at, as its connection closes. By default it gets the
    /// [farewell](Self::farewell) for [`Reason::Moved`]. A client that speaks control frames follows by itself.
    fn redirect(to: &Redirect, out: &mut Farewell) {
        Self::farewell(&Reason::Moved, out);
    }
}

/// The [`Context`] of a [`Player`] hook, which knows whose hook it is.
pub struct PlayerContext<'a, P> {
    pub(crate) cx: &'a mut Context<P>,
    pub(crate) id: PlayerId,
    pub(crate) others: &'a mut Players<P>,
    pub(crate) scene: Option<&'a mut dyn Any>,
    pub(crate) scene_borrowed: bool,
}

impl<P: Player> PlayerContext<'_, P> {
    /// The player whose hook this is.
    pub fn id(&self) -> PlayerId {
        self.id
    }

    /// Sends `message` to this player.
    pub fn reply(&mut self, message: impl Encode) {
        self.cx.send(self.id, message);
    }

    /// Sends `message` to everyone else on the map.
    pub fn broadcast_others(&mut self, message: impl Encode) {
        self.cx.broadcast_except(self.id, message);
    }

    /// [Subscribes](Context::subscribe) this player to `topic`.
    pub fn join(&mut self, topic: &str) {
        self.cx.subscribe(self.id, topic);
    }

    /// Takes this player out of `topic`.
    pub fn leave(&mut self, topic: &str) {
        self.cx.unsubscribe(self.id, topic);
    }

    /// Holds this player's further messages until its `ticket` fires, is answered or is cancelled, so that
    /// pipelined requests stay in order. They are then handled, on whichever map the player is.
    pub fn hold_input_until(&mut self, ticket: Ticket) {
        assert_eq!(ticket.owner(), Some(self.id), "input can be held only on the player's own ticket");
        self.cx.waits.hold_input(ticket);
    }

    /// The other players on the map.
    pub fn others(&mut self) -> &mut Players<P> {
        self.others
    }

    /// The context and the other players apart, to send while holding one of them.
    pub fn split(&mut self) -> (&mut Context<P>, &mut Players<P>) {
        (self.cx, self.others)
    }

    /// The map's scene, if it is an `S`.
    pub fn scene<S: Scene<Player = P>>(&self) -> Option<&S> {
        self.scene.as_deref()?.downcast_ref()
    }

    /// The map's scene, to change, if it is an `S`. If this hook then panics, the scene restarts.
    pub fn scene_mut<S: Scene<Player = P>>(&mut self) -> Option<&mut S> {
        let scene = self.scene.as_deref_mut()?.downcast_mut()?;
        self.scene_borrowed = true;
        Some(scene)
    }
}

impl<P> Deref for PlayerContext<'_, P> {
    type Target = Context<P>;

    fn deref(&self) -> &Context<P> {
        self.cx
    }
}

impl<P> DerefMut for PlayerContext<'_, P> {
    fn deref_mut(&mut self) -> &mut Context<P> {
        self.cx
    }
}
