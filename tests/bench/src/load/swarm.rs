//! The bots' sockets, all on one thread.

use super::check::{Checker, Tally};
use super::link::{Link, Route};
use super::resume::Session;
use super::workload::{Audience, STAMP_BYTES, Workload};
use crate::wire::{ANNOUNCE, LOGIN, SAY, put_frame, split_frames};
use anyhow::{Context, Result, ensure};
use mio::{Events, Interest, Poll, Token};
use std::io;
use std::time::{Duration, Instant};

/// Fewer than a server's accept backlog holds, so that no connection waits on a resent SYN.
const LOGINS_IN_FLIGHT_MAX: usize = 2000;
const LOGIN_PATIENCE: Duration = Duration::from_secs(40);
/// The swarm naps and polls rather than blocking in the poll, where the server would pay to wake it.
const NAP: Duration = Duration::from_micros(500);

struct Bot {
    link: Link,
    session: Option<Session>,
    pending: Vec<u8>,
    sent: u32,
    checker: Checker,
}

pub(super) struct Swarm {
    pub tally: Tally,
    workload: Workload,
    audience: Audience,
    bots: Vec<Bot>,
    poll: Poll,
    events: Events,
    epoch: Instant,
    messages_sent: usize,
    padding: Vec<u8>,
    scratch: Vec<u8>,
    out: Vec<u8>,
}

impl Swarm {
    /// Connects every player along `route`, and returns once all are welcomed.
    pub fn log_in(route: &Route, workload: Workload, audience: Audience, resumable: bool) -> Result<Self> {
        let mut swarm = Self {
            tally: Tally::default(),
            workload,
            audience,
            bots: Vec::new(),
            poll: Poll::new()?,
            events: Events::with_capacity(4096),
            epoch: Instant::now(),
            messages_sent: 0,
            padding: vec![0; workload.payload - STAMP_BYTES],
            scratch: vec![0; 1 << 20],
            out: Vec::new(),
        };
        for me in 0..workload.players {
            swarm
                .connect(route, me, resumable)
                .with_context(|| format!("cannot connect player {me} to {}", route.address))?;
            swarm.await_welcomes((me + 1).saturating_sub(LOGINS_IN_FLIGHT_MAX))?;
        }
        swarm.await_welcomes(workload.players)?;
        let refused = |bot: &Bot| bot.session.as_ref().is_some_and(|session| !session.is_resumable);
        ensure!(!swarm.bots.iter().any(refused), "the server did not make the sessions resumable");
        Ok(swarm)
    }

    fn connect(&mut self, route: &Route, me: usize, resumable: bool) -> Result<()> {
        let mut link = route.connect()?;
        let map = (self.workload.map_of(me) as u32).to_be_bytes();
        let name = format!("b{}x{me}", std::process::id());
        let (name_length, null_password) = ([0x81 + name.len() as u8], [0x80]);
        self.out.clear();
        let phase = me as f64 / self.workload.players as f64;
        let session = resumable.then(|| Session::start(&mut self.out, self.epoch.elapsed(), phase));
        put_frame(&mut self.out, LOGIN, &[&map, &name_length, name.as_bytes(), &null_password]);
        link.send(&self.out)?;
        self.poll.registry().register(&mut link.tcp, Token(me), Interest::READABLE)?;
        let checker = Checker::new(self.workload, self.audience, me);
        self.bots.push(Bot { link, session, pending: Vec::new(), sent: 0, checker });
        Ok(())
    }

    fn await_welcomes(&mut self, count: usize) -> Result<()> {
        while self.tally.welcomed < count {
            let welcomed = self.tally.welcomed;
            ensure!(self.epoch.elapsed() < LOGIN_PATIENCE, "only {welcomed} were welcomed in {LOGIN_PATIENCE:?}");
            self.receive()?;
            self.tally.verdict().context("the logins failed")?;
        }
        Ok(())
    }

    /// Sends, from each player in turn, whatever is due by `elapsed`. A slow server gets no less.
    pub fn send_due(&mut self, elapsed: Duration) {
        let due = elapsed.as_secs_f64() * self.workload.rate * self.workload.players as f64;
        let op = if self.audience == Audience::Everyone { SAY } else { ANNOUNCE };
        while (self.messages_sent as f64) < due {
            let me = self.messages_sent % self.workload.players;
            let bot = &mut self.bots[me];
            let stamp = [me as u32, bot.sent, micros_since(self.epoch)].map(u32::to_be_bytes);
            self.out.clear();
            put_frame(&mut self.out, op, &[stamp.as_flattened(), &self.padding]);
            // A message that the socket would not take is owed all the same, so the run fails.
            let _ = bot.link.send(&self.out);
            bot.sent += 1;
            self.messages_sent += 1;
            self.tally.owed += self.workload.recipients(me, self.audience) as u64;
        }
    }

    /// Naps, then reads and checks everything that has arrived.
    pub fn receive(&mut self) -> Result<()> {
        std::thread::sleep(NAP);
        self.poll.poll(&mut self.events, Some(Duration::ZERO))?;
        for event in &self.events {
            let bot = &mut self.bots[event.token().0];
            let received = bot.receive(&mut self.scratch, &mut self.tally, self.epoch);
            self.tally.closed += usize::from(received.and_then(|()| bot.answer(&mut self.out, self.epoch)).is_err());
        }
        Ok(())
    }
}

impl Bot {
    fn receive(&mut self, scratch: &mut [u8], tally: &mut Tally, epoch: Instant) -> io::Result<()> {
        self.link.receive(scratch, |bytes| {
            split_frames(&mut self.pending, bytes, |op, fields| {
                self.checker.handle_message(op, fields, tally, || micros_since(epoch));
                if let Some(session) = &mut self.session {
                    session.handle_message(op, fields);
                }
            });
        })
    }

    /// Sends the control frames that are due, in a write of their own as a browser would.
    fn answer(&mut self, out: &mut Vec<u8>, epoch: Instant) -> io::Result<()> {
        let Some(session) = &mut self.session else { return Ok(()) };
        out.clear();
        session.answer(out, epoch.elapsed());
        if out.is_empty() { Ok(()) } else { self.link.send(out) }
    }
}

/// Wraps every 71 minutes, which differences survive.
fn micros_since(epoch: Instant) -> u32 {
    epoch.elapsed().as_micros() as u32
}
