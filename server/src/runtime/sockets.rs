//! The real network: TCP under mio, and ENet beside it.
//!
//! One poller wakes the reactor, and holds only what needs a prompt answer. A playing client's socket sits in the
//! poller of its map's phase, which is asked just before that phase ticks, so its packets wake nobody.

use super::enet::Enet;
use super::stream::{self, JOINED_BYTES_MAX, Stream};
use crate::config::Settings;
use crate::link::{ConnectionId, Memory, Net, Phase, Port, Ready, Watch};
use crate::protocol::Delivery;
use crate::protocol::enet::{Bytes, PeerKey};
use crate::{Reason, Result, Stats};
use anyhow::Context as _;
use mio::event::Event;
use mio::net::{TcpListener, TcpStream};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};
use slotmap::{Key, KeyData};
use socket2::{Domain, SockRef, TcpKeepalive, Type};
use std::io::{self, ErrorKind, IoSlice, Read};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::AsRawFd;
use std::time::Duration;

pub(super) struct Sockets {
    pub(super) prompt: Poll,
    pub(super) enet: Enet,
    phases: Vec<Poll>,
    events: Events,
    /// Streams that have just come, whose layers may hold input that no poller knows of.
    pub(super) fresh: Vec<Ready>,
    /// What the streams hold for their sockets.
    unsent_bytes: usize,
    joined: Vec<u8>,
}

pub(super) enum Socket {
    Tcp(TcpStream, Option<Watch>),
    Stream(Box<Stream>),
    Enet(PeerKey),
    Vacant,
}

impl Sockets {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let poller = || Poll::new().context("cannot make the pollers");
        let (prompt, phases) = (poller()?, (0..Phase::COUNT).map(|_| poller()).collect::<Result<_>>()?);
        Ok(Self {
            enet: Enet::bind(settings, prompt.registry())?,
            prompt,
            phases,
            events: Events::with_capacity(1024),
            fresh: Vec::new(),
            unsent_bytes: 0,
            joined: Vec::with_capacity(JOINED_BYTES_MAX),
        })
    }

    /// Uses a stream, and counts what it then holds.
    #[inline]
    fn on<T>(&mut self, stream: &mut Stream, act: impl FnOnce(&mut Stream, &mut Vec<u8>) -> T) -> T {
        let (before, outcome) = (stream.pipe.memory(), act(stream, &mut self.joined));
        self.unsent_bytes = self.unsent_bytes + stream.pipe.memory() - before;
        outcome
    }
}

impl From<Stream> for Socket {
    /// One that only had a PROXY header is plain from now on.
    fn from(stream: Stream) -> Self {
        if stream.is_plain() { Self::Tcp(stream.pipe.tcp, None) } else { Self::Stream(Box::new(stream)) }
    }
}

/// These fail only on a connection that is already dead, which its first read will show.
pub(super) fn tune(stream: &TcpStream, port: Port) {
    _ = stream.set_nodelay(true);
    _ = super::os::limit_unsent(&SockRef::from(stream));
    if port == Port::Linda {
        // These clients may wait in silence for ever, so only the kernel can find one whose host has gone.
        let probes = TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(10));
        _ = SockRef::from(stream).set_tcp_keepalive(&probes.with_retries(3));
    }
}

/// A non-blocking socket for listening on `address`.
pub(super) fn open(address: SocketAddr, kind: Type) -> io::Result<socket2::Socket> {
    let socket = socket2::Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        // Lets `0.0.0.0` and `[::]` share a port, whatever the system's default.
        socket.set_only_v6(true)?;
    }
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Binds with a queue long enough for a storm of logins, which mio's own `bind` lacks.
pub(super) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = open(address, Type::STREAM)?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    socket.listen(65_535)?;
    Ok(TcpListener::from_std(socket.into()))
}

/// A connection's token has its generation, which is odd, in the high half. Small numbers are free for others.
pub(super) fn ready(event: &Event) -> Ready {
    let hangup = event.is_read_closed() || event.is_error();
    Ready {
        id: KeyData::from_ffi(event.token().0 as u64).into(),
        readable: event.is_readable() || hangup,
        hangup,
        writable: event.is_writable() || event.is_write_closed() || event.is_error(),
    }
}

impl Net for Sockets {
    type Socket = Socket;

    #[inline]
    fn read(&mut self, socket: &mut Socket, buffer: &mut [u8]) -> io::Result<usize> {
        match socket {
            Socket::Tcp(stream, _) => stream.read(buffer),
            Socket::Enet(key) => self.enet.read(*key, buffer),
            Socket::Stream(stream) => self.on(stream, |stream, _| stream.read(buffer)),
            Socket::Vacant => Err(ErrorKind::WouldBlock.into()),
        }
    }

    #[inline]
    fn write(&mut self, socket: &mut Socket, slices: &[IoSlice]) -> io::Result<usize> {
        match socket {
            Socket::Tcp(tcp, _) => stream::send(tcp, slices),
            Socket::Stream(stream) => self.on(stream, |stream, joined| stream.write(slices, joined)),
            Socket::Enet(_) | Socket::Vacant => Err(ErrorKind::WouldBlock.into()),
        }
    }

    fn vacant() -> Socket {
        Socket::Vacant
    }

    #[inline]
    fn is_layered(socket: &Socket) -> bool {
        matches!(socket, Socket::Stream(_))
    }

    #[inline]
    fn has_more(socket: &Socket) -> bool {
        matches!(socket, Socket::Stream(stream) if stream.has_more())
    }

    fn take_pinged(&mut self, socket: &mut Socket) -> bool {
        if let Socket::Stream(stream) = socket { stream.take_pinged() } else { false }
    }

    fn flush(&mut self, socket: &mut Socket) -> bool {
        if let Socket::Stream(stream) = socket { self.on(stream, |stream, _| stream.flush()) } else { false }
    }

    fn note_close(&mut self, socket: &mut Socket, reason: &Reason) {
        if let Socket::Stream(stream) = socket {
            stream.note_close(reason);
        }
    }

    #[inline]
    fn carries_packets(socket: &Socket) -> bool {
        matches!(socket, Socket::Enet(_))
    }

    #[inline]
    fn send_packets<'a>(
        &mut self,
        socket: &mut Socket,
        frames: &mut impl Iterator<Item = (&'a [u8], Delivery)>,
        all: bool,
        keep: impl Fn(&[u8]) -> Bytes,
    ) -> usize {
        let Socket::Enet(key) = socket else { unreachable!("a stream is sent no packets") };
        self.enet.send(*key, frames, all, keep)
    }

    #[inline]
    fn is_busy(&self, socket: &Socket) -> bool {
        match socket {
            Socket::Tcp(..) | Socket::Vacant => false,
            Socket::Stream(stream) => !stream.pipe.is_clear(),
            Socket::Enet(key) => self.enet.is_busy(*key),
        }
    }

    #[inline]
    fn memory(&self) -> Memory {
        Memory { output: self.enet.memory.output + self.unsent_bytes, ..self.enet.memory }
    }

    fn memory_of(&self, socket: &Socket) -> Memory {
        match socket {
            Socket::Tcp(..) | Socket::Vacant => Memory::default(),
            Socket::Stream(stream) => Memory { input: 0, output: stream.pipe.memory() },
            Socket::Enet(key) => self.enet.memory_of(*key),
        }
    }

    fn finish(&mut self, socket: &mut Socket) -> bool {
        match socket {
            Socket::Tcp(stream, _) => _ = stream.shutdown(Shutdown::Write),
            Socket::Enet(key) => return self.enet.finish(*key),
            Socket::Stream(stream) => return self.on(stream, |stream, _| stream.finish()),
            Socket::Vacant => {}
        }
        true
    }

    fn close(&mut self, socket: Socket) {
        match socket {
            Socket::Enet(key) => self.enet.close(key),
            Socket::Stream(mut stream) => {
                self.unsent_bytes -= stream.pipe.memory();
                stream.finish();
            }
            Socket::Tcp(..) | Socket::Vacant => {}
        }
    }

    fn add_to(&self, stats: &mut Stats) {
        stats.backlog_bytes += self.unsent_bytes;
        self.enet.add_to(stats);
    }

    fn watch(&mut self, socket: &mut Socket, id: ConnectionId, watch: Watch) -> io::Result<()> {
        let (fd, old) = match socket {
            Socket::Tcp(stream, old) => (stream.as_raw_fd(), old.replace(watch)),
            Socket::Stream(stream) => {
                self.fresh.extend(stream.watch.is_none().then_some(Ready {
                    id,
                    readable: true,
                    hangup: false,
                    writable: false,
                }));
                (stream.pipe.tcp.as_raw_fd(), stream.watch.replace(watch))
            }
            Socket::Vacant => return Ok(()),
            Socket::Enet(key) => {
                self.enet.watch(*key, id, watch);
                return Ok(());
            }
        };
        let token = Token(id.data().as_ffi() as usize);
        let change = |registry: &Registry, old: Option<Interest>, new| match (old, new) {
            _ if old == new => Ok(()),
            (None, Some(new)) => registry.register(&mut SourceFd(&fd), token, new),
            (Some(_), Some(new)) => registry.reregister(&mut SourceFd(&fd), token, new),
            (_, None) => registry.deregister(&mut SourceFd(&fd)),
        };
        change(self.prompt.registry(), old.and_then(prompt_interest), prompt_interest(watch))?;
        let old_phase = old.and_then(|old| old.phase);
        if old_phase != watch.phase {
            let registry = |phase: Phase| self.phases[usize::from(phase.0)].registry();
            old_phase.map_or(Ok(()), |phase| change(registry(phase), Some(Interest::READABLE), None))?;
            watch.phase.map_or(Ok(()), |phase| change(registry(phase), None, Some(Interest::READABLE)))?;
        }
        Ok(())
    }

    fn poll_phase(&mut self, phase: Phase, mut each: impl FnMut(Ready)) {
        self.enet.poll_phase(phase, &mut each);
        // Clients that keep sending become ready again, so the rounds are bounded. The rest wait for the next tick.
        const ROUNDS_MAX: usize = 256;
        for _ in 0..ROUNDS_MAX {
            let polled = self.phases[usize::from(phase.0)].poll(&mut self.events, Some(Duration::ZERO));
            let count = self.events.iter().map(|event| each(ready(event))).count();
            if polled.is_ok() && count < self.events.capacity() {
                return;
            }
        }
    }
}

fn prompt_interest(watch: Watch) -> Option<Interest> {
    match (watch.phase, watch.writable) {
        (None, false) => Some(Interest::READABLE),
        (None, true) => Some(Interest::READABLE | Interest::WRITABLE),
        (Some(_), true) => Some(Interest::WRITABLE),
        (Some(_), false) => None,
    }
}
