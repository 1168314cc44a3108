//! TCP under mio.
//!
//! One poller wakes the reactor, and holds only what needs a prompt answer. A playing client's socket sits in the
//! poller of its map's phase, which is asked just before that phase ticks, so its packets wake nobody.

use crate::link::{ConnectionId, Net, Phase, Port, Ready, Watch};
use mio::event::Event;
use mio::net::{TcpListener, TcpStream};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};
use slotmap::{Key, KeyData};
use socket2::{Domain, SockRef, TcpKeepalive, Type};
use std::io::{self, IoSlice, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::AsRawFd;
use std::time::Duration;

pub(super) struct Sockets {
    pub(super) prompt: Poll,
    phases: Vec<Poll>,
    events: Events,
}

pub(super) struct Socket {
    stream: TcpStream,
    watch: Option<Watch>,
}

impl Sockets {
    pub(super) fn new() -> io::Result<Self> {
        let phases = (0..Phase::COUNT).map(|_| Poll::new()).collect::<io::Result<_>>()?;
        Ok(Self { prompt: Poll::new()?, phases, events: Events::with_capacity(1024) })
    }
}

impl Socket {
    pub(super) fn new(stream: TcpStream, port: Port) -> Self {
        // These fail only on a connection that is already dead, which its first read will show.
        _ = stream.set_nodelay(true);
        _ = super::os::limit_unsent(&SockRef::from(&stream));
        if port == Port::Linda {
            // These clients may wait in silence for ever, so only the kernel can find one whose host has gone.
            let probes = TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(10));
            _ = SockRef::from(&stream).set_tcp_keepalive(&probes.with_retries(3));
        }
        Self { stream, watch: None }
    }
}

/// Binds with a queue long enough for a storm of logins, which mio's own `bind` lacks.
pub(super) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        // Lets `0.0.0.0` and `[::]` share a port, whatever the system's default.
        socket.set_only_v6(true)?;
    }
    socket.bind(&address.into())?;
    socket.listen(65_535)?;
    socket.set_nonblocking(true)?;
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
        socket.stream.read(buffer)
    }

    #[inline]
    fn write(&mut self, socket: &mut Socket, slices: &[IoSlice]) -> io::Result<usize> {
        match slices {
            [one] => socket.stream.write(one),
            many => SockRef::from(&socket.stream).send_vectored_with_flags(many, super::os::SEND_FLAGS),
        }
    }

    fn finish(&mut self, socket: &mut Socket) {
        _ = socket.stream.shutdown(Shutdown::Write);
    }

    fn watch(&mut self, socket: &mut Socket, id: ConnectionId, watch: Watch) -> io::Result<()> {
        let (fd, token) = (socket.stream.as_raw_fd(), Token(id.data().as_ffi() as usize));
        let change = |registry: &Registry, old: Option<Interest>, new| match (old, new) {
            _ if old == new => Ok(()),
            (None, Some(new)) => registry.register(&mut SourceFd(&fd), token, new),
            (Some(_), Some(new)) => registry.reregister(&mut SourceFd(&fd), token, new),
            (_, None) => registry.deregister(&mut SourceFd(&fd)),
        };
        let old = socket.watch.replace(watch);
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
