//! Turns the events of each bot's link into the scenario's hooks, and carries out what those ask for.
//!
//! Owned by the swarm's thread. A bot is lost, and a check fails with the cause, when it is refused, closed, sent
//! something malformed, not logged in by the timeout, or has more unsent bytes than its share. If it is only the
//! connection that has ended, the scenario may have the bot reconnect instead.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::event::Event;
use mio::{Registry, Token};

use super::context::Orders;
use super::seats::{Overdue, Seats, Stage};
use super::tally::{CONNECTIONS, LOGINS};
use super::timers::Timers;
use super::{Context, Plan, Scenario, Tally};
use crate::connection::Connection;
use crate::link::{Arrival, Batch, Dial, Route, Scratch};
use crate::resume::Session;
use crate::{Error, protocol};

const SCRATCH_BYTES: usize = 256 << 10;
/// What may wait beyond the sockets' own buffers. The bots share it equally, down to a floor for each.
const UNSENT_BYTES_MAX: usize = 256 << 20;
const UNSENT_BYTES_FLOOR: usize = 128 << 10;

pub(super) struct Fleet<S: Scenario> {
    pub(super) plan: Plan,
    /// One for each of the plan's shards.
    routes: Vec<Arc<Route>>,
    pub(super) scenario: S,
    pub(super) bots: Vec<S::Bot>,
    pub(super) tally: Tally,
    pub(super) seats: Seats,
    /// No later than each link's deadline.
    deadlines: Timers,
    /// How long each bot that is closing is to stay away afterwards.
    absences: HashMap<usize, Duration>,
    /// Gives each connection an impairment of its own, and picks the moments of cuts.
    seeds: fastrand::Rng,
    orders: Orders,
    scratch: Scratch,
    epoch: Instant,
}

impl<S: Scenario> Fleet<S> {
    pub(super) fn new(plan: Plan, routes: Vec<Arc<Route>>, scenario: S) -> Self {
        Self {
            routes,
            scenario,
            bots: std::iter::repeat_with(S::Bot::default).take(plan.players).collect(),
            tally: Tally::new(S::CHECKS),
            seats: Seats::new(&plan),
            deadlines: Timers::default(),
            absences: HashMap::new(),
            seeds: fastrand::Rng::with_seed(plan.options.impairment.seed),
            orders: Orders::default(),
            scratch: Scratch::new(SCRATCH_BYTES),
            epoch: Instant::now(),
            plan,
        }
    }

    /// When there is next something to do without an event.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.deadlines.next().into_iter().chain(self.seats.next_redial()).min()
    }

    /// Where the bot logs in.
    fn route(&self, index: usize) -> &Arc<Route> {
        &self.routes[(index + usize::from(self.seats.all[index].redials)) % self.routes.len()]
    }

    /// Dials the next bot, if there is one and there is room for its login.
    pub(super) fn dial(&mut self, registry: &Registry) -> bool {
        let Some((index, is_again)) = self.seats.poll_dial(Instant::now()) else { return false };
        is_again.then(|| self.tally.count("reconnects", 1));
        let dial = Dial { seed: self.seeds.u64(..), socket: self.route(index).address.socket(), token: Token(index) };
        match Connection::dial(self.route(index), dial, registry) {
            Ok(link) => {
                link.deadline().inspect(|&due| self.deadlines.hasten(index, due));
                self.seats.all[index].link = Some(link);
            }
            Err(error) => self.handle_end(index, Error::Connect(error)),
        }
        true
    }

    /// Deals with the logins and closes that are overdue.
    pub(super) fn handle_timeout(&mut self, now: Instant) {
        let timeout = self.plan.timeout;
        while let Some(overdue) = self.seats.poll_overdue(now) {
            match overdue {
                Overdue::FirstLogin(index) if self.seats.all[index].stage == Stage::Dialling => {
                    self.lose(index, format_args!("not accepted within {timeout:?}"));
                }
                Overdue::FirstLogin(index) => self.lose(index, format_args!("not logged in within {timeout:?}")),
                Overdue::Return(index) => self.handle_end(index, Error::TimedOut(timeout)),
            }
        }
    }

    /// Serves the next link whose deadline has come, if there is one.
    pub(super) fn serve_due_link(&mut self, now: Instant, registry: &Registry) -> bool {
        let Some(index) = self.deadlines.poll(now) else { return false };
        match self.seats.all[index].link.as_ref().and_then(Connection::deadline) {
            Some(due) if due <= now => self.serve(index, true, false, registry),
            later => self.deadlines.set(index, later),
        }
        true
    }

    pub(super) fn handle_event(&mut self, event: &Event, registry: &Registry) {
        let is_ending = event.is_read_closed() || event.is_error();
        self.serve(event.token().0, event.is_readable() || is_ending, is_ending, registry);
    }

    fn serve(&mut self, index: usize, is_readable: bool, is_ending: bool, registry: &Registry) {
        let seat = &mut self.seats.all[index];
        let Some(link) = &mut seat.link else { return };
        let (scenario, bot, is_closing) = (&mut self.scenario, &mut self.bots[index], seat.stage == Stage::Closing);
        let (orders, tally, mut opened) = (&mut self.orders, &mut self.tally, false);
        let is_playing = seat.stage == Stage::Playing;
        let mut cx = Context { index, epoch: self.epoch, time: Instant::now(), orders, tally };
        let received = link.receive(is_readable, &mut self.scratch, registry, |arrival| {
            match arrival {
                _ if is_closing || cx.orders.is_leaving() => {}
                Arrival::Opened => (opened, ()) = (true, scenario.on_connect(bot, &mut cx)),
                Arrival::Resumed => cx.count("resumes", 1),
                Arrival::Moved => {
                    cx.count(if is_playing { "shard_moves" } else { "logins_sent_on" }, 1);
                    scenario.on_moved(bot, &mut cx);
                }
                Arrival::Control(_) => {}
                Arrival::Message(body, _) => {
                    cx.tally.traffic.received += 1;
                    match protocol::decode(body) {
                        Ok(message) => scenario.on_message(bot, message, &mut cx),
                        Err(error) => cx.give_up(Error::Malformed(error)),
                    }
                }
            }
            true
        });
        let outcome = received.and_then(|received| {
            self.tally.traffic.received_bytes += received.bytes as u64;
            // Asking for another event, not reading on, keeps a flooded bot from starving the rest.
            Ok(if received.has_more || is_ending { link.rearm(registry, Token(index)) } else { Ok(()) }?)
        });
        opened.then(|| self.seats.enter(index, Stage::LoggingIn));
        self.carry_out_orders(index);
        outcome.unwrap_or_else(|error| self.handle_end(index, error));
    }

    /// Runs the beat that was scheduled for `due`.
    pub(super) fn handle_beat(&mut self, index: usize, due: Instant) {
        self.prompt(index, due, |scenario, bot, cx| {
            cx.tally.lateness.record(due.elapsed());
            scenario.on_beat(bot, cx);
        });
    }

    /// Gives every bot a turn in the drain.
    pub(super) fn handle_drain(&mut self) {
        let now = Instant::now();
        (0..self.bots.len()).for_each(|index| self.prompt(index, now, S::on_drain));
    }

    /// Runs `hook` if the bot is playing.
    fn prompt(&mut self, index: usize, time: Instant, hook: impl FnOnce(&mut S, &mut S::Bot, &mut Context<'_>)) {
        if self.seats.all.get(index).is_some_and(|seat| seat.stage == Stage::Playing) {
            let mut cx = Context { index, epoch: self.epoch, time, orders: &mut self.orders, tally: &mut self.tally };
            hook(&mut self.scenario, &mut self.bots[index], &mut cx);
            self.carry_out_orders(index);
        }
    }

    /// Cuts the connection of a bot that is playing, once in `turns` calls on average.
    pub(super) fn maybe_cut(&mut self, index: usize, turns: u32) {
        let Some(seat) = self.seats.all.get_mut(index).filter(|seat| seat.stage == Stage::Playing) else { return };
        if self.seeds.u32(..turns) == 0
            && seat.link.as_mut().and_then(Connection::session_mut).is_some_and(Session::cut)
        {
            self.tally.count("cuts", 1);
            self.carry_out_orders(index);
        }
    }

    /// Sends a keep-alive if the bot has been silent since this was last called for it.
    pub(super) fn keep_alive(&mut self, index: usize) {
        let Some(seat) = self.seats.all.get_mut(index) else { return };
        if matches!(seat.stage, Stage::LoggingIn | Stage::Playing) && !std::mem::take(&mut seat.spoke) {
            self.orders.batch = Batch::keep_alive();
            self.carry_out_orders(index);
        }
    }

    fn carry_out_orders(&mut self, index: usize) {
        if std::mem::take(&mut self.orders.logged_in) && self.seats.all[index].stage == Stage::LoggingIn {
            self.seats.enter(index, Stage::Playing);
        }
        let sent = self.send(index);
        match (self.orders.give_up.take(), self.orders.reconnect.take(), sent) {
            (Some(reason), ..) => self.lose(index, reason),
            (_, _, Err(error)) => self.lose(index, error),
            (_, _, Ok(unsent)) if unsent > UNSENT_BYTES_FLOOR.max(UNSENT_BYTES_MAX / self.plan.players) => {
                self.lose(index, format_args!("the server is not reading, and {unsent} bytes are waiting for it"));
            }
            (_, Some(delay), _) => {
                self.absences.insert(index, delay);
                self.seats.enter(index, Stage::Closing);
                self.seats.all[index].link.iter_mut().for_each(Connection::close);
                self.carry_out_orders(index);
            }
            (None, None, Ok(_)) => {}
        }
    }

    /// Hands the ordered messages to the link, and gives the number of bytes still waiting there.
    fn send(&mut self, index: usize) -> Result<usize, Error> {
        let seat = &mut self.seats.all[index];
        let link = seat.link.as_mut().expect("only a connected bot gives orders");
        seat.spoke |= !self.orders.batch.frames.is_empty();
        let sent = link.send(&self.orders.batch, &mut self.scratch);
        self.orders.batch.clear();
        link.deadline().inspect(|&due| self.deadlines.hasten(index, due));
        match sent {
            Err(error @ Error::TooLarge) => Err(error),
            // The reason for an end may still be unread, so it is left to the read to report it.
            _ => Ok(link.queued_bytes()),
        }
    }

    /// The bot's connection is over, or could not be made.
    fn handle_end(&mut self, index: usize, error: Error) {
        match self.seats.all[index].stage {
            Stage::Lost | Stage::Away => return,
            _ if matches!(error, Error::BadFrame(_) | Error::BadControl(_)) => return self.lose(index, error),
            Stage::Closing => return self.seats.redial(index, self.absences.remove(&index).unwrap_or_default()),
            Stage::Dialling | Stage::LoggingIn | Stage::Playing => {}
        }
        // With orders of its own, so that what the hook sends goes nowhere.
        let (mut orders, tally) = (Orders::default(), &mut self.tally);
        let mut cx = Context { index, epoch: self.epoch, time: Instant::now(), orders: &mut orders, tally };
        self.scenario.on_disconnect(&mut self.bots[index], &error, &mut cx);
        match (orders.give_up, orders.reconnect) {
            (Some(reason), _) => self.lose(index, reason),
            (None, Some(delay)) => self.seats.redial(index, delay),
            (None, None) => self.lose(index, error),
        }
    }

    fn lose(&mut self, index: usize, cause: impl Display) {
        let session = self.seats.all[index].link.as_ref().and_then(Connection::session);
        let address = session.map_or(&self.route(index).address, Session::address).to_string();
        self.seats.enter(index, Stage::Lost);
        let check = if self.seats.all[index].has_played { CONNECTIONS } else { LOGINS };
        self.tally.fail(check, format_args!("bot {index} to {address}: {cause}"));
    }
}
