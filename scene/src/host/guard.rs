//! Runs one hook of a game, and confines its errors and panics.
//!
//! A panic taints what the hook could have changed: its own player or scene, and whatever else it borrowed
//! mutably, and all that the ledger links to those. Tainted state is dropped at once, so no later hook can see it.

use super::map::Stage;
use super::{Audience, Command, Hook};
use crate::{Error, Player, PlayerContext, PlayerId, Players, Reason, Result, Scene, SceneContext};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs game code. If it panics, returns the panic's message; the caller must then discard what it could reach.
#[inline]
pub fn contain<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        text.unwrap_or("(not text)").to_owned()
    })
}

/// Drops a game's value, whose `Drop` may panic like any other game code.
pub(super) fn discard<T>(value: T) {
    _ = contain(|| drop(value));
}

/// Whose doing a hook is.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    /// The map's own.
    Map,
    /// It handles this player's arrival, message, event or leave.
    About(PlayerId),
    /// A hook about this player asked for it. A panic counts against the player, but does not taint it.
    AskedBy(PlayerId),
}

impl Cause {
    pub(crate) fn asked_by(player: Option<PlayerId>) -> Self {
        player.map_or(Self::Map, Self::AskedBy)
    }

    pub(crate) fn about(self) -> Option<PlayerId> {
        if let Self::About(player) = self { Some(player) } else { None }
    }

    fn blamed(self) -> Option<PlayerId> {
        if let Self::About(player) | Self::AskedBy(player) = self { Some(player) } else { None }
    }
}

/// A hook panicked.
pub(super) struct Panicked;

impl<S: Scene> Stage<S> {
    #[inline]
    pub(super) fn begin_hook(&mut self, hook: Hook, cause: Cause) {
        self.cx.probe.set(hook);
        self.cx.cause = cause;
        self.cx.commands_before_hook = self.cx.output.commands.len();
        self.cx.ledger.current = None;
        self.players.begin_hook();
    }

    /// Runs a hook of the scene, if there is one. Gives `None` if it did not run or returned an error.
    pub(super) fn scene_hook<T>(
        &mut self,
        hook: Hook,
        cause: Cause,
        call: impl FnOnce(&mut S, &mut SceneContext<S>, &mut Players<S::Player>) -> Result<T>,
    ) -> Result<Option<T>, Panicked> {
        self.begin_hook(hook, cause);
        let Some(scene) = &mut self.scene else { return Ok(None) };
        let (mut cx, players) = (SceneContext { cx: &mut self.cx }, &mut self.players);
        let outcome = contain(|| {
            let (value, error) = separate(call(scene, &mut cx, players));
            for error in cx.errors(error) {
                scene.on_error(&mut cx, cause.about(), error);
                cx.log_unsent();
            }
            value
        });
        outcome
            .and_then(|value| self.note_changes(None, None, true).map(|()| value))
            .map_err(|panic| self.taint(panic, true))
    }

    /// Runs a hook of a player, if that player is here and untainted.
    pub(super) fn player_hook(
        &mut self,
        hook: Hook,
        id: PlayerId,
        call: impl FnOnce(&mut S::Player, &mut PlayerContext<S::Player>) -> Result,
    ) {
        let Some((seat, mut state)) = self.players.take(id) else { return };
        match self.player_hook_on(&mut state, hook, id, call) {
            Ok(()) => self.players.put_back(seat, state),
            Err(Panicked) => discard(state),
        }
    }

    /// Runs a hook of a player whose state has been taken from its seat.
    pub(super) fn player_hook_on(
        &mut self,
        state: &mut S::Player,
        hook: Hook,
        id: PlayerId,
        call: impl FnOnce(&mut S::Player, &mut PlayerContext<S::Player>) -> Result,
    ) -> Result<(), Panicked> {
        self.begin_hook(hook, Cause::About(id));
        let scene = self.scene.as_mut().map(|scene| scene as &mut dyn Any);
        let mut cx = PlayerContext { cx: &mut self.cx, id, others: &mut self.players, scene, scene_borrowed: false };
        let outcome = contain(|| {
            let error = call(state, &mut cx).err();
            for error in cx.errors(error) {
                state.on_error(&mut cx, error);
                cx.log_unsent();
            }
        });
        let scene_borrowed = cx.scene_borrowed;
        let outcome = outcome.and_then(|()| self.note_changes(Some((id, state)), Some(id), scene_borrowed));
        outcome.map_err(|panic| self.taint(panic, scene_borrowed))
    }

    #[cold]
    pub(super) fn taint(&mut self, panic: String, scene: bool) -> Panicked {
        self.cx.undo_hook();
        let (blamed, mut tainted) = (self.cx.cause.blamed(), Vec::from_iter(scene.then_some(None)));
        self.players.each_borrowed(|id, _| tainted.push(Some(id)));
        tainted.extend(self.cx.cause.about().map(Some));
        self.roll_back(&mut tainted);
        let scene = tainted.contains(&None);
        let players: Audience = tainted.into_iter().flatten().collect();
        if let Some(suppressed) = self.panics_logged.admit(self.cx.now()) {
            let (map, hook, others) =
                (self.cx.map().0, self.cx.hook().name(), players.len() - usize::from(self.cx.cause.about().is_some()));
            tracing::error!(map, hook, player = ?blamed, ?panic, others, restart = scene, suppressed, "a hook panicked");
        }
        self.cx.output.panics.push(panic);
        self.cx.output.blamed.extend(blamed);
        for id in players.into_iter().rev() {
            discard(self.players.take(id));
            self.cx.endings.push_front((id, Reason::Panic));
        }
        if scene {
            discard(self.scene.take());
            self.cx.cancel_all(None);
            if blamed.is_none() {
                self.failures.push_back(self.cx.now());
            }
        }
        Panicked
    }
}

impl<P> crate::Context<P> {
    /// Withdraws what a hook asked of the shard. A gift that outlived its tainted giver would exist twice.
    fn undo_hook(&mut self) {
        self.outbox.error = None;
        for command in self.output.commands.split_off(self.commands_before_hook) {
            match command {
                Command::Forget(_) => self.output.commands.push(command),
                Command::Travel(journey, _) | Command::Verdict(journey, _) => {
                    discard((self.end_trip(journey.ticket), journey))
                }
                _ => discard(command),
            }
        }
    }

    /// Logs what `on_error` itself could not encode, which would otherwise be blamed on the next hook.
    fn log_unsent(&mut self) {
        self.errors(None).iter().for_each(|error| self.log_error(error));
    }

    /// What the hook that just returned has to answer for.
    #[inline]
    fn errors(&mut self, returned: Option<Error>) -> Vec<Error> {
        if returned.is_none() && self.outbox.error.is_none() {
            return Vec::new();
        }
        self.output.errors += 1;
        let unsent = self.outbox.error.take().map(|error| Error::new(error).context("a message was not sent"));
        unsent.into_iter().chain(returned).collect()
    }
}

fn separate<T>(result: Result<T>) -> (Option<T>, Option<Error>) {
    match result {
        Ok(value) => (Some(value), None),
        Err(error) => (None, Some(error)),
    }
}
