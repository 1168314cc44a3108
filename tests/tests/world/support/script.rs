//! What a test shares with the scripted game: a journal of its hooks, traps in them, and code for them to run.

use super::cast::{Actor, Stage};
use mapbound::prelude::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub type Deed = Box<dyn FnOnce(&mut Actor, &mut PlayerContext<Actor>) + Send>;
pub type SceneDeed = Box<dyn FnOnce(&mut Stage, &mut SceneContext<Stage>, &mut Players<Actor>) + Send>;
type Trap = Arc<dyn Fn() -> Result + Send + Sync>;

#[derive(Clone, Default)]
pub struct Script(Arc<Mutex<Pages>>);

#[derive(Default)]
pub(super) struct Pages {
    /// Each hook but the ticks, as in `ann@0 enter` or `scene@0 leave ann`. An instance goes by its key.
    journal: Vec<(Duration, String)>,
    /// By the start of a line: how many more times, and what happens.
    traps: BTreeMap<String, (usize, Trap)>,
    pub(super) names: BTreeMap<PlayerId, String>,
    pub(super) deeds: Vec<Option<Deed>>,
    /// For each scene's next tick.
    pub(super) scene_deeds: BTreeMap<MapId, SceneDeed>,
}

/// Panics without printing.
pub fn crash() -> ! {
    std::panic::resume_unwind(Box::new("as scripted"))
}

impl Script {
    pub(super) fn pages(&self) -> MutexGuard<'_, Pages> {
        self.0.lock().unwrap()
    }

    pub(super) fn note(&self, now: Duration, line: String) -> Result {
        let mut pages = self.pages();
        let trap = pages.traps.iter_mut().find(|(start, (left, _))| *left > 0 && line.starts_with(*start));
        let trap = trap.map(|(_, (left, trap))| {
            *left -= 1;
            trap.clone()
        });
        if !line.ends_with(" tick") {
            pages.journal.push((now, line));
        }
        drop(pages);
        trap.map_or(Ok(()), |trap| trap())
    }

    /// Ends the next `times` hooks whose line begins with `start` with `trap`.
    pub fn trap(&self, start: &str, times: usize, trap: impl Fn() -> Result + Send + Sync + 'static) {
        self.pages().traps.insert(start.into(), (times, Arc::new(trap)));
    }

    pub fn panic_at(&self, start: &str, times: usize) {
        self.trap(start, times, || crash());
    }

    /// The message that makes its sender's player run `deed`.
    pub fn cue(&self, deed: impl FnOnce(&mut Actor, &mut PlayerContext<Actor>) + Send + 'static) -> String {
        let mut pages = self.pages();
        pages.deeds.push(Some(Box::new(deed)));
        format!("cue {}", pages.deeds.len() - 1)
    }

    /// The journal's lines that begin with `start`.
    pub fn lines(&self, start: &str) -> Vec<String> {
        self.pages().journal.iter().filter(|(_, line)| line.starts_with(start)).map(|it| it.1.clone()).collect()
    }

    /// The `cx.now()` of each line that holds `part`.
    pub fn times(&self, part: &str) -> Vec<Duration> {
        self.pages().journal.iter().filter(|(_, line)| line.contains(part)).map(|it| it.0).collect()
    }

    pub fn count(&self, part: &str) -> usize {
        self.times(part).len()
    }

    pub fn clear_journal(&self) {
        self.pages().journal.clear();
    }

    /// The latest session under `name`.
    pub fn id(&self, name: &str) -> PlayerId {
        *self.pages().names.iter().rfind(|(_, known)| *known == name).expect("the player has logged in").0
    }

    /// A blueprint of [`Stage`]s.
    pub fn blueprint(&self, name: &str) -> Blueprint<Actor> {
        let script = self.clone();
        Blueprint::new(name, move |map| Stage::new(&script, map))
    }

    /// A game with no maps yet. Clients log in with `NAME PLACE`.
    pub fn game(&self) -> Game<Actor> {
        super::log::capture();
        let script = self.clone();
        Game::new(move |login| Actor::log_in(&script, login))
    }
}
