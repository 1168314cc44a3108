//! One map's turn on a scene thread: what runs, and in what order.
//!
//! A map is owned by whichever thread is running it, and by the reactor between turns.

use super::guard::{contain, discard};
use super::input::Unread;
use super::{Cause, Hook, Input, LogGate, MapHandle, Output, Probe, Record, SaveRules, Snapshot, Turn, trim};
use crate::{Context, MapId, OrderedMap, Player, PlayerId, Players, Reason, Result, Save, Saved, Scene};
use anyhow::ensure;
use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// A scene that fails by itself this often within `FAILURE_WINDOW` stays closed.
const FAILURES_MAX: usize = 3;
const FAILURE_WINDOW: Duration = Duration::from_secs(60);

/// A map, whatever its scene type.
pub trait Map: Send {
    /// Gives a map whose scene is stored its right to that, and its save if there is one. It comes before all else.
    fn load(&mut self, record: Record, stored: Option<Snapshot>);

    /// Makes the scene now, so that an error can stop the shard from starting. Otherwise the first turn does.
    fn prepare(&mut self) -> Result;

    /// Runs one turn and empties `input`. It never panics because of the game.
    fn run(&mut self, input: &mut Input);

    /// What the last turn produced.
    fn output(&mut self) -> &mut Output;

    /// The scene and the [`Players`], for a test to look at.
    fn state(&self) -> (Option<&dyn Any>, &dyn Any);
}

/// What a new map is given.
pub struct Opening {
    /// Its number.
    pub id: MapId,
    /// The shard's name for this opening.
    pub handle: MapHandle,
    /// Its key, if it is an instance.
    pub key: Option<Box<str>>,
    /// Where its players go when it closes.
    pub exit: Option<MapId>,
    /// The seed of its random numbers.
    pub seed: u64,
    /// Where it shows the hook that it is in.
    pub probe: Probe,
    /// `None` if the game has no store.
    pub saving: Option<SaveRules>,
}

/// Makes maps of one scene type, without running game code.
pub type Factory = Box<dyn Fn(Opening) -> Box<dyn Map> + Send>;

type Constructor<S> = Arc<dyn Fn(MapId, Option<&Snapshot>) -> Result<S> + Send + Sync>;

/// The factory of maps whose scenes `create` makes, at first and after each panic.
pub fn factory<S: Scene>(create: impl Fn(MapId) -> Result<S> + Send + Sync + 'static) -> Factory {
    factory_of(Arc::new(move |map, _| create(map)))
}

/// The same for scenes that are stored. After a panic, one starts from its last commit.
pub fn saved_factory<S: Scene, T: Save + Default>(
    create: impl Fn(MapId, Saved<T>) -> Result<S> + Send + Sync + 'static,
) -> Factory {
    factory_of(Arc::new(move |map, stored| {
        let saved = stored.map_or_else(Saved::first, Saved::load);
        let mut scene =
            create(map, saved.map_err(|error| error.context("its save cannot be read, and is untouched"))?)?;
        let shown = scene.saved().is_some_and(|saved| saved.kind() == std::any::TypeId::of::<T>());
        ensure!(shown, "`Scene::saved` must give the state that the scene was made with");
        Ok(scene)
    }))
}

fn factory_of<S: Scene>(create: Constructor<S>) -> Factory {
    Box::new(move |opening| {
        Box::new(Stage {
            scene: None,
            players: Players::new(),
            exit: opening.exit,
            cx: Context::new(opening),
            unread: OrderedMap::default(),
            endings_after_input: Vec::new(),
            failures: VecDeque::new(),
            panics_logged: LogGate::default(),
            closing: None,
            paused: false,
            pause_is_news: false,
            stored: None,
            prepared: None,
            create: create.clone(),
        })
    })
}

/// A scene with its players.
pub(super) struct Stage<S: Scene> {
    /// `None` before the first turn, from a panic to the restart, and once it has closed or been given up.
    pub(super) scene: Option<S>,
    pub(super) players: Players<S::Player>,
    pub(super) cx: Context<S::Player>,
    pub(super) unread: OrderedMap<PlayerId, Unread>,
    pub(super) endings_after_input: Vec<(PlayerId, Reason)>,
    /// When the scene failed with no player to blame.
    pub(super) failures: VecDeque<Duration>,
    pub(super) panics_logged: LogGate,
    pub(super) closing: Option<Reason>,
    pub(super) exit: Option<MapId>,
    pub(super) paused: bool,
    /// Some player may not have heard.
    pub(super) pause_is_news: bool,
    /// The last commit of the scene, if it is stored.
    pub(super) stored: Option<Snapshot>,
    prepared: Option<S>,
    create: Constructor<S>,
}

impl<S: Scene> Map for Stage<S> {
    fn load(&mut self, record: Record, stored: Option<Snapshot>) {
        self.cx.ledger.keep(None, record);
        self.stored = stored;
    }

    fn prepare(&mut self) -> Result {
        self.prepared = Some((self.create)(self.cx.map(), self.stored.as_ref())?);
        Ok(())
    }

    fn run(&mut self, input: &mut Input) {
        let turn = input.beat.turn;
        self.cx.beat = input.beat;
        self.cx.caught_up = false;
        self.cx.output.clear();
        self.settle();
        if turn != Turn::Travel {
            self.handle_input(input);
        }
        self.handle_journeys(&mut input.journeys);
        if turn != Turn::Travel {
            self.expire_trips();
        }
        self.closing = input.close.take().or(self.closing.take());
        if turn == Turn::Tick && self.closing.is_none() && !self.paused {
            self.heartbeats();
        }
        if turn != Turn::Travel {
            self.close(std::mem::take(&mut input.last));
        }
        self.commit_due();
        self.cx.output.transaction.put_in_order();
        if turn != Turn::Travel {
            self.cx.outbox.seal(&mut self.cx.output.mail);
        }
        trim(&mut self.cx.output.commands);
        self.cx.output.alarm =
            self.cx.waits.end_turn().into_iter().chain(self.cx.ledger.first_due().map(|first| first.0)).min();
        self.cx.output.closing = self.closing.is_some();
        self.cx.probe.set(Hook::Waiting);
    }

    fn output(&mut self) -> &mut Output {
        &mut self.cx.output
    }

    fn state(&self) -> (Option<&dyn Any>, &dyn Any) {
        (self.scene.as_ref().or(self.prepared.as_ref()).map(|scene| scene as &dyn Any), &self.players)
    }
}

impl<S: Scene> Stage<S> {
    fn handle_input(&mut self, input: &mut Input) {
        if input.beat.turn == Turn::Tick {
            self.cx.rooms.clear();
            self.cx.rooms.extend(input.rooms.iter().copied());
        }
        self.pause_is_news |= std::mem::replace(&mut self.paused, input.paused) != input.paused;
        trim(&mut input.notices);
        for notice in input.notices.drain(..) {
            self.handle_notice(notice);
        }
        self.cx.catch_up();
        if std::mem::take(&mut self.pause_is_news) {
            self.announce_pause();
        }
        if input.beat.turn == Turn::Tick && !self.paused {
            self.fire_timers();
        }
        self.resume_input();
        for (from, range) in &input.senders {
            self.receive(*from, &input.frames[range.clone()]);
        }
        for (id, reason) in std::mem::take(&mut self.endings_after_input) {
            self.receive_ending(id, reason);
        }
        self.settle();
        input.clear();
    }

    fn heartbeats(&mut self) {
        if self.cx.players_tick {
            for id in self.everyone() {
                self.player_hook(Hook::PlayerTick, id, |player, cx| player.on_tick(cx));
                self.settle();
            }
        }
        _ = self.scene_hook(Hook::SceneTick, Cause::Map, |scene, cx, players| scene.on_tick(cx, players));
        self.settle();
    }

    /// A copy of the ids, for a loop whose hooks may move the seats.
    pub(super) fn everyone(&self) -> Vec<PlayerId> {
        self.players.seats.keys().copied().collect()
    }

    /// Carries out what hooks have left to be done after them, until nothing is left.
    #[inline]
    pub(super) fn settle(&mut self) {
        while !self.cx.endings.is_empty() || (self.scene.is_none() && self.closing.is_none()) {
            match self.cx.endings.pop_front() {
                Some((id, reason)) => self.end(id, reason),
                None => self.start_scene(),
            }
        }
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
        self.begin_hook(Hook::Create, Cause::Map);
        self.players.seats.values_mut().for_each(|seat| seat.in_scene = false);
        let prepared = self.prepared.take();
        match contain(|| prepared.map_or_else(|| (self.create)(map, self.stored.as_ref()), Ok)) {
            Ok(Ok(scene)) => self.scene = Some(scene),
            Ok(Err(error)) => {
                self.cx.output.errors += 1;
                self.cx.log_error(&error);
                self.failures.push_back(now);
            }
            Err(panic) => _ = self.taint(panic, true),
        }
        _ = self.scene_hook(Hook::SceneOpen, Cause::Map, |scene, cx, _| scene.on_open(cx));
        let stayed = self.everyone();
        stayed.iter().for_each(|&id| self.enter_scene(id));
        for id in stayed {
            if self.scene.is_some() {
                self.player_hook(Hook::PlayerRestart, id, |player, cx| player.on_map_restart(cx));
            }
        }
    }

    /// Takes a closing map as far as it can go for now.
    fn close(&mut self, last: bool) {
        let Some(reason) = self.closing.clone() else { return };
        self.evacuate(&reason);
        if last && self.players.seats.is_empty() {
            _ = self.scene_hook(Hook::SceneClose, Cause::Map, |scene, cx, _| scene.on_close(cx));
            self.commit_owner(None, None);
            self.settle();
            discard(self.scene.take());
            self.cx.cancel_all(None);
            self.cx.output.closed = true;
        }
    }
}
