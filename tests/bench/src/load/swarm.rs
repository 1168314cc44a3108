//! The bots' sockets, all on one thread.

use super::check::{Checker, Tally};
use super::workload::{Audience, STAMP_BYTES, Workload};
use crate::wire::{ANNOUNCE, LOGIN, SAY, put_frame, split_frames};
use anyhow::{Context, Result, ensure};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use std::io::{ErrorKind, Read, Write};
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

/// Fewer than a server's accept backlog holds, so that no connection waits on a resent SYN.
const LOGINS_IN_FLIGHT_MAX: usize = 2000;
const LOGIN_PATIENCE: Duration = Duration::from_secs(40);
/// The swarm naps and polls rather than blocking in the poll, where the server would pay to wake it.
const NAP: Duration = Duration::from_micros(500);

struct Bot {
    stream: TcpStream,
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
    /// Connects every player to `port` on loopback, and returns once all are welcomed.
    pub fn log_in(port: u16, workload: Workload, audience: Audience) -> Result<Self> {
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
            swarm.connect(port, me).with_context(|| format!("cannot connect player {me} to 127.0.0.1:{port}"))?;
            swarm.await_welcomes((me + 1).saturating_sub(LOGINS_IN_FLIGHT_MAX))?;
        }
        swarm.await_welcomes(workload.players)?;
        Ok(swarm)
    }

    fn connect(&mut self, port: u16, me: usize) -> Result<()> {
        let mut stream = std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        let map = (self.workload.map_of(me) as u32).to_be_bytes();
        let name = format!("b{}x{me}", std::process::id());
        let (name_length, null_password) = ([0x81 + name.len() as u8], [0x80]);
        self.out.clear();
        put_frame(&mut self.out, LOGIN, &[&map, &name_length, name.as_bytes(), &null_password]);
        stream.write_all(&self.out)?;
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        let mut stream = TcpStream::from_std(stream);
        self.poll.registry().register(&mut stream, Token(me), Interest::READABLE)?;
        let checker = Checker::new(self.workload, self.audience, me);
        self.bots.push(Bot { stream, pending: Vec::new(), sent: 0, checker });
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
            let _ = bot.stream.write_all(&self.out);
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
            self.bots[event.token().0].receive(&mut self.scratch, &mut self.tally, self.epoch);
        }
        Ok(())
    }
}

impl Bot {
    fn receive(&mut self, scratch: &mut [u8], tally: &mut Tally, epoch: Instant) {
        loop {
            let count = match self.stream.read(scratch) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Ok(0) | Err(_) => return tally.closed += 1,
                Ok(count) => count,
            };
            split_frames(&mut self.pending, &scratch[..count], |op, fields| {
                self.checker.handle_message(op, fields, tally, || micros_since(epoch));
            });
            if count < scratch.len() {
                return;
            }
        }
    }
}

/// Wraps every 71 minutes, which differences survive.
fn micros_since(epoch: Instant) -> u32 {
    epoch.elapsed().as_micros() as u32
}
