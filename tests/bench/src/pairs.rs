//! One load generator for the Linda port and for Redis: each connection puts a value and takes it back, and checks it.

use crate::{peer, sys};
use anyhow::{Context, Result, bail, ensure};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::time::{Duration, Instant};

const VALUE_BYTES: usize = 32;
const PATIENCE: Duration = Duration::from_secs(10);

/// Which protocol to speak.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    /// `o` and `i`.
    Linda,
    /// RPUSH and LPOP.
    Redis,
}

/// Bytes to send in one write, and the bytes that must come back before the next.
#[derive(Default)]
struct Exchange {
    request: Vec<u8>,
    reply: Vec<u8>,
}

fn packet(out: &mut Vec<u8>, mode: u8, id: u16, data: &[u8]) {
    let length = data.len() as u32;
    let parts: [&[u8]; 7] =
        [&(12 + length).to_be_bytes(), &[mode], &id.to_be_bytes(), &[0; 4], &length.to_be_bytes(), &[0], data];
    out.extend(parts.concat());
}

impl Exchange {
    /// Redis confirms every put. Linda does so only if asked, which a client that pipelines nothing must do.
    fn put(&mut self, dialect: Dialect, key: u16, value: &str, alone: bool) {
        if dialect == Dialect::Redis {
            self.request
                .extend(format!("*3\r\n$5\r\nRPUSH\r\n$5\r\n{key:05}\r\n${VALUE_BYTES}\r\n{value}\r\n").bytes());
            return self.reply.extend(b":1\r\n");
        }
        packet(&mut self.request, b'o', key, value.as_bytes());
        if alone {
            packet(&mut self.request, b'S', key, &[]);
            packet(&mut self.reply, b'N', key, &[]);
        }
    }

    fn take(&mut self, dialect: Dialect, key: u16, value: &str) {
        if dialect == Dialect::Redis {
            self.request.extend(format!("*2\r\n$4\r\nLPOP\r\n$5\r\n{key:05}\r\n").bytes());
            return self.reply.extend(format!("${VALUE_BYTES}\r\n{value}\r\n").bytes());
        }
        packet(&mut self.request, b'i', key, &[]);
        packet(&mut self.reply, b'a', key, value.as_bytes());
    }
}

/// Two rounds with different values, so that a stale reply cannot pass, in exchanges of `depth` operations.
fn script(dialect: Dialect, key: u16, depth: usize) -> Vec<Exchange> {
    let mut exchanges: Vec<Exchange> = Vec::new();
    for operation in 0..2 * depth.max(2) {
        if operation % depth == 0 {
            exchanges.push(Exchange::default());
        }
        let (exchange, value) = (&mut exchanges[operation / depth], format!("{key:05}{:027}", operation / 2));
        if operation % 2 == 0 {
            exchange.put(dialect, key, &value, depth == 1)
        } else {
            exchange.take(dialect, key, &value)
        }
    }
    exchanges
}

struct Connection {
    stream: TcpStream,
    script: Vec<Exchange>,
    exchanges: usize,
    /// How much of the present request has been written, and of its reply received.
    progress: (usize, usize),
}

impl Connection {
    /// Goes on until it has to wait for the server.
    fn advance(&mut self, scratch: &mut [u8]) -> Result<()> {
        let Exchange { reply, .. } = &self.script[self.exchanges % self.script.len()];
        while self.progress.1 < reply.len() {
            match self.stream.read(scratch) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return self.write(),
                Ok(0) => bail!("the server closed a connection"),
                read => {
                    let got = &scratch[..read?];
                    ensure!(reply[self.progress.1..].starts_with(got), "an unexpected reply: {}", got.escape_ascii());
                    self.progress.1 += got.len();
                }
            }
        }
        (self.exchanges, self.progress) = (self.exchanges + 1, (0, 0));
        self.write()
    }

    fn write(&mut self) -> Result<()> {
        let rest = &self.script[self.exchanges % self.script.len()].request[self.progress.0..];
        match if rest.is_empty() { Ok(0) } else { self.stream.write(rest) } {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            written => self.progress.0 += written?,
        }
        Ok(())
    }
}

/// Connections that each keep one exchange in flight, on a key of their own.
pub struct Pairs {
    poll: Poll,
    connections: Vec<Connection>,
    depth: usize,
}

impl Pairs {
    /// Connects to a server that may still be starting. `depth` is 1 or even.
    pub fn connect(port: u16, dialect: Dialect, connections: u16, depth: usize) -> Result<Self> {
        ensure!(depth == 1 || (depth > 0 && depth.is_multiple_of(2)), "the depth must be 1 or even");
        let (poll, start) = (Poll::new()?, Instant::now());
        let connect = |key: u16| {
            let stream = loop {
                match std::net::TcpStream::connect(SocketAddr::new(peer::ADDRESS.ip(), port)) {
                    Err(_) if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(20)),
                    connected => break connected.context("cannot connect")?,
                }
            };
            stream.set_nodelay(true).and(stream.set_nonblocking(true))?;
            let mut stream = TcpStream::from_std(stream);
            poll.registry().register(&mut stream, Token(key.into()), Interest::READABLE | Interest::WRITABLE)?;
            Ok(Connection { stream, script: script(dialect, key, depth), exchanges: 0, progress: (0, 0) })
        };
        Ok(Self { connections: (0..connections).map(connect).collect::<Result<_>>()?, poll, depth })
    }

    /// Runs for `span`, and tells how many pairs were completed.
    pub fn run(&mut self, span: Duration) -> Result<f64> {
        let (mut events, mut scratch) = (Events::with_capacity(1024), vec![0; 1 << 16]);
        let (start, before) = (Instant::now(), self.pairs());
        while start.elapsed() < span {
            self.poll.poll(&mut events, Some(PATIENCE))?;
            ensure!(!events.is_empty(), "the server stopped answering");
            events.iter().try_for_each(|event| self.connections[event.token().0].advance(&mut scratch))?;
        }
        Ok(self.pairs() - before)
    }

    /// Runs for `span`. Gives the pairs a second, and the shares of a core that `server` and this process used.
    pub fn measure(&mut self, server: u32, span: Duration) -> Result<[f64; 3]> {
        let cpu = || anyhow::Ok([sys::cpu_time(server)?, sys::cpu_time(std::process::id())?]);
        let (start, before) = (Instant::now(), cpu()?);
        let (pairs, after, took) = (self.run(span)?, cpu()?, start.elapsed());
        let share = |index: usize| (after[index] - before[index]).div_duration_f64(took);
        Ok([pairs / took.as_secs_f64(), share(0), share(1)])
    }

    fn pairs(&self) -> f64 {
        (self.connections.iter().map(|connection| connection.exchanges).sum::<usize>() * self.depth) as f64 / 2.0
    }
}

/// A loopback port that was free a moment ago, for a server that cannot tell which one it picked.
pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind(peer::ADDRESS)?.local_addr()?.port())
}
