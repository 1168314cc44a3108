//! The model that the shard is checked against. Every hook reports here, and a broken promise is written down,
//! since a panic in a hook would only be contained.

use super::messages::{HAVEN, OPEN_AT_START, TOPICS};
use mapbound::prelude::*;
use mapbound::{Recipient, Rng};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

macro_rules! promise {
    ($ledger:expr, $holds:expr, $($broken:tt)*) => {
        if !$holds {
            let broken = format!($($broken)*);
            $ledger.broken.push(broken);
        }
    };
}
pub(super) use promise;

#[derive(Clone)]
pub struct Shared(Arc<Mutex<Ledger>>);

impl Shared {
    pub fn new(ledger: Ledger) -> Self {
        Self(Arc::new(Mutex::new(ledger)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Whereabouts {
    #[default]
    LoggingIn,
    On(MapId),
    Bound(MapId),
    Ended(&'static str),
    Tainted,
}

/// One client's session, as its hooks have seen it.
#[derive(Default)]
pub struct Session {
    pub id: Option<PlayerId>,
    pub character: u64,
    pub at: Whereabouts,
    pub last_map: Option<MapId>,
    pub now: Duration,
    pub handled: u32,
    /// The errand that holds its input.
    pub held: Option<usize>,
    pub trip: Option<usize>,
    pub topics: [bool; TOPICS.len()],
    /// What its client is owed, in order.
    pub direct: Vec<u32>,
    pub topical: Vec<u32>,
    pub kicked: bool,
    /// A hook that was about it has panicked.
    pub blamed: bool,
    pub owed_restart: bool,
}

impl Session {
    pub fn is_live(&self) -> bool {
        matches!(self.at, Whereabouts::On(_) | Whereabouts::Bound(_))
    }
}

/// A session, or one life of a scene, by its place in the ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Player(usize),
    Scene(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Whisper(usize),
    Tell(usize),
    TellMap(MapId),
    Timer(Duration),
    Job,
    Save,
}

/// Something that a hook asked for, which must come about once or fail once.
#[derive(Debug)]
pub struct Errand {
    pub kind: Kind,
    pub owner: Owner,
    /// It is for a player who was online when it was made.
    pub reachable: bool,
    /// Its hook panicked, or it was cancelled.
    pub withdrawn: bool,
    pub done: bool,
    pub failed: bool,
    /// A job's work has run.
    pub ran: bool,
}

#[derive(Debug, Default)]
pub struct Trip {
    pub party: Vec<usize>,
    pub admitted_to: Option<MapId>,
    pub left: Vec<usize>,
    pub refused: bool,
}

/// One line of the transcript.
pub type Line = (Duration, MapId, Owner, &'static str);

#[derive(Default)]
pub struct Ledger {
    pub rng: Rng,
    /// One hook in this many panics. Zero is none.
    pub panic_odds: u32,
    /// The faults have been healed, and the scenes ask for nothing more.
    pub calm: bool,
    pub stopping: bool,
    /// The running hook will panic.
    pub doomed: bool,
    pub sessions: Vec<Session>,
    pub clients: BTreeMap<PlayerId, usize>,
    /// Whether each life of a scene goes on.
    pub scenes: Vec<bool>,
    pub errands: Vec<Errand>,
    pub trips: Vec<Trip>,
    /// Maps that were told to close, or whose scene has failed.
    pub harmed: BTreeSet<MapId>,
    pub transcript: Vec<Line>,
    /// The kinds of thing that have happened.
    pub seen: BTreeSet<(&'static str, &'static str)>,
    pub broken: Vec<String>,
    latest: BTreeMap<(Owner, Kind), usize>,
    serial: u32,
}

impl Ledger {
    pub fn new(rng: Rng) -> Self {
        Self { rng, ..Self::default() }
    }

    /// Decides whether a piece of game code fails.
    pub fn roll(&mut self, map: Option<MapId>, hook: &'static str) -> bool {
        let odds = self.panic_odds * if hook.ends_with("tick") { 6 } else { 1 };
        let fails = !self.calm && odds > 0 && map != Some(MapId(HAVEN)) && self.rng.u32(..odds) == 0;
        self.seen.extend(fails.then_some(("panic", hook)));
        fails
    }

    pub fn begin_hook<P>(&mut self, cx: &Context<P>, owner: Owner, hook: &'static str) {
        self.doomed = self.roll(Some(cx.map()), hook);
        self.transcript.push((cx.now(), cx.map(), owner, hook));
        self.transcript.extend(self.doomed.then(|| (cx.now(), cx.map(), owner, "panics")));
    }

    pub fn is_live(&self, owner: Owner) -> bool {
        match owner {
            Owner::Player(who) => self.sessions[who].is_live(),
            Owner::Scene(life) => self.scenes[life],
        }
    }

    /// Whether another session has the character of `who`.
    pub fn has_live_twin(&self, who: usize) -> bool {
        let character = self.sessions[who].character;
        self.sessions.iter().enumerate().any(|(other, it)| other != who && it.character == character && it.is_live())
    }

    pub fn on_map(&self, map: MapId) -> Vec<usize> {
        (0..self.sessions.len()).filter(|&who| self.sessions[who].at == Whereabouts::On(map)).collect()
    }

    /// Any of the ways to address a client's session.
    pub fn address(&mut self, who: usize) -> Recipient {
        match self.sessions[who].id {
            Some(id) if self.rng.bool() => id.into(),
            _ => name(who).into(),
        }
    }

    /// Numbers a message that `audience` must get from their own map.
    pub fn direct(&mut self, audience: &[usize]) -> u32 {
        self.serial += 1;
        audience.iter().for_each(|&who| self.sessions[who].direct.push(self.serial));
        self.serial
    }

    pub fn topical(&mut self, topic: usize) -> u32 {
        self.serial += 1;
        let audience = self.sessions.iter_mut().filter(|it| it.topics[topic] && it.is_live() && !self.doomed);
        audience.for_each(|session| session.topical.push(self.serial));
        self.serial
    }

    pub fn errand(&mut self, owner: Owner, kind: Kind) -> usize {
        let reachable = matches!(kind, Kind::Whisper(to) | Kind::Tell(to) if self.sessions[to].is_live());
        let (withdrawn, done, failed, ran) = (self.doomed, false, false, false);
        self.errands.push(Errand { kind, owner, reachable, withdrawn, done, failed, ran });
        self.errands.len() - 1
    }

    pub fn settle(&mut self, number: usize, succeeded: bool) {
        let errand = &mut self.errands[number];
        promise!(self, !errand.done && !errand.failed, "errand {number} was settled twice: {errand:?}");
        // To a player on the same map it is sent at once, as a reply is.
        let irrevocable = matches!(errand.kind, Kind::Whisper(_)) && succeeded;
        promise!(self, !errand.withdrawn || irrevocable, "errand {number} was withdrawn, yet settled: {errand:?}");
        (errand.done, errand.failed) = (succeeded, !succeeded);
        if succeeded && matches!(errand.kind, Kind::Whisper(_) | Kind::Tell(_) | Kind::TellMap(_)) {
            let before = self.latest.insert((errand.owner, errand.kind), number);
            promise!(self, before < Some(number), "errand {number} came after {before:?}: {errand:?}");
        }
    }

    pub fn fail(&mut self, number: usize, failure: &Failure) {
        self.settle(number, false);
        let errand = &self.errands[number];
        let (label, deserved) = match (failure, errand.kind) {
            (Failure::Offline, Kind::Whisper(to) | Kind::Tell(to)) => {
                ("offline", !errand.reachable || !self.sessions[to].is_live())
            }
            (Failure::UnknownMap, Kind::TellMap(map)) => {
                ("unknown map", self.stopping || map.0 >= OPEN_AT_START || self.harmed.contains(&map))
            }
            (Failure::MailboxFull, _) => ("mailbox full", true),
            _ => ("other", false),
        };
        promise!(self, deserved, "errand {number} failed with {failure:?}: {errand:?}");
        self.seen.insert(("failure", label));
    }

    pub fn taint_scene(&mut self, life: usize, map: MapId) {
        self.scenes[life] = false;
        self.harmed.insert(map);
        self.on_map(map).into_iter().for_each(|who| self.sessions[who].owed_restart = true);
    }

    /// Has a doomed hook borrow some of `players`.
    pub fn taint_some<P>(&mut self, players: &mut Players<P>) {
        for id in players.iter().map(|(id, _)| id).collect::<Vec<_>>() {
            if self.rng.u8(..4) == 0 && players.get_mut(id).is_some() {
                self.sessions[self.clients[&id]].at = Whereabouts::Tainted;
            }
        }
    }
}

pub fn name(who: usize) -> Name {
    Name::new(&format!("p{who}")).unwrap()
}

/// Ends a hook. A doomed one panics here, or in `on_error`.
pub fn end_hook(mut ledger: MutexGuard<Ledger>) -> Result {
    let (doomed, in_on_error) = (ledger.doomed, ledger.rng.u8(..4) == 0);
    drop(ledger);
    if doomed && !in_on_error {
        crash();
    }
    anyhow::ensure!(!doomed, "doomed");
    Ok(())
}

/// Panics without printing.
pub fn crash() -> ! {
    std::panic::resume_unwind(Box::new("doomed"))
}
