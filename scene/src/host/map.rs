//! The tick of one map: which hooks run, and in what order.
//!
//! A map is owned by whichever thread is ticking it, and by the reactor between ticks.

use super::guard::{contain, discard};
use super::{Arrival, Ended, Hook, Input, LogGate, Output, Probe};
use crate::{Context, Farewell, Flow, Leave, Leaver, MapId, Player, PlayerId, Players, Reason, Result, Scene};
use mapbound_protocol::{decode, frame};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// A scene that fails by itself this often within `FAILURE_WINDOW` stays closed.
const FAILURES_MAX: usize = 3;
const FAILURE_WINDOW: Duration = Duration::from_secs(60);

/// A map, whatever its scene type.
pub trait Map: Send {
    /// Makes the scene now, so that an error can stop the shard from starting. Otherwise the first tick does.
    fn prepare(&mut self) -> Result;

    /// Runs one tick and empties `input`. It never panics because of the game.
    fn tick(&mut self, input: &mut Input);

    /// What the last tick produced.
    fn output(&mut self) -> &mut Output;
}

/// What a new map is given.
pub struct Opening {
    /// Its number.
    pub id: MapId,
    /// The seed of its random numbers.
    pub seed: u64,
    /// Where it shows the hook that it is in.
    pub probe: Probe,
}

/// Makes maps of one scene type, without running game code.
pub type Factory = Box<dyn Fn(Opening) -> Box<dyn Map> + Send>;

type Constructor<S> = Arc<dyn Fn(MapId) -> Result<S> + Send + Sync>;

/// The factory of maps whose scenes `create` makes, at first and after each panic.
pub fn factory<S: Scene>(create: impl Fn(MapId) -> Result<S> + Send + Sync + 'static) -> Factory {
    let create: Constructor<S> = Arc::new(create);
    Box::new(move |Opening { id, seed, probe }| {
        Box::new(Stage {
            scene: None,
            players: Players::new(),
            cx: Context::new(id, seed, probe),
            failures: VecDeque::new(),
            panics_logged: LogGate::default(),
            prepared: None,
            create: create.clone(),
            closing: None,
        })
    })
}

/// A scene with its players.
pub(super) struct Stage<S: Scene> {
    /// `None` before the first tick, from a panic to the restart, and once closed.
    pub(super) scene: Option<S>,
    pub(super) players: Players<S::Player>,
    pub(super) cx: Context<S::Player>,
    /// When the scene failed with no player to blame.
    pub(super) failures: VecDeque<Duration>,
    pub(super) panics_logged: LogGate,
    prepared: Option<S>,
    create: Constructor<S>,
    closing: Option<Reason>,
}

impl<S: Scene> Map for Stage<S> {
    fn prepare(&mut self) -> Result {
        self.prepared = Some((self.create)(self.cx.map())?);
        Ok(())
    }

    fn tick(&mut self, input: &mut Input) {
        self.cx.beat = input.beat;
        self.cx.output.clear();
        self.settle();
        for arrival in input.arrivals.drain(..) {
            self.enter(arrival);
        }
        for (from, range) in &input.senders {
            self.handle_frames(*from, &input.frames[range.clone()]);
        }
        self.cx.endings.extend(input.endings.drain(..));
        self.settle();
        self.closing = self.closing.take().or(input.close.take());
        if self.closing.is_none() {
            self.heartbeats();
        }
        if let Some(reason) = self.closing.clone() {
            self.close(&reason);
        }
        self.cx.outbox.seal(&mut self.cx.output.mail);
        self.cx.probe.set(Hook::Waiting);
        input.clear();
    }

    fn output(&mut self) -> &mut Output {
        &mut self.cx.output
    }
}

impl<S: Scene> Stage<S> {
    fn enter(&mut self, Arrival { id, state }: Arrival) {
        self.players.insert(id, state.downcast().expect("a shard has one player type"));
        self.cx.outbox.join(&self.cx.output.mail, id);
        self.player_hook(Hook::PlayerEnter, id, |player, cx| player.on_enter(cx));
        self.enter_scene(id);
        self.settle();
    }

    fn enter_scene(&mut self, id: PlayerId) {
        if self.scene.is_some() && self.players.get(id).is_some() {
            self.players.seats[&id].in_scene = true;
            _ = self.scene_hook(Hook::SceneEnter, Some(id), |scene, cx, players| scene.on_enter(cx, players, id));
        }
    }

    fn handle_frames(&mut self, from: PlayerId, mut frames: &[u8]) {
        while let Ok(Some((body, rest))) = frame::split(frames, usize::MAX) {
            frames = rest;
            if self.closing.is_some() || self.players.get(from).is_none() {
                return;
            }
            if !body.is_empty() {
                self.handle_message(from, body);
                self.settle();
            }
        }
    }

    /// Each hook decodes inside its own guard, since a game may write `Decode` by hand.
    fn handle_message(&mut self, from: PlayerId, body: &[u8]) {
        let mut unreadable = None;
        let mut read = || decode(body).map_err(|error| unreadable = Some(error)).ok();
        let passed = !self.cx.scene_listens || {
            let flow = self.scene_hook(Hook::SceneMessage, Some(from), |scene, cx, players| {
                read().map_or(Ok(Flow::Done), |message| scene.on_message(cx, players, from, message))
            });
            matches!(flow, Ok(Some(Flow::Pass)))
        };
        if passed {
            self.player_hook(Hook::PlayerMessage, from, |player, cx| {
                read().map_or(Ok(()), |message| player.on_message(cx, message))
            });
        }
        if let Some(error) = unreadable {
            self.cx.endings.push_back((from, Reason::BadMessage(error)));
        }
    }

    fn heartbeats(&mut self) {
        if self.cx.players_tick {
            for id in self.everyone() {
                self.player_hook(Hook::PlayerTick, id, |player, cx| player.on_tick(cx));
                self.settle();
            }
        }
        _ = self.scene_hook(Hook::SceneTick, None, |scene, cx, players| scene.on_tick(cx, players));
        self.settle();
    }

    /// A copy of the ids, for a loop whose hooks may move the seats.
    fn everyone(&self) -> Vec<PlayerId> {
        self.players.seats.keys().copied().collect()
    }

    /// Carries out what hooks have left to be done after them, until nothing is left.
    #[inline]
    fn settle(&mut self) {
        while !self.cx.endings.is_empty() || (self.scene.is_none() && self.closing.is_none()) {
            match self.cx.endings.pop_front() {
                Some((id, reason)) => self.end(id, reason),
                None => self.start_scene(),
            }
        }
    }

    fn end(&mut self, id: PlayerId, reason: Reason) {
        if self.players.seats.contains_key(&id) {
            discard(self.leave(id, &Leave::Ended(reason.clone())));
            let farewell = Farewell::frames::<S::Player>(&reason);
            self.cx.output.ended.push(Ended { id, reason, farewell });
        }
    }

    /// Runs the leave hooks and frees the seat. Gives the player's state, unless it is tainted.
    fn leave(&mut self, id: PlayerId, why: &Leave) -> Option<Box<S::Player>> {
        let mut state = self.players.take(id).map(|(_, state)| state);
        if self.players.seats[&id].in_scene {
            let leaver = Leaver { id, state: state.as_deref_mut(), why };
            let left = self.scene_hook(Hook::SceneLeave, Some(id), |scene, cx, all| scene.on_leave(cx, all, leaver));
            discard(state.take_if(|_| left.is_err()));
        }
        discard(state.take_if(|state| {
            self.player_hook_on(state, Hook::PlayerLeave, id, |player, cx| player.on_leave(cx, why)).is_err()
        }));
        self.players.remove(id);
        self.cx.outbox.leave(&mut self.cx.output.mail, id);
        state
    }

    /// Makes a scene and shows it the players who are here already, or gives the map up.
    #[cold]
    fn start_scene(&mut self) {
        let (map, now) = (self.cx.map(), self.cx.now());
        self.failures.retain(|&at| now - at < FAILURE_WINDOW);
        if self.failures.len() >= FAILURES_MAX {
            tracing::error!(
                map = map.0,
                "the scene failed {FAILURES_MAX} times in {FAILURE_WINDOW:?}; closing the map"
            );
            self.closing = Some(Reason::MapClosed);
            return;
        }
        self.cx.probe.set(Hook::Create);
        self.players.begin_hook();
        self.players.seats.values_mut().for_each(|seat| seat.in_scene = false);
        let prepared = self.prepared.take();
        match contain(|| prepared.map_or_else(|| (self.create)(map), Ok)) {
            Ok(Ok(scene)) => self.scene = Some(scene),
            Ok(Err(error)) => {
                self.cx.log_error(&error);
                self.failures.push_back(now);
            }
            Err(panic) => _ = self.taint(&panic, None, true),
        }
        _ = self.scene_hook(Hook::SceneOpen, None, |scene, cx, _| scene.on_open(cx));
        let stayed = self.everyone();
        stayed.iter().for_each(|&id| self.enter_scene(id));
        for id in stayed {
            if self.scene.is_some() {
                self.player_hook(Hook::PlayerRestart, id, |player, cx| player.on_map_restart(cx));
            }
        }
    }

    fn close(&mut self, reason: &Reason) {
        self.cx.endings.extend(self.everyone().into_iter().map(|id| (id, reason.clone())));
        self.settle();
        _ = self.scene_hook(Hook::SceneClose, None, |scene, cx, _| scene.on_close(cx));
        discard(self.scene.take());
        self.cx.output.closed = true;
    }
}
