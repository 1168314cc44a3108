//! Keeps the stage that each bot's connection has reached: who dials next, and who has taken too long.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Plan;
use super::timers::Timers;
use crate::connection::Connection;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// It has no connection, and is waiting to dial.
    Away,
    Dialling,
    LoggingIn,
    Playing,
    /// It has asked to reconnect, and is delivering what it sent.
    Closing,
    Lost,
}

pub(super) struct Seat {
    pub(super) link: Option<Connection>,
    pub(super) stage: Stage,
    /// Whether it has sent anything since its last keep-alive turn.
    pub(super) spoke: bool,
    pub(super) has_played: bool,
    /// How often it has dialled again, which wraps.
    pub(super) redials: u16,
}

/// A bot whose time is up.
pub(super) enum Overdue {
    /// For its first login, however many connections that took.
    FirstLogin(usize),
    /// For closing, or for logging in again.
    Return(usize),
}

pub(super) struct Seats {
    /// One for each bot dialled so far.
    pub(super) all: Vec<Seat>,
    /// The bots that have logged in at least once, those that are playing now, and those that are lost.
    pub(super) logins: usize,
    pub(super) playing: usize,
    pub(super) lost: usize,
    players: usize,
    timeout: Duration,
    /// How many more logins may be in flight.
    room: usize,
    /// Who was first dialled when, oldest first, until the first login is over.
    dialled: VecDeque<(usize, Instant)>,
    returns: Timers,
    /// When each bot that is away may dial.
    delays: Timers,
}

impl Seats {
    pub(super) fn new(plan: &Plan) -> Self {
        let (logins, playing, lost, dialled, returns, delays) = Default::default();
        let (players, timeout, room) = (plan.players, plan.timeout, plan.logins_at_once);
        Self {
            all: Vec::with_capacity(players),
            logins,
            playing,
            lost,
            players,
            timeout,
            room,
            dialled,
            returns,
            delays,
        }
    }

    pub(super) fn is_logging_in(&self) -> bool {
        self.all.len() < self.players || !self.dialled.is_empty()
    }

    /// When a bot may next dial again, if there is room for its login.
    pub(super) fn next_redial(&self) -> Option<Instant> {
        self.delays.next().filter(|_| self.room > 0)
    }

    /// Moves the next bot to `Dialling`, if there is room for its login. Tells whether it has dialled before.
    pub(super) fn poll_dial(&mut self, now: Instant) -> Option<(usize, bool)> {
        let again = (self.room > 0).then(|| self.delays.poll(now))?;
        let index = again.or(Some(self.all.len()).filter(|&next| next < self.players))?;
        if again.is_none() {
            self.all.push(Seat { link: None, stage: Stage::Away, spoke: true, has_played: false, redials: 0 });
            self.dialled.push_back((index, now));
        }
        self.all[index].redials = self.all[index].redials.wrapping_add(again.is_some().into());
        self.enter(index, Stage::Dialling);
        Some((index, again.is_some()))
    }

    pub(super) fn poll_overdue(&mut self, now: Instant) -> Option<Overdue> {
        while self.dialled.pop_front_if(|(index, _)| self.all[*index].is_past_first_login()).is_some() {}
        let first = self.dialled.pop_front_if(|(_, since)| now.duration_since(*since) >= self.timeout);
        first.map(|(index, _)| Overdue::FirstLogin(index)).or_else(|| self.returns.poll(now).map(Overdue::Return))
    }

    /// Drops the bot's connection, and has it dial again after `delay`.
    pub(super) fn redial(&mut self, index: usize, delay: Duration) {
        self.enter(index, Stage::Away);
        self.delays.set(index, Instant::now().checked_add(delay));
    }

    /// Every change of stage goes through here, which keeps the counts and the deadlines.
    pub(super) fn enter(&mut self, index: usize, stage: Stage) {
        let seat = &mut self.all[index];
        let before = std::mem::replace(&mut seat.stage, stage);
        let in_flight = |stage| usize::from(matches!(stage, Stage::Dialling | Stage::LoggingIn));
        self.room = self.room + in_flight(before) - in_flight(stage);
        self.playing = self.playing + usize::from(stage == Stage::Playing) - usize::from(before == Stage::Playing);
        match stage {
            Stage::Dialling if !seat.has_played => {}
            Stage::Dialling | Stage::Closing => self.returns.set(index, Instant::now().checked_add(self.timeout)),
            Stage::LoggingIn => {}
            Stage::Playing => {
                self.logins += usize::from(!std::mem::replace(&mut seat.has_played, true));
                self.returns.set(index, None);
            }
            Stage::Away | Stage::Lost => {
                seat.link = None;
                self.lost += usize::from(stage == Stage::Lost);
                self.returns.set(index, None);
                self.delays.set(index, None);
            }
        }
    }
}

impl Seat {
    fn is_past_first_login(&self) -> bool {
        self.has_played || self.stage == Stage::Lost
    }
}
