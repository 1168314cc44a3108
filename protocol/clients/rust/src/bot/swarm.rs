//! The engine's loop, and the phases of a run. It runs on the calling thread, and owns the poller and the clock.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::{Duration, Instant};

use mio::{Events, Poll};

use super::fleet::Fleet;
use super::progress::Progress;
use super::report::Window;
use super::schedule::Schedule;
use super::system::thread_cpu_time;
use super::tally::{DRAIN, LOGINS, Traffic};
use super::{Check, Plan, Report, Scenario, SetupError, reserve_descriptors};
use crate::link::Route;

/// The most dials, beats or socket events handled in a row, so that none of them starves the others.
const BATCH: usize = 256;
/// Each dial brings several events. With more of them in a turn, handshakes would wait for seconds for their next step.
const DIALS_WHEN_BEHIND: usize = BATCH / 8;
/// The least time between polls that find little to do. A thread that waits in the poller has to be woken by the
/// server's write, which would be charged to the server under test.
const NAP: Duration = Duration::from_micros(500);
/// The longest wait in the poller, and so the precision of deadlines.
const WAIT_MAX: Duration = Duration::from_millis(50);
/// How long the bots read on after the drain, to catch what is sent twice: two default ticks and a half.
const AFTERMATH: Duration = Duration::from_millis(250);
/// In each `cut_every`, a bot has this many chances to be cut.
const CUT_TURNS: u32 = 8;

/// A scenario's bots, ready to connect.
pub struct Swarm<S: Scenario> {
    fleet: Fleet<S>,
    period: Duration,
    poll: Poll,
    events: Events,
    next_poll: Instant,
    keep_alives: Schedule,
    /// `None` until the logins are over.
    beats: Option<Schedule>,
    cuts: Option<Schedule>,
}

impl<S: Scenario> Swarm<S> {
    /// Builds the scenario from its flags, and raises the descriptor limit to fit the plan.
    pub fn new(mut plan: Plan, flags: S::Flags) -> Result<Self, SetupError> {
        S::adjust(&mut plan);
        if plan.players == 0 || plan.logins_at_once == 0 || plan.keep_alive.is_zero() {
            return Err("the plan's `players`, `logins_at_once` and `keep_alive` must be above zero".into());
        }
        if plan.cut_every.is_some_and(|every| every < Duration::from_millis(1) || !plan.options.resume) {
            return Err("cutting connections needs bots that resume, and a millisecond or more between cuts".into());
        }
        if !plan.options.resume && plan.follow.unwrap_or(S::FOLLOWS) {
            (plan.options.resume, plan.options.grace_max) = (true, Duration::ZERO);
        }
        let first = Route::new(plan.address.clone(), &plan.options)?;
        let others = plan.other_shards.iter().map(|address| first.towards(address.clone()));
        let routes = std::iter::once(Ok(first.clone())).chain(others).collect::<Result<_, _>>()?;
        reserve_descriptors(plan.players)?;
        let scenario = S::new(flags, &plan)?;
        let period = scenario.period();
        if period.is_zero() {
            return Err("the scenario's period must be above zero".into());
        }
        let now = Instant::now();
        Ok(Self {
            period,
            poll: Poll::new()?,
            events: Events::with_capacity(BATCH),
            next_poll: now,
            // It takes two turns to notice a silence.
            keep_alives: Schedule::new(now, plan.keep_alive / 2, plan.players, Duration::MAX),
            beats: None,
            cuts: None,
            fleet: Fleet::new(plan, routes, scenario),
        })
    }

    /// Logs in, plays for `length`, drains and judges. The first lost bot ends the run early.
    ///
    /// Whatever the server does is in the report; an error means that this process's own poller failed.
    pub fn run(mut self, length: Duration) -> io::Result<Report> {
        let mut progress = Progress::new(&self.fleet.plan, length);
        let started = Instant::now();
        while self.fleet.seats.lost == 0 && self.fleet.seats.is_logging_in() {
            self.turn()?;
            progress.show_logins(self.fleet.seats.logins);
        }
        let login_time = started.elapsed();
        self.fleet.tally.traffic = Traffic::default();
        let mut window = Window::default();
        if self.fleet.seats.lost == 0 {
            self.fleet.tally.close(|check| check == LOGINS);
            window = self.play(length, &mut progress)?;
            self.judge()?;
        }
        Ok(Report::new(self.fleet, self.period, login_time, window))
    }

    /// Plays for as long as `keep_going` returns true. It is shown the checks so far, at least every 100 ms or so.
    ///
    /// A lost bot stays lost while the others play on, and beats overdue by the plan's timeout are skipped.
    pub fn run_while(mut self, mut keep_going: impl FnMut(&[Check]) -> bool) -> io::Result<()> {
        while keep_going(&self.fleet.tally.checks) {
            match &mut self.beats {
                Some(beats) => beats.skip_overdue(Instant::now(), self.fleet.plan.timeout),
                None if self.fleet.seats.is_logging_in() => {}
                None => self.start_beats(Duration::MAX),
            }
            self.turn()?;
        }
        Ok(())
    }

    fn start_beats(&mut self, length: Duration) {
        let Plan { players, cut_every, .. } = self.fleet.plan;
        let schedule = |period| Schedule::new(Instant::now(), period, players, length);
        (self.beats, self.cuts) = (Some(schedule(self.period)), cut_every.map(|every| schedule(every / CUT_TURNS)));
    }

    /// Runs the beats and then the drain.
    fn play(&mut self, length: Duration, progress: &mut Progress) -> io::Result<Window> {
        let (started, cpu_before) = (Instant::now(), thread_cpu_time());
        let (timeout, mut next_round) = (self.fleet.plan.timeout, Duration::ZERO);
        self.start_beats(length);
        while self.fleet.seats.lost == 0 {
            self.turn()?;
            let elapsed = started.elapsed();
            progress.show_play(elapsed, &self.fleet.tally);
            let Some(overtime) = elapsed.checked_sub(length) else { continue };
            if overtime >= next_round && self.next_beat().is_none() {
                next_round = overtime + WAIT_MAX;
                self.fleet.handle_drain();
            }
            let Some(obstacle) = self.obstacle_to_drain() else { break };
            if overtime >= timeout {
                self.fleet.tally.fail(DRAIN, format_args!("{timeout:?} after the end of play, {obstacle}"));
                break;
            }
        }
        (self.beats, self.cuts) = (None, None);
        Ok(Window { elapsed: started.elapsed(), cpu: thread_cpu_time() - cpu_before })
    }

    fn obstacle_to_drain(&self) -> Option<&'static str> {
        if self.next_beat().is_some() {
            Some("the bot itself was still behind its schedule; lower the rate or the number of players")
        } else if self.fleet.seats.playing < self.fleet.plan.players {
            Some("bots that were reconnecting had not logged in again")
        } else if !self.fleet.scenario.is_drained(&self.fleet.bots) {
            Some("messages owed to the bots had not arrived")
        } else {
            None
        }
    }

    fn judge(&mut self) -> io::Result<()> {
        let started = Instant::now();
        while self.fleet.seats.lost == 0 && started.elapsed() < AFTERMATH {
            self.turn()?;
        }
        if self.fleet.seats.lost == 0 {
            self.fleet.scenario.on_finish(&self.fleet.bots, &mut self.fleet.tally);
            self.fleet.tally.close(|_| true);
        }
        Ok(())
    }

    /// Waits until there is something to do, and does a bounded amount of it.
    fn turn(&mut self) -> io::Result<()> {
        let dials = if self.events.iter().count() < BATCH { BATCH } else { DIALS_WHEN_BEHIND };
        let dialled = (0..dials).take_while(|_| self.fleet.dial(self.poll.registry())).count();
        self.wait(if dialled == dials { Duration::ZERO } else { WAIT_MAX })?;
        for event in &self.events {
            self.fleet.handle_event(event, self.poll.registry());
        }
        let now = Instant::now();
        self.fleet.handle_timeout(now);
        let served = (0..BATCH).take_while(|_| self.fleet.serve_due_link(now, self.poll.registry())).count();
        for (index, due) in std::iter::from_fn(|| self.beats.as_mut()?.poll_turn(now)).take(BATCH) {
            self.fleet.handle_beat(index, due);
        }
        for (index, _) in std::iter::from_fn(|| self.keep_alives.poll_turn(now)).take(BATCH) {
            self.fleet.keep_alive(index);
        }
        for (index, _) in std::iter::from_fn(|| self.cuts.as_mut()?.poll_turn(now)).take(BATCH) {
            self.fleet.maybe_cut(index, CUT_TURNS);
        }
        if self.events.iter().count().max(served) < BATCH && self.next_beat().is_none_or(|due| due > now) {
            self.next_poll += NAP;
        }
        Ok(())
    }

    fn wait(&mut self, limit: Duration) -> io::Result<()> {
        thread::sleep(self.next_poll.saturating_duration_since(Instant::now()));
        let now = Instant::now();
        let dues = [
            self.next_beat(),
            self.keep_alives.due(),
            self.cuts.as_ref().and_then(Schedule::due),
            self.fleet.deadline(),
        ]
        .into_iter()
        .flatten();
        let wait = dues.map(|due| due.saturating_duration_since(now)).fold(limit, Duration::min);
        let polled = self.poll.poll(&mut self.events, Some(wait));
        self.next_poll = Instant::now();
        polled.or_else(|error| if error.kind() == ErrorKind::Interrupted { Ok(()) } else { Err(error) })
    }

    fn next_beat(&self) -> Option<Instant> {
        self.beats.as_ref()?.due()
    }
}
