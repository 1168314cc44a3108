//! The game's side of a login: a chain of steps that ends in a map or a refusal.
//!
//! Each step runs on a login thread and may block. Between steps a client holds no thread, however slow it is.

mod accounts;
mod crossing;
#[cfg(feature = "store")]
mod passwords;
#[cfg(feature = "tokens")]
mod tokens;

pub use accounts::{Account, CreateError};
pub(crate) use crossing::{Baggage, Crossing, Departure, Emigrant};
#[cfg(feature = "tokens")]
pub use tokens::Claims;

use crate::protocol::{self, Decode, DecodeError, Encode, frame};
use crate::store::shared::LeaseId;
use crate::store::{Query, Reply};
use crate::{CharacterId, Config, Destination, Farewell, Name, NameError, Player, Reason, Result};
use mapbound_scene::host::{Place, Record, Sealed, contain};
use std::cell::Cell;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

/// What a step of the login knows of its client, and can do.
pub struct LoginContext<'a> {
    call: &'a Call,
    reply: Option<Reply>,
    /// The character that this step or an earlier one has loaded.
    loaded: Option<Record>,
    effects: Effects,
    unsent: Option<protocol::EncodeError>,
    /// Tells the client's bad message from anything else that the game fails to decode.
    unreadable: Cell<Option<DecodeError>>,
}

/// What the hub gives a step.
pub(crate) struct Call {
    pub(crate) address: IpAddr,
    pub(crate) message: Vec<u8>,
    #[cfg_attr(not(feature = "store"), expect(dead_code, reason = "only the limits on passwords need the time"))]
    pub(crate) now: Duration,
    pub(crate) services: Arc<Services>,
}

/// What all logins share.
pub(crate) struct Services {
    store: crate::config::Store,
    /// Its name and its lease, in a cluster.
    shard: Option<(String, LeaseId)>,
    #[cfg(feature = "store")]
    passwords: passwords::Passwords,
    #[cfg(feature = "tokens")]
    tokens: Option<tokens::Tokens>,
}

impl Services {
    pub(crate) fn new(config: &Config, lease: LeaseId) -> Result<Self> {
        Ok(Self {
            shard: config.settings.cluster.shard.clone().map(|name| (name, lease)),
            store: config.settings.store.clone(),
            #[cfg(feature = "store")]
            passwords: passwords::Passwords::new(&config.settings.passwords)?,
            #[cfg(feature = "tokens")]
            tokens: tokens::Tokens::new(config)?,
        })
    }
}

/// What a step did besides deciding.
#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) frames: Vec<u8>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) deadline: Option<Duration>,
    pub(crate) aim: Option<Place>,
    /// It has found that its client comes from another shard.
    pub(crate) baggage: Option<Box<Baggage>>,
}

/// A name, a character or an account, which only one session may hold, and which letters can be addressed to.
pub(crate) type Claim = crate::Recipient;

impl<'a> LoginContext<'a> {
    /// Decodes the message that started this step. Passing the error on with `?` closes the connection with
    /// [`Reason::BadMessage`].
    pub fn message<T: Decode<'a>>(&self) -> Result<T, DecodeError> {
        protocol::decode(&self.call.message).inspect_err(|error| self.unreadable.set(Some(error.clone())))
    }

    /// The client's address.
    pub fn address(&self) -> IpAddr {
        self.call.address
    }

    /// A number that rises with each start of any shard of the cluster, for making ids that differ from those of the
    /// others. It is 0 outside a cluster.
    pub fn shard_number(&self) -> u64 {
        self.call.services.shard.as_ref().map_or(0, |(_, lease)| lease.cast_unsigned())
    }

    /// Sends `message` as soon as this step returns. One that cannot be encoded fails the login.
    pub fn send(&mut self, message: impl Encode) {
        if let Err(error) = frame::write(&mut self.effects.frames, message) {
            self.unsent.get_or_insert(error);
        }
    }

    /// Takes `name` for this client, from when this step returns until its session ends. If another client has
    /// it, the login ends with [`Reason::AlreadyOnline`].
    pub fn claim_name(&mut self, name: &Name) {
        self.effects.claims.push(Claim::Name(name.clone()));
    }

    /// Takes a character that the game keeps in a database of its own. A session or a login that has it is ended
    /// with [`Reason::TakenOver`]. Load it in a later step ([`Step::then`]), which runs only after that session's
    /// leave hooks and jobs have ended.
    pub fn claim_character(&mut self, character: CharacterId) {
        self.effects.claims.push(Claim::Character(character));
    }

    /// Says which map the login will [enter](Step::enter), ahead of a step that may take over from another session.
    /// If that map is unknown, closing or full, this login is then refused and the other session goes on.
    pub fn aim_at(&mut self, map: impl Into<Destination>) {
        self.effects.aim = Some(map.into().into_place());
    }

    /// Gives the rest of the login `time` from now, in place of `login.timeout`: for a person to pick a character.
    pub fn extend_deadline(&mut self, time: Duration) {
        self.effects.deadline = Some(time);
    }
}

/// How a login goes on after a step.
///
/// ```
/// use mapbound::prelude::*;
/// # struct Hero(String);
/// # impl Player for Hero { type Message<'a> = Rest<'a>; }
///
/// fn hello(login: &mut LoginContext) -> Result<Step<Hero>> {
///     if login.message::<i32>()? != 7 {
///         return Ok(Step::refuse("update your client"));
///     }
///     let mut heroes = vec!["Ash".to_owned(), "Birch".to_owned()]; // A blocking query is fine here.
///     login.send(&heroes);
///     Ok(Step::next(move |login| match usize::from(login.message::<u8>()?) {
///         choice if choice < heroes.len() => Ok(Step::enter(0, Hero(heroes.swap_remove(choice)))),
///         _ => Ok(Step::refuse("no such hero")),
///     }))
/// }
/// # Game::new(hello);
/// ```
#[must_use]
pub struct Step<P>(Decision<P>);

type StepFn<P> = Box<dyn FnOnce(&mut LoginContext) -> Result<Step<P>> + Send>;

enum Decision<P> {
    Enter(Destination, P),
    Close(Reason),
    Continue { step: StepFn<P>, wait: Wait, claims: Vec<Claim> },
}

/// What the next step waits for, once the claims are held.
pub(crate) enum Wait {
    Nothing,
    Message,
    /// One of the threads that hash passwords, which it then runs on.
    #[cfg_attr(not(feature = "store"), expect(dead_code, reason = "only passwords are hashed"))]
    Hasher,
    Store(Box<Query>),
    /// That no guest on this shard has the name.
    NoGuest(Name),
}

impl<P: Player> Step<P> {
    /// Starts a session on `map`. Messages that the client sent behind its login are handled there, in order.
    pub fn enter(map: impl Into<Destination>, player: P) -> Self {
        Self(Decision::Enter(map.into(), player))
    }

    /// Closes the connection, with [`Reason::Refused`], as a [`NameError`] passed on with `?` does. The client
    /// learns the reason only if the game has a [farewell](Player::farewell).
    pub fn refuse(reason: impl ToString) -> Self {
        Self(Decision::Close(Reason::Refused(reason.to_string())))
    }

    /// Runs `step` when the client's next message arrives.
    pub fn next(step: impl FnOnce(&mut LoginContext) -> Result<Self> + Send + 'static) -> Self {
        Self::after(Wait::Message, step)
    }

    /// Runs `step` as soon as this step's claims are held. It has no message to read.
    pub fn then(step: impl FnOnce(&mut LoginContext) -> Result<Self> + Send + 'static) -> Self {
        Self::after(Wait::Nothing, step)
    }

    fn after(wait: Wait, step: impl FnOnce(&mut LoginContext) -> Result<Self> + Send + 'static) -> Self {
        Self(Decision::Continue { step: Box::new(step), wait, claims: Vec::new() })
    }

    fn claiming(mut self, wanted: Vec<Claim>) -> Self {
        if let Decision::Continue { claims, .. } = &mut self.0 {
            *claims = wanted;
        }
        self
    }
}

/// A step with its player type erased, ready for a login thread.
pub(crate) type Exchange = Box<dyn FnOnce(Call, Option<Reply>) -> (Effects, Verdict) + Send>;

/// Makes the first step of each login, without running game code.
pub(crate) type FirstExchange = Box<dyn Fn() -> Exchange + Send>;

/// A login that has succeeded.
pub(crate) struct Entry {
    pub(crate) to: Place,
    pub(crate) state: Sealed,
    pub(crate) record: Option<Box<Record>>,
}

pub(crate) enum Verdict {
    Enter(Entry),
    Continue(Exchange, Wait),
    /// Its player is packed for another shard.
    Leave(Box<Departure>),
    Close {
        reason: Reason,
        farewell: Vec<u8>,
    },
    /// The game's own fault, with the cause for the log.
    Failed {
        cause: String,
        panicked: bool,
    },
}

pub(crate) fn first_exchange<P: Player>(
    login: impl Fn(&mut LoginContext) -> Result<Step<P>> + Send + Sync + 'static,
) -> FirstExchange {
    let login = Arc::new(login);
    Box::new(move || {
        let login = login.clone();
        erase(move |cx: &mut LoginContext| login(cx), None)
    })
}

fn erase<P: Player>(
    step: impl FnOnce(&mut LoginContext) -> Result<Step<P>> + Send + 'static,
    loaded: Option<Record>,
) -> Exchange {
    Box::new(move |call, reply| {
        let (effects, unsent, unreadable) = Default::default();
        let mut cx = LoginContext { call: &call, reply, loaded, effects, unsent, unreadable };
        let verdict = contain(|| {
            let decision = step(&mut cx).map(|step| step.0);
            cx.judge(decision)
        });
        (cx.effects, verdict.unwrap_or_else(|cause| Verdict::Failed { cause, panicked: true }))
    })
}

impl LoginContext<'_> {
    fn judge<P: Player>(&mut self, decision: Result<Decision<P>>) -> Verdict {
        let close = |reason| Verdict::Close { farewell: Farewell::frames::<P>(&reason), reason };
        let failed = |cause| Verdict::Failed { cause, panicked: false };
        match (decision, self.unsent.take(), self.loaded.take()) {
            (_, Some(error), _) => failed(format!("a message was not sent: {error}")),
            (Ok(Decision::Enter(to, mut player)), _, record) => match record {
                Some(record) if player.saved().is_none_or(|saved| saved.kind() != record.kind) => {
                    failed(format!("{} would never be saved: `Player::saved` must give what was loaded", record.id))
                }
                record => {
                    Verdict::Enter(Entry { to: to.into_place(), state: Box::new(player), record: record.map(Box::new) })
                }
            },
            (Ok(Decision::Close(reason)), ..) => close(reason),
            (Ok(Decision::Continue { step, wait, mut claims }), _, loaded) => {
                self.effects.claims.append(&mut claims);
                Verdict::Continue(erase(step, loaded), wait)
            }
            (Err(error), ..) => match self.unreadable.take().filter(|it| error.downcast_ref() == Some(it)) {
                Some(unreadable) => close(Reason::BadMessage(unreadable)),
                None if error.is::<NameError>() => close(Reason::Refused(error.root_cause().to_string())),
                None => failed(format!("{error:#}")),
            },
        }
    }
}
