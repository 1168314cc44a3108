//! Matches the tuple space against a model made of plain lists, over seeded runs of random requests.

use mapbound_protocol::linda::Verb;
use mapbound_scene::host::{Asked, Found, Space, SpaceLimits, WaiterId};
use mapbound_scene::{FOREVER, Key, Put, Rng, Tuple, TupleError};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

/// The number of the step that made a request, or wrote a tuple.
type Step = usize;

/// Who is answered, with what, and whether the request is then over. No tuple is a timeout.
type Answer = (Step, Option<Tuple>, bool);

#[derive(Clone)]
struct Entry {
    key: Key,
    written: Step,
    tuple: Tuple,
    expires: Duration,
}

struct Waiter {
    key: Key,
    asked: Step,
    /// `None` watches.
    verb: Option<Verb>,
    deadline: Duration,
}

struct Model {
    limits: SpaceLimits,
    now: Duration,
    stored: Vec<Entry>,
    waiters: Vec<Waiter>,
    /// What each taker got, for as long as it could come back.
    lent: BTreeMap<Step, Entry>,
    answers: Vec<Answer>,
}

fn memory(entries: &[Entry]) -> usize {
    let first_of_its_key = |(at, entry): &(usize, &Entry)| entries[..*at].iter().all(|it| it.key != entry.key);
    let key_bytes = |(_, entry): (_, &Entry)| 768 + if let Key::Name(name) = &entry.key { name.len() } else { 0 };
    let keys: usize = entries.iter().enumerate().filter(first_of_its_key).map(key_bytes).sum();
    keys + entries.iter().map(|entry| 128 + entry.tuple.bytes().len()).sum::<usize>()
}

fn check_key(key: &Key) -> Result<(), TupleError> {
    match key {
        Key::Id(65_535) => Err(TupleError::BadKey),
        Key::Name(name) if name.len() > 256 => Err(TupleError::BadKey),
        _ => Ok(()),
    }
}

impl Model {
    fn out(&mut self, entry: Entry, replace: bool) -> Result<(), TupleError> {
        if entry.tuple.bytes().len() > self.limits.tuple_bytes_max {
            return Err(TupleError::TooLarge);
        }
        check_key(&entry.key)?;
        let stays = |old: &Entry| !replace || old.key != entry.key;
        let after: Vec<_> = self.stored.iter().filter(|old| stays(old)).chain([&entry]).cloned().collect();
        if self.taker(&entry.key).is_none() && entry.expires > self.now {
            if after.iter().filter(|it| it.key == entry.key).count() > self.limits.tuples_per_key_max {
                return Err(TupleError::KeyFull);
            } else if memory(&after) > self.limits.total_bytes_max {
                return Err(TupleError::SpaceFull);
            }
        }
        self.stored.retain(stays);
        self.lent.retain(|_, old| stays(old));
        self.offer(entry, &[Some(Verb::Read), Some(Verb::ReadNext), None]);
        Ok(())
    }

    fn taker(&self, key: &Key) -> Option<usize> {
        self.waiters.iter().position(|it| it.key == *key && it.verb == Some(Verb::Take))
    }

    fn offer(&mut self, entry: Entry, shown_to: &[Option<Verb>]) {
        self.waiters.retain(|it| {
            let shown = it.key == entry.key && shown_to.contains(&it.verb);
            self.answers.extend(shown.then(|| (it.asked, Some(entry.tuple.clone()), it.verb.is_some())));
            !shown || it.verb.is_none()
        });
        if let Some(taker) = self.taker(&entry.key).map(|at| self.waiters.remove(at)) {
            self.answers.push((taker.asked, Some(entry.tuple.clone()), true));
            self.lent.insert(taker.asked, entry);
        } else if entry.expires > self.now {
            self.stored.push(entry);
            self.stored.sort_by_key(|it| it.written);
        }
    }

    fn ask(&mut self, waiter: Waiter) -> Result<(), TupleError> {
        check_key(&waiter.key)?;
        match (waiter.verb, self.stored.iter().position(|it| it.key == waiter.key)) {
            (Some(verb @ (Verb::Take | Verb::Read)), Some(oldest)) => {
                self.answers.push((waiter.asked, Some(self.stored[oldest].tuple.clone()), true));
                self.lent.extend((verb == Verb::Take).then(|| (waiter.asked, self.stored.remove(oldest))));
            }
            _ if waiter.deadline == self.now => return Err(TupleError::TimedOut),
            _ if self.waiters.len() == self.limits.waiters_max => return Err(TupleError::TooManyWaiters),
            _ => self.waiters.push(waiter),
        }
        Ok(())
    }

    fn restore(&mut self, taker: Step) {
        if let Some(entry) = self.lent.remove(&taker).filter(|it| it.expires > self.now) {
            self.offer(entry, &[Some(Verb::Read)]);
        }
    }

    fn set_time(&mut self, now: Duration) {
        self.now = now;
        self.stored.retain(|it| it.expires > now);
        let mut late: Vec<_> = self.waiters.extract_if(.., |it| it.deadline <= now).collect();
        late.sort_by_key(|it| it.deadline);
        self.answers.extend(late.iter().map(|it| (it.asked, None, true)));
    }

    fn next_deadline(&self) -> Duration {
        let deadlines = self.waiters.iter().map(|it| it.deadline).chain(self.stored.iter().map(|it| it.expires));
        deadlines.min().unwrap_or(FOREVER)
    }
}

/// The space and the model, side by side.
struct Run {
    space: Space<Step>,
    model: Model,
    rng: Rng,
    step: Step,
    /// Every request that ever waited, so that a cancel can come too late.
    waited: BTreeMap<Step, WaiterId>,
    /// Answers that may yet be handed back.
    held: Vec<(Step, Found)>,
    answers: Vec<Answer>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (tuples_per_key_max, total_bytes_max, waiters_max) =
            (rng.usize(1..8), rng.usize(900..6000), rng.usize(1..12));
        let limits = SpaceLimits { tuple_bytes_max: 40, tuples_per_key_max, total_bytes_max, waiters_max };
        let (now, stored, waiters, lent, answers) = Default::default();
        let model = Model { limits, now, stored, waiters, lent, answers };
        let (step, waited, held, answers) = Default::default();
        Self { space: Space::new(limits), model, rng, step, waited, held, answers }
    }

    fn key(&mut self) -> Key {
        match self.rng.u8(0..20) {
            0 => 65_535.into(),
            1 => "n".repeat(self.rng.usize(256..=257)).into(),
            2..5 => 65_534.into(),
            5..11 => "0".into(),
            _ => 0.into(),
        }
    }

    /// A time that is often zero or for ever.
    fn span(&mut self) -> Duration {
        if self.rng.bool() { FOREVER } else { Duration::from_millis(self.rng.u64(0..4) * self.rng.u64(1..9)) }
    }

    fn out(&mut self) -> Result<(), TupleError> {
        let (key, replace, lifetime) = (self.key(), self.rng.u8(0..5) == 0, self.span());
        let tuple = Tuple::from(format!("{:1$}", self.step, self.rng.usize(0..=42)).as_bytes());
        let put = Put { replace, lifetime: Some(lifetime).filter(|&it| it != FOREVER || self.rng.bool()) };
        let outcome = self.space.out(key.clone(), tuple.clone(), put);
        let entry = Entry { key, written: self.step, tuple, expires: self.model.now.saturating_add(lifetime) };
        assert_eq!(outcome, self.model.out(entry, replace));
        outcome
    }

    fn ask(&mut self, verb: Option<Verb>) -> Result<(), TupleError> {
        let (key, timeout) = (self.key(), verb.map_or(FOREVER, |_| self.span()));
        let asked = match verb {
            Some(verb) => self.space.ask(key.clone(), verb, timeout, self.step),
            None => self.space.watch(key.clone(), self.step).map(Asked::Waiting),
        };
        let outcome = asked.map(|asked| match asked {
            Asked::Found(found) => self.receive(self.step, Some(found), true),
            Asked::Waiting(id) => _ = self.waited.insert(self.step, id),
        });
        let deadline = self.model.now.saturating_add(timeout);
        assert_eq!(outcome, self.model.ask(Waiter { key, asked: self.step, verb, deadline }));
        outcome
    }

    fn receive(&mut self, asker: Step, found: Option<Found>, over: bool) {
        self.answers.push((asker, found.as_ref().map(|found| found.tuple.clone()), over));
        self.held.extend(found.map(|found| (asker, found)));
    }

    fn cancel(&mut self) {
        let waiting = self.rng.choice(&self.model.waiters).map(|it| it.asked).filter(|_| self.rng.u8(0..4) > 0);
        if let Some(asker) = waiting.or_else(|| self.rng.choice(self.waited.keys().copied())) {
            let expected = self.model.waiters.extract_if(.., |it| it.asked == asker).next();
            assert_eq!(self.space.cancel(self.waited[&asker]), expected.map(|it| it.asked));
        }
    }

    /// Hands back one of the latest answers, whether it was taken or only read.
    fn restore(&mut self) {
        if let Some(at) = self.rng.choice(self.held.len().saturating_sub(6)..self.held.len()) {
            let (asker, found) = self.held.remove(at);
            self.space.restore(found);
            self.model.restore(asker);
        }
    }

    fn step(&mut self) -> Result<(), TupleError> {
        match self.rng.u16(0..200) {
            0..60 => return self.out(),
            60..110 => return self.ask(Some(Verb::Take)),
            110..125 => return self.ask(Some(Verb::Read)),
            125..135 => return self.ask(Some(Verb::ReadNext)),
            135..140 => return self.ask(None),
            140..160 => self.cancel(),
            160..180 => self.restore(),
            180..199 => {
                self.model.set_time(self.model.now + Duration::from_millis(self.rng.u64(0..6)));
                self.space.set_time(self.model.now);
            }
            _ => force_sweep(&mut self.space),
        }
        Ok(())
    }

    fn compare(&mut self) {
        while let Some(answer) = self.space.poll() {
            assert!(answer.ended.is_none_or(|id| id == self.waited[&answer.asker]));
            self.receive(answer.asker, answer.found, answer.ended.is_some());
        }
        let model = &mut self.model;
        assert_eq!(std::mem::take(&mut self.answers), std::mem::take(&mut model.answers));
        assert_eq!(self.space.usage(), (model.stored.len(), memory(&model.stored), model.waiters.len()));
        assert_eq!(self.space.next_deadline().unwrap_or(FOREVER), model.next_deadline());
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("at step {}", self.step);
        }
    }
}

/// Looks at so many unused keys that the space clears them out.
fn force_sweep(space: &mut Space<Step>) {
    for id in 1000..2100 {
        assert!(matches!(space.ask(id.into(), Verb::Read, Duration::ZERO, 0), Err(TupleError::TimedOut)));
    }
}

#[test]
fn the_space_does_what_the_model_does() {
    let mut refusals = BTreeSet::new();
    for seed in 0..300 {
        println!("seed {seed}");
        let mut run = Run::new(seed);
        while run.step < 400 {
            run.step += 1;
            refusals.extend(run.step().err().map(|error| format!("{error:?}")));
            run.compare();
        }
    }
    let all = ["BadKey", "KeyFull", "SpaceFull", "TimedOut", "TooLarge", "TooManyWaiters"];
    assert!(refusals.iter().eq(all), "the runs met only {refusals:?}");
}

#[test]
fn a_key_that_is_no_longer_used_is_freed() {
    let (mut space, name) = (Space::new(Run::new(0).model.limits), Arc::<str>::from("mail/ann"));
    space.out(Key::Name(name.clone()), b"hello"[..].into(), Put { replace: true, lifetime: None }).unwrap();
    force_sweep(&mut space);
    assert!(matches!(space.ask(Key::Name(name.clone()), Verb::Take, FOREVER, 0), Ok(Asked::Found(_))));
    force_sweep(&mut space);
    assert_eq!(Arc::strong_count(&name), 1);
}
