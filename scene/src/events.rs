//! Typed events: what timers, jobs and other maps send to a player's or a scene's own hook.

use crate::host::{Answer, Call, Command, Job, Owner, Target, Wait};
use crate::{
    CharacterId, Context, Failure, Key, Name, Player, PlayerContext, Players, Receipt, Recipient, Result, Scene,
    SceneContext, Ticket, Tuple, TupleError,
};
use mapbound_protocol::linda::Verb;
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

fn give_player<P: PlayerEvent<E>, E>(target: Target<P>, event: E) -> Result {
    let Target::Player(player, cx) = target else { unreachable!("a player's event is addressed to a player") };
    player.on_event(cx, event)
}

fn give_scene<S: SceneEvent<E>, E>(target: Target<S::Player>, event: E) -> Result {
    let Target::Scene(scene, cx, players) = target else { unreachable!("a scene's event is addressed to a scene") };
    let scene: &mut S = scene.downcast_mut().expect("the scene's type was checked on delivery");
    scene.on_event(&mut SceneContext { cx }, players, event)
}

pub(crate) fn for_player<P: PlayerEvent<E>, E: Send + 'static>(event: E) -> Call<P> {
    Box::new(move |target| give_player(target, event))
}

pub(crate) fn for_scene<S: SceneEvent<E>, E: Send + 'static>(event: E) -> Call<S::Player> {
    Box::new(move |target| give_scene::<S, E>(target, event))
}

/// One of the ways to ask for a tuple.
macro_rules! tuple_method {
    ($(#[$doc:meta])* $name:ident, $verb:ident, $owner_type:ident, $handles:ident, $give:ident) => {
        $(#[$doc])*
        pub fn $name<E>(
            &mut self,
            key: impl Into<Key>,
            timeout: Duration,
            into_event: impl FnOnce(Result<Tuple, TupleError>) -> E + Send + 'static,
        ) -> Ticket
        where
            $owner_type: $handles<E>,
        {
            let call = move |answer, target: Target<_>| $give::<$owner_type, E>(target, into_event(answer));
            self.cx.ask(self.owner(), key.into(), Verb::$verb, timeout, Box::new(call))
        }
    };
}

/// Gives both contexts the same ways to ask for an event, each for its own hook's owner.
macro_rules! event_methods {
    ($context:ident<$owner_type:ident: $bound:ident>, $handles:ident, $call:ident, $give:ident) => {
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

            /// Saves now, and delivers `event` once that is on disk. It covers this hook's own player or scene, all
            /// saved state that the hook changes before or after this call, and whatever has changed together with
            /// those. While the store is failing, the event waits.
            ///
            /// # Panics
            ///
            /// If the game has no store.
            #[track_caller]
            pub fn commit<E: Send + 'static>(&mut self, event: E) -> Ticket
            where
                $owner_type: $handles<E>,
            {
                self.cx.ledger.expect_store();
                let ticket =
                    self.cx.wait(self.owner(), None, Wait::once(move |_| Some($call::<$owner_type, E>(event))));
                self.cx.ledger.hook.waiters.push(ticket);
                ticket
            }

            /// Asks the store which character has `name`, online or not, and delivers the event that `into_event`
            /// makes of the answer.
            ///
            /// # Panics
            ///
            /// If the game has no store.
            #[track_caller]
            pub fn find_character<E: Send + 'static>(
                &mut self,
                name: &Name,
                into_event: impl FnOnce(Option<CharacterId>) -> E + Send + 'static,
            ) -> Ticket
            where
                $owner_type: $handles<E>,
            {
                self.cx.ledger.expect_store();
                let wait = Wait::once(move |answer: Answer| {
                    let found = *answer.ok()?.downcast().expect("the store answers with a character or none");
                    Some($call::<$owner_type, E>(into_event(found)))
                });
                let ticket = self.cx.wait(self.owner(), None, wait);
                self.cx.output.commands.push(Command::FindCharacter(ticket, name.clone()));
                ticket
            }

            /// Asks whether a player is online, and delivers the event that `into_event` makes of the name of its shard.
            /// That name is empty outside a cluster.
            pub fn find_online<E: Send + 'static>(
                &mut self,
                who: impl Into<Recipient>,
                into_event: impl FnOnce(Option<String>) -> E + Send + 'static,
            ) -> Ticket
            where
                $owner_type: $handles<E>,
            {
                let wait = Wait::once(move |answer: Answer| {
                    let found = *answer.ok()?.downcast().expect("the answer is a shard's name or none");
                    Some($call::<$owner_type, E>(into_event(found)))
                });
                let ticket = self.cx.wait(self.owner(), None, wait);
                self.cx.output.commands.push(Command::FindOnline(ticket, Box::new(who.into())));
                ticket
            }

            tuple_method! {
                /// Linda's `in`: takes the oldest tuple under `key`, and delivers the event that `into_event` makes of
                /// it. It waits up to `timeout`, which may be zero or [`FOREVER`](crate::FOREVER).
                ///
                /// If its owner has gone, or the ticket is cancelled, before the event is delivered, the tuple goes
                /// back to the head of its queue.
                take, Take, $owner_type, $handles, $give
            }

            tuple_method! {
                /// Linda's `rd`: like [`take`](Self::take), but leaves the tuple where it is.
                read, Read, $owner_type, $handles, $give
            }

            tuple_method! {
                /// Linda's `wait_rd`: like [`read`](Self::read), but ignores what is stored and waits for the next
                /// tuple that is written.
                read_next, ReadNext, $owner_type, $handles, $give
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

event_methods!(PlayerContext<P: Player>, PlayerEvent, for_player, give_player);
event_methods!(SceneContext<S: Scene>, SceneEvent, for_scene, give_scene);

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
    /// A leave hook can write to a database of the game's own with it. The work is done even if the player has gone, whose name and character stay
    /// claimed until then. A stopping shard waits for it, and reports a failure.
    pub fn spawn(&mut self, work: impl FnOnce() -> Result + Send + 'static) {
        self.start_job(None, work);
    }

    fn start_job<T: Send + 'static>(
        &mut self,
        ticket: Option<Ticket>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) {
        let (asker, sponsor) = (ticket, self.cause.about());
        self.output.commands.push(Command::Job(Box::new(Job {
            work: Box::new(move || Ok(Box::new(work()?))),
            asker,
            sponsor,
        })));
    }
}
