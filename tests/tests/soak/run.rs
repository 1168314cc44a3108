//! Repeats each act at each of its ports, on a thread of its own, and keeps the book of what they did.

use crate::prelude::*;
use crate::stage::Stage;
use mapbound::Rng;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard};

/// Something that a client does again and again. It panics if the shard answers wrongly.
pub struct Act {
    pub name: &'static str,
    /// Where it is played: a transport, or for bots a scenario.
    pub places: &'static [&'static str],
    /// The mean pause between two turns.
    pub pause_millis: u64,
    /// The turns that it needs to try each of its variants. It gets them however slow the machine is.
    pub variants: usize,
    pub play: fn(&mut Turn),
}

/// One playing of an act.
pub struct Turn<'a> {
    pub stage: &'a Stage,
    pub run: &'a Run,
    pub place: &'static str,
    /// The place's position among the act's.
    pub lane: usize,
    /// How many turns came before it at this place.
    pub number: usize,
    pub variant: usize,
    pub rng: Rng,
}

impl Turn<'_> {
    /// One that no other client has.
    pub fn name(&mut self) -> String {
        format!("guest-{:016x}", self.rng.u64(..))
    }

    pub fn noise(&mut self, bytes: std::ops::Range<usize>) -> Vec<u8> {
        (0..self.rng.usize(bytes)).map(|_| self.rng.u8(..)).collect()
    }

    /// Notes that the shard must count one more in this series of its metrics.
    pub fn owe(&self, series: &str) {
        *self.run.book().owed.entry(series.into()).or_default() += 1;
    }

    pub fn owe_close(&self, label: &str) {
        self.owe(&format!("disconnects_total{{reason=\"{label}\"}}"));
    }

    pub fn count(&self, what: &'static str, amount: u64) {
        *self.run.book().totals.entry(what).or_default() += amount;
    }
}

#[derive(Default)]
pub struct Book {
    /// The turns that ended well, by act and place.
    turns: BTreeMap<&'static str, BTreeMap<&'static str, u64>>,
    pub owed: BTreeMap<String, u64>,
    pub totals: BTreeMap<&'static str, u64>,
    pub failures: Vec<String>,
}

impl Display for Book {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let list = |counts: &BTreeMap<&str, u64>| -> Vec<_> {
            counts.iter().map(|(what, count)| format!("{what} {count}")).collect()
        };
        self.turns.iter().try_for_each(|(act, places)| writeln!(f, "{act:16}{}", list(places).join(", ")))?;
        writeln!(f, "{:16}{}", "in all", list(&self.totals).join(", "))
    }
}

/// It ends when its time is up, or at the first failure.
pub struct Run {
    pub length: Duration,
    pub scale: u32,
    pub started: Instant,
    seed: u64,
    book: Mutex<Book>,
    failed: Condvar,
}

impl Run {
    pub fn new(length: Duration, scale: u32, seed: u64) -> Self {
        Self { length, scale, seed, started: Instant::now(), book: Mutex::default(), failed: Condvar::new() }
    }

    /// Plays all of `acts`, while `watch` runs on this thread.
    pub fn play<T: Default>(&self, stage: &Stage, acts: &[&Act], watch: impl FnOnce() -> T) -> T {
        let mut seeds = Rng::with_seed(self.seed);
        std::thread::scope(|scope| {
            for (act, (lane, &place)) in
                acts.iter().flat_map(|act| std::iter::repeat(act).zip(act.places.iter().enumerate()))
            {
                let turn = Turn { stage, run: self, place, lane, number: 0, variant: 0, rng: seeds.fork() };
                scope.spawn(move || self.guard(&format!("{} ({place})", act.name), || self.repeat(act, turn)));
            }
            self.guard("sampling", watch)
        })
    }

    fn repeat(&self, act: &Act, mut turn: Turn) {
        loop {
            let pause = Duration::from_millis(turn.rng.u64(..=2 * act.pause_millis)) / self.scale;
            let goes_on = self.sleep(pause.min(self.left()));
            if !goes_on || (self.left().is_zero() && turn.number >= act.variants) {
                return;
            }
            turn.variant = turn.number % act.variants;
            (act.play)(&mut turn);
            turn.number += 1;
            *self.book().turns.entry(act.name).or_default().entry(turn.place).or_default() += 1;
        }
    }

    fn guard<T: Default>(&self, what: &str, work: impl FnOnce() -> T) -> T {
        attempt(work).unwrap_or_else(|cause| {
            self.book().failures.push(format!("{what}, after {:.0?}: {cause}", self.started.elapsed()));
            self.failed.notify_all();
            T::default()
        })
    }

    pub fn left(&self) -> Duration {
        self.length.saturating_sub(self.started.elapsed())
    }

    /// Returns false, at once, if something has failed.
    pub fn sleep(&self, time: Duration) -> bool {
        self.failed.wait_timeout_while(self.book(), time, |book| book.failures.is_empty()).unwrap().1.timed_out()
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().expect("nothing panics under the lock")
    }

    pub fn into_book(self) -> Book {
        std::mem::take(&mut self.book())
    }
}

/// Turns a panic into its message.
pub fn attempt<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        text.unwrap_or("a panic").to_owned()
    })
}
