//! Typed events: what timers, jobs and other maps send to a player's or a scene's own hook.

use crate::host::{Answer, Call, Command, Job, Owner, Target, Wait};
use crate::{Context, Failure, Player, PlayerContext, Players, Receipt, Result, Scene, SceneContext, Ticket};
use std::time::Duration;

/// Lets a player receive events of type `E`. Implement it once for each type.
///
/// The event reaches the player on whichever map then holds it.
///
/// ```
/// # use mapbound_protocol::Rest;
/// # use mapbound_scene::*;
/// # use std::time::Duration;
/// struct Hero {
///     health: u32,
/// }
///
/// #[derive(Clone)]
/// struct Heal(u32);
///
/// impl Player for Hero {
///     type Message<'a> = Rest<'a>;
///
///     fn on_message(&mut self, cx: &mut PlayerContext<Self>, _: Rest) -> Result {
///         cx.after(Duration::from_secs(5), Heal(10));
///         Ok(())
///     }
/// }
///
/// impl PlayerEvent<Heal> for Hero {
///     fn on_event(&mut self, _: &mut PlayerContext<Self>, Heal(amount): Heal) -> Result {
///         self.health += amount;
///         Ok(())
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no hook for this event",
    note = "add `impl PlayerEvent<YourEvent> for {Self}`"
)]
pub trait PlayerEvent<E>: Player {
    /// Handles one event. Errors and panics are treated as in any other [`Player`] hook.
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, event: E) -> Result;
}

/// Lets a scene receive events of type `E`. Implement it once for each type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no hook for this event",
    note = "add `impl SceneEvent<YourEvent> for {Self}`"
)]
pub trait SceneEvent<E>: Scene {
    /// Handles one event. Errors and panics are treated as in any other [`Scene`] hook.
    fn on_event(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Self::Player>, event: E) -> Result;
}

/// Why the shard did not get a job's own result. Find it in the job's error with `downcast_ref`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// It was not run, because too many were waiting.
    #[error("too many jobs are waiting; see `jobs.queue_max` and `jobs.per_player_max`")]
    Busy,
    /// It panicked, with this message.
    #[error("the job panicked: {0}")]
    Panicked(String),
    /// The test kit was told to fail it.
    #[error("the test failed this job")]
    Injected,
}

pub(crate) fn for_player<P: PlayerEvent<E>, E: Send + 'static>(event: E) -> Call<P> {
    Box::new(move |target| match target {
        Target::Player(player, cx) => player.on_event(cx, event),
        Target::Scene(..) => unreachable!("a player's event is addressed to a player"),
    })
}

pub(crate) fn for_scene<S: SceneEvent<E>, E: Send + 'static>(event: E) -> Call<S::Player> {
    Box::new(move |target| match target {
        Target::Scene(scene, cx, players) => {
            let scene: &mut S = scene.downcast_mut().expect("the scene's type was checked on delivery");
            scene.on_event(&mut SceneContext { cx }, players, event)
        }
        Target::Player(..) => unreachable!("a scene's event is addressed to a scene"),
    })
}

/// Gives both contexts the same ways to ask for an event, each for its own hook's owner.
macro_rules! event_methods {
    ($context:ident<$owner_type:ident: $bound:ident>, $handles:ident, $call:ident) => {
        impl<$owner_type: $bound> $context<'_, $owner_type> {
            /// Delivers `event` in the first tick that is at least `delay` after [`now`](Context::now), and never
            /// in this one. A timer goes with its owner: it follows a player, and ends with the session or scene.
            pub fn after<E: Send + 'static>(&mut self, delay: Duration, event: E) -> Ticket
            where
                $owner_type: $handles<E>,
            {
                let wait = Wait::once(move |_| Some($call::<$owner_type, E>(event)));
                self.cx.wait(self.owner(), Some(delay), wait)
            }

            /// Delivers a copy of `event` every `period`, without drift, until it is
            /// [cancelled](Context::cancel). It fires at most once a tick, and skips what a stall made it miss.
            pub fn every<E: Clone + Send + 'static>(&mut self, period: Duration, event: E) -> Ticket
            where
                $owner_type: $handles<E>,
            {
                let wait = Wait::repeating(period, move || $call::<$owner_type, E>(event.clone()));
                self.cx.wait(self.owner(), Some(period), wait)
            }

            /// Runs `work`, which may block, on a job thread, and delivers the event that `into_event` makes of its
            /// result. A panic or a full queue gives an error that holds a [`JobError`]. Otherwise it is like
            /// [`spawn`](Context::spawn).
            pub fn job<T: Send + 'static, E: Send + 'static>(
                &mut self,
                work: impl FnOnce() -> Result<T> + Send + 'static,
                into_event: impl FnOnce(Result<T>) -> E + Send + 'static,
            ) -> Ticket
            where
                $owner_type: $handles<E>,
            {
                let wait = Wait::once(move |answer: Answer| {
                    let result = answer.map(|value| *value.downcast().expect("a job answers with its own type"));
                    Some($call::<$owner_type, E>(into_event(result)))
                });
                let ticket = self.cx.wait(self.owner(), None, wait);
                self.cx.start_job(Some(ticket), work);
                ticket
            }

            /// Delivers the event that `into_event` makes if the request behind `receipt` fails. The ticket is
            /// settled either way, so input can be held on it.
            pub fn on_failure<E: Send + 'static>(
                &mut self,
                receipt: Receipt,
                into_event: impl FnOnce(Failure) -> E + Send + 'static,
            ) -> Ticket
            where
                $owner_type: $handles<E>,
            {
                let wait = Wait::once(move |answer: Answer| {
                    let failure = answer.err()?.downcast().expect("a request fails with a `Failure`");
                    Some($call::<$owner_type, E>(into_event(failure)))
                });
                let ticket = self.cx.wait(self.owner(), None, wait);
                self.cx.ask_for_answer(receipt, ticket);
                ticket
            }
        }
    };
}

event_methods!(PlayerContext<P: Player>, PlayerEvent, for_player);
event_methods!(SceneContext<S: Scene>, SceneEvent, for_scene);

impl<P> PlayerContext<'_, P> {
    fn owner(&self) -> Owner {
        Some(self.id)
    }
}

impl<S: Scene> SceneContext<'_, S> {
    fn owner(&self) -> Owner {
        None
    }
}

impl<P> Context<P> {
    /// Runs `work`, which may block, on a job thread. An error is logged.
    ///
    /// A leave hook can save with it. The work is done even if the player has gone, whose name and character stay
    /// claimed until then. A stopping shard waits for it, and reports a failure.
    pub fn spawn(&mut self, work: impl FnOnce() -> Result + Send + 'static) {
        self.start_job(None, work);
    }

    fn start_job<T: Send + 'static>(
        &mut self,
        ticket: Option<Ticket>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) {
        let (asker, sponsor) = (ticket.map(|ticket| self.asker(ticket)), self.about);
        self.output.commands.push(Command::Job(Job { work: Box::new(move || Ok(Box::new(work()?))), asker, sponsor }));
    }

    /// Stops a timer, or forgets a job's or a request's answer; the job itself still runs. Tells whether the
    /// ticket was still open. Its owner must be on this map.
    pub fn cancel(&mut self, ticket: Ticket) -> bool {
        self.waits.cancel(ticket)
    }
}
