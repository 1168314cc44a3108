//! The trait for a map's state and rules.

use crate::{Admission, AnySaved, Context, Error, Leave, Party, Player, PlayerId, Players, Result};
use std::ops::{Deref, DerefMut};

/// A map's state and rules.
///
/// The hooks run on one scene thread at a time, and must not block. A panic in one restarts the scene. It also
/// ends the session of the player that the hook was about, and of any that it borrowed mutably. The other players
/// stay, and enter the new scene.
///
/// ```
/// # use mapbound_protocol::Rest;
/// # use mapbound_scene::*;
/// # struct Hero;
/// # impl Player for Hero { type Message<'a> = Rest<'a>; }
/// struct Arena {
///     visits: u32,
/// }
///
/// impl Scene for Arena {
///     type Player = Hero;
///
///     fn on_enter(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Hero>, id: PlayerId) -> Result {
///         self.visits += 1;
///         cx.send(id, format!("you are visitor {}", self.visits));
///         cx.broadcast_except(id, format!("we are {} now", players.len()));
///         Ok(())
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Scene: Send + Sized + 'static {
    /// The game's player type, which all its scenes share.
    type Player: Player;

    /// The scene's [`Saved`](crate::Saved) state, if it has any: `Some(&mut self.saved)`. It must do nothing else.
    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        None
    }

    /// Runs before any other hook of this scene.
    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        Ok(())
    }

    /// Decides whether travellers may come, once there are seats for them. An `Err` refuses them. It may run
    /// between ticks. A login's first map is not asked: the login has decided.
    fn on_admit(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Self::Player>,
        party: Party,
    ) -> Result<Admission> {
        Ok(Admission::Admit)
    }

    /// Runs when a player arrives, after [`Player::on_enter`].
    fn on_enter(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Self::Player>, id: PlayerId) -> Result {
        Ok(())
    }

    /// Sees each message first, and either handles it or passes it on to [`Player::on_message`].
    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Self::Player>,
        from: PlayerId,
        message: <Self::Player as Player>::Message<'_>,
    ) -> Result<Flow> {
        // Only a scene without this hook gets here, so the map can stop decoding for it.
        cx.cx.scene_listens = false;
        Ok(Flow::Pass)
    }

    /// Runs last in each tick.
    fn on_tick(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Self::Player>) -> Result {
        Ok(())
    }

    /// Runs once for each `on_enter`, before [`Player::on_leave`]. The leaver is no longer among `players`, but
    /// still gets what is sent.
    fn on_leave(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Self::Player>,
        leaver: Leaver<Self::Player>,
    ) -> Result {
        Ok(())
    }

    /// Runs when the map closes or the shard stops, after the last player has left.
    fn on_close(&mut self, cx: &mut SceneContext<Self>) -> Result {
        Ok(())
    }

    /// Receives the `Err` of any other hook of this scene, and the error of a message that it could not encode.
    /// `about` is the player whose arrival, message or leave was being handled.
    fn on_error(&mut self, cx: &mut SceneContext<Self>, about: Option<PlayerId>, error: Error) {
        cx.log_error(&error);
    }
}

/// What [`Scene::on_message`] did with a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The scene has handled it.
    Done,
    /// It goes on to [`Player::on_message`].
    Pass,
}

/// A player who is leaving a scene.
#[derive(Debug)]
#[non_exhaustive]
pub struct Leaver<'a, P> {
    /// Who is leaving.
    pub id: PlayerId,
    /// Their state, unless a panic has tainted it.
    pub state: Option<&'a mut P>,
    /// Why they are leaving.
    pub why: &'a Leave,
}

/// The [`Context`] of a [`Scene`] hook.
pub struct SceneContext<'a, S: Scene> {
    pub(crate) cx: &'a mut Context<S::Player>,
}

impl<S: Scene> Deref for SceneContext<'_, S> {
    type Target = Context<S::Player>;

    fn deref(&self) -> &Self::Target {
        self.cx
    }
}

impl<S: Scene> DerefMut for SceneContext<'_, S> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.cx
    }
}
