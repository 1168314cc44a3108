//! The game's side of a login: a chain of steps that ends in a map or a refusal.
//!
//! Each step runs on a login thread and may block. Between steps a client holds no thread, however slow it is.

use crate::protocol::{self, Decode, DecodeError, Encode, frame};
use crate::{CharacterId, Destination, Farewell, Name, NameError, Player, Reason, Result};
use mapbound_scene::host::contain;
use std::any::Any;
use std::cell::Cell;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

/// What a step of the login knows of its client, and can do.
pub struct LoginContext<'a> {
    address: IpAddr,
    message: &'a [u8],
    effects: Effects,
    unsent: Option<protocol::EncodeError>,
    /// Tells the client's bad message from anything else that the game fails to decode.
    unreadable: Cell<Option<DecodeError>>,
}

/// What a step did besides deciding.
#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) frames: Vec<u8>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) deadline: Option<Duration>,
}

/// A name or a character, which only one session may hold, and which letters can be addressed to.
pub(crate) type Claim = crate::Recipient;

impl<'a> LoginContext<'a> {
    /// Decodes the message that started this step. Passing the error on with `?` closes the connection with
    /// [`Reason::BadMessage`].
    pub fn message<T: Decode<'a>>(&self) -> Result<T, DecodeError> {
        protocol::decode(self.message).inspect_err(|error| self.unreadable.set(Some(error.clone())))
    }

    /// The client's address.
    pub fn address(&self) -> IpAddr {
        self.address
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

    /// Takes `character` as [`claim_name`](Self::claim_name) takes a name. Load it in a later step
    /// ([`Step::then`]), which runs only after its last session's leave hooks and jobs have ended.
    pub fn claim_character(&mut self, character: CharacterId) {
        self.effects.claims.push(Claim::Character(character));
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
    Refuse(String),
    Continue { step: StepFn<P>, reads: bool },
}

impl<P: Player> Step<P> {
    /// Starts a session on `map`. Messages that the client sent behind its login are handled there, in order.
    pub fn enter(map: impl Into<Destination>, player: P) -> Self {
        Self(Decision::Enter(map.into(), player))
    }

    /// Closes the connection, with [`Reason::Refused`], as a [`NameError`] passed on with `?` does. The client
    /// learns the reason only if the game has a [farewell](Player::farewell).
    pub fn refuse(reason: impl ToString) -> Self {
        Self(Decision::Refuse(reason.to_string()))
    }

    /// Runs `step` when the client's next message arrives.
    pub fn next(step: impl FnOnce(&mut LoginContext) -> Result<Self> + Send + 'static) -> Self {
        Self(Decision::Continue { step: Box::new(step), reads: true })
    }

    /// Runs `step` as soon as this step's claims are held. It has no message to read.
    pub fn then(step: impl FnOnce(&mut LoginContext) -> Result<Self> + Send + 'static) -> Self {
        Self(Decision::Continue { step: Box::new(step), reads: false })
    }
}

/// A step with its player type erased, ready for a login thread.
pub(crate) type Exchange = Box<dyn FnOnce(IpAddr, &[u8]) -> (Effects, Verdict) + Send>;

/// Makes the first step of each login, without running game code.
pub(crate) type FirstExchange = Box<dyn Fn() -> Exchange + Send>;

pub(crate) enum Verdict {
    Enter(Destination, Box<dyn Any + Send>),
    Continue {
        exchange: Exchange,
        reads: bool,
    },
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
        erase(move |cx: &mut LoginContext| login(cx))
    })
}

fn erase<P: Player>(step: impl FnOnce(&mut LoginContext) -> Result<Step<P>> + Send + 'static) -> Exchange {
    Box::new(move |address, message| {
        let mut cx =
            LoginContext { address, message, effects: Effects::default(), unsent: None, unreadable: Cell::new(None) };
        let close = |reason| Verdict::Close { farewell: Farewell::frames::<P>(&reason), reason };
        let failed = |cause| Verdict::Failed { cause, panicked: false };
        let verdict = contain(|| match (step(&mut cx), cx.unsent.take()) {
            (_, Some(error)) => failed(format!("a message was not sent: {error}")),
            (Ok(Step(Decision::Enter(map, player))), _) => Verdict::Enter(map, Box::new(player)),
            (Ok(Step(Decision::Refuse(text))), _) => close(Reason::Refused(text)),
            (Ok(Step(Decision::Continue { step, reads })), _) => Verdict::Continue { exchange: erase(step), reads },
            (Err(error), _) => match cx.unreadable.take().filter(|it| error.downcast_ref() == Some(it)) {
                Some(unreadable) => close(Reason::BadMessage(unreadable)),
                None if error.is::<NameError>() => close(Reason::Refused(error.root_cause().to_string())),
                None => failed(format!("{error:#}")),
            },
        });
        (cx.effects, verdict.unwrap_or_else(|cause| Verdict::Failed { cause, panicked: true }))
    })
}
