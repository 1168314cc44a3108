//! A crowd that starts TLS handshakes at the top of each second.
//!
//! Each newcomer sends the same ClientHello and leaves once it is answered, by when the server has done its key
//! exchange and its signature. The client's half would take as long again, and would hold up the bots on this thread.

use super::link::Route;
use anyhow::{Context, Result, bail, ensure};
use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

/// So few that the bots are not kept waiting.
const STARTS_A_TURN_MAX: usize = 16;
/// Fewer than a server's accept backlog holds, so that connecting never blocks.
const WAITING_MAX: usize = 2000;
/// The first byte of a TLS record that is part of a handshake.
const HANDSHAKE: u8 = 22;

pub(super) struct Burst {
    address: SocketAddr,
    hello: Vec<u8>,
    size: usize,
    /// Oldest first.
    waiting: VecDeque<TcpStream>,
    pub answered: usize,
}

impl Burst {
    pub fn new(route: &Route, size: usize) -> Result<Self> {
        let mut hello = Vec::new();
        route.start_tls()?.context("a burst of handshakes needs --tls")?.write_tls(&mut hello)?;
        Ok(Self { address: route.address, hello, size, waiting: VecDeque::new(), answered: 0 })
    }

    /// Starts some of the handshakes that are due by `elapsed`.
    pub fn start_due(&mut self, elapsed: Duration) -> Result<()> {
        let due = self.size.saturating_mul(elapsed.as_secs() as usize + 1) - self.answered - self.waiting.len();
        for _ in 0..due.min(STARTS_A_TURN_MAX).min(WAITING_MAX - self.waiting.len()) {
            let mut stream = TcpStream::connect(self.address).context("cannot connect for a handshake")?;
            stream.write_all(&self.hello)?;
            stream.set_nonblocking(true)?;
            self.waiting.push_back(stream);
        }
        Ok(())
    }

    /// Closes the connections that have been answered. Their unread bytes make that a reset, which frees the port.
    pub fn receive(&mut self) -> Result<()> {
        while let Some(mut stream) = self.waiting.front() {
            let mut first = [0];
            match stream.read(&mut first) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Ok(1) if first == [HANDSHAKE] => self.answered += 1,
                _ => bail!("the server refused a handshake, after it had answered {}", self.answered),
            }
            self.waiting.pop_front();
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn verdict(&self) -> Result<()> {
        ensure!(self.is_over(), "{} handshakes were never answered", self.waiting.len());
        Ok(())
    }
}
