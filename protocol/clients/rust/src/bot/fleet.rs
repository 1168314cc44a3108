//! Takes each bot from dialling to playing, and turns its socket's events into the scenario's hooks.
//!
//! Owned by the swarm's thread. A bot is lost, and a check fails with the cause, when it is refused, closed, sent
//! something malformed, not logged in by the timeout, or has more unsent bytes than its share.

use std::collections::VecDeque;
use std::fmt::Display;
use std::time::Instant;

use mio::event::Event;
use mio::{Registry, Token};

use super::context::Orders;
use super::link::Link;
use super::tally::{CONNECTIONS, LOGINS};
use super::{Context, Plan, Scenario, Tally};
use crate::Error;
use crate::protocol::{self, frame};

const SCRATCH_BYTES: usize = 256 << 10;
/// What may wait beyond the sockets' own buffers. The bots share it equally, down to a floor for each.
const UNSENT_BYTES_MAX: usize = 256 << 20;
const UNSENT_BYTES_FLOOR: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Dialling,
    LoggingIn,
    Playing,
}

struct Seat {
    link: Link,
    stage: Stage,
    /// Whether it has sent anything since its last keep-alive turn.
    spoke: bool,
}

pub(super) struct Fleet<S: Scenario> {
    pub(super) plan: Plan,
    pub(super) scenario: S,
    pub(super) bots: Vec<S::Bot>,
    pub(super) tally: Tally,
    pub(super) logins: usize,
    pub(super) lost: usize,
    /// One for each bot dialled so far; `None` once it is lost.
    seats: Vec<Option<Seat>>,
    logins_in_flight: usize,
    /// Who was dialled when, oldest first, until the login is over.
    dialled: VecDeque<(usize, Instant)>,
    orders: Orders,
    scratch: Box<[u8]>,
    epoch: Instant,
}

impl<S: Scenario> Fleet<S> {
    pub(super) fn new(plan: Plan, scenario: S) -> Self {
        Self {
            scenario,
            bots: std::iter::repeat_with(S::Bot::default).take(plan.players).collect(),
            tally: Tally::new(S::CHECKS),
            logins: 0,
            lost: 0,
            seats: Vec::with_capacity(plan.players),
            logins_in_flight: 0,
            dialled: VecDeque::new(),
            orders: Orders::default(),
            scratch: vec![0; SCRATCH_BYTES].into(),
            epoch: Instant::now(),
            plan,
        }
    }

    pub(super) fn is_logging_in(&self) -> bool {
        self.seats.len() < self.plan.players || self.logins_in_flight > 0
    }

    /// Dials the next bot, if there is one and there is room for its login.
    pub(super) fn dial(&mut self, registry: &Registry) -> bool {
        let index = self.seats.len();
        if index == self.plan.players || self.logins_in_flight == self.plan.logins_at_once {
            return false;
        }
        self.logins_in_flight += 1;
        self.dialled.push_back((index, Instant::now()));
        self.seats.push(None);
        match Link::dial(self.plan.address, registry, Token(index)) {
            Ok(link) => self.seats[index] = Some(Seat { link, stage: Stage::Dialling, spoke: true }),
            Err(error) => self.lose(index, Error::Connect(error)),
        }
        true
    }

    /// Loses the bots whose logins are overdue.
    pub(super) fn handle_timeout(&mut self, now: Instant) {
        let timeout = self.plan.timeout;
        while let Some(&(index, since)) = self.dialled.front() {
            match self.stage(index) {
                None | Some(Stage::Playing) => {}
                Some(_) if now.duration_since(since) < timeout => return,
                Some(Stage::Dialling) => self.lose(index, format_args!("not accepted within {timeout:?}")),
                Some(Stage::LoggingIn) => self.lose(index, format_args!("not logged in within {timeout:?}")),
            }
            self.dialled.pop_front();
        }
    }

    pub(super) fn handle_event(&mut self, event: &Event, registry: &Registry) {
        let index = event.token().0;
        let Some(seat) = &mut self.seats[index] else { return };
        let (scenario, bot) = (&mut self.scenario, &mut self.bots[index]);
        let (orders, tally) = (&mut self.orders, &mut self.tally);
        let mut cx = Context { index, epoch: self.epoch, time: Instant::now(), orders, tally };
        if seat.stage == Stage::Dialling {
            match seat.link.finish_dialling() {
                Ok(true) => seat.stage = Stage::LoggingIn,
                Ok(false) => return,
                Err(error) => return self.lose(index, Error::Connect(error)),
            }
            scenario.on_connect(bot, &mut cx);
        }
        let mut received = 0;
        let read = seat.link.read(event, registry, &mut self.scratch, |body| {
            received += 1;
            scenario.on_message(bot, protocol::decode(body).map_err(Error::Malformed)?, &mut cx);
            Ok(())
        });
        cx.tally.traffic.received += received;
        match read {
            Ok(bytes) => cx.tally.traffic.received_bytes += bytes as u64,
            Err(error) => cx.give_up(error),
        }
        self.carry_out_orders(index);
    }

    /// Runs the beat that was scheduled for `due`.
    pub(super) fn handle_beat(&mut self, index: usize, due: Instant) {
        if self.stage(index) == Some(Stage::Playing) {
            self.tally.lateness.record(due.elapsed());
            let (orders, tally) = (&mut self.orders, &mut self.tally);
            let mut cx = Context { index, epoch: self.epoch, time: due, orders, tally };
            self.scenario.on_beat(&mut self.bots[index], &mut cx);
            self.carry_out_orders(index);
        }
    }

    /// Sends a keep-alive if the bot has been silent since this was last called for it.
    pub(super) fn keep_alive(&mut self, index: usize) {
        let Some(Some(seat)) = self.seats.get_mut(index) else { return };
        if seat.stage != Stage::Dialling && !std::mem::take(&mut seat.spoke) {
            self.orders.frames.extend(frame::KEEP_ALIVE);
            self.carry_out_orders(index);
        }
    }

    fn stage(&self, index: usize) -> Option<Stage> {
        Some(self.seats.get(index)?.as_ref()?.stage)
    }

    fn carry_out_orders(&mut self, index: usize) {
        let seat = self.seats[index].as_mut().expect("only a connected bot gives orders");
        if std::mem::take(&mut self.orders.logged_in) && seat.stage == Stage::LoggingIn {
            seat.stage = Stage::Playing;
            self.logins_in_flight -= 1;
            self.logins += 1;
        }
        seat.spoke |= !self.orders.frames.is_empty();
        let written = seat.link.write(&self.orders.frames);
        self.orders.frames.clear();
        match (self.orders.give_up.take(), written) {
            (Some(reason), _) => self.lose(index, reason),
            (None, Err(error)) => self.lose(index, error),
            (None, Ok(unsent)) if unsent > UNSENT_BYTES_FLOOR.max(UNSENT_BYTES_MAX / self.plan.players) => {
                self.lose(index, format_args!("the server is not reading, and {unsent} bytes are waiting for it"));
            }
            (None, Ok(_)) => {}
        }
    }

    fn lose(&mut self, index: usize, cause: impl Display) {
        let was_playing = self.seats[index].take().is_some_and(|seat| seat.stage == Stage::Playing);
        self.logins_in_flight -= usize::from(!was_playing);
        self.lost += 1;
        let check = if was_playing { CONNECTIONS } else { LOGINS };
        self.tally.fail(check, format_args!("bot {index} to {}: {cause}", self.plan.address));
    }
}
