//! Accepts connections, and backs off while the process has no descriptors to accept them with.

use super::door::{Door, Visitor};
use super::reactor::Postbox;
use super::sockets::{self, Socket};
use super::stream::Stream;
use crate::link::Port;
use crate::{Config, Result};
use anyhow::Context as _;
use ipnet::IpNet;
use mapbound_scene::host::LogGate;
use mio::net::TcpListener;
use mio::{Interest, Registry, Token};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

/// The token of every listener.
pub(super) const LISTENER: Token = Token(1);

/// How many connections one turn of the reactor accepts on each listener, so that ticks stay on time in a storm.
const ACCEPTS_MAX: usize = 128;

const DOOR_RETRY_AFTER: Duration = Duration::from_millis(5);
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// What a listener is for, and what its clients speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entrance {
    pub(super) scheme: &'static str,
    port: Port,
    pub(super) tls: bool,
    pub(super) websocket: bool,
}

#[derive(Default)]
pub(super) struct Listeners {
    sockets: Vec<(TcpListener, Entrance)>,
    /// Only if some connection may need a handshake.
    pub(super) door: Option<Door>,
    proxies: Vec<IpNet>,
    /// When to accept next. Readiness is edge-triggered, so connections left waiting would raise no new event.
    pub(super) due: Option<Duration>,
    failures_logged: LogGate,
}

impl Listeners {
    pub(super) fn bind(
        config: &Config,
        files: BTreeMap<String, &'static [u8]>,
        registry: &Registry,
        postbox: &Postbox,
    ) -> Result<Self> {
        let (settings, mut sockets) = (&config.settings, Vec::new());
        let entrance = |scheme, port, tls, websocket| Entrance { scheme, port, tls, websocket };
        for (addresses, entrance) in [
            (&settings.net.listen, entrance("tcp", Port::Game, false, false)),
            (&settings.tls.listen, entrance("tls", Port::Game, true, false)),
            (&settings.ws.listen, entrance("ws", Port::Game, false, true)),
            (&settings.tls.ws_listen, entrance("wss", Port::Game, true, true)),
            (&settings.linda.listen, entrance("linda", Port::Linda, false, false)),
        ] {
            for &address in addresses {
                let mut listener = sockets::listen(address).with_context(|| format!("cannot listen on {address}"))?;
                registry.register(&mut listener, LISTENER, Interest::READABLE)?;
                sockets.push((listener, entrance));
            }
        }
        let proxies = settings.net.proxies.clone();
        let needs_door = !proxies.is_empty() || sockets.iter().any(|(_, it)| it.tls || it.websocket);
        let door = needs_door.then(|| Door::start(config, files, postbox)).transpose()?;
        Ok(Self { sockets, door, proxies, due: None, failures_logged: LogGate::default() })
    }

    /// Each listener's scheme and address.
    pub(super) fn addresses(&self) -> std::io::Result<Vec<(&'static str, SocketAddr)>> {
        self.sockets.iter().map(|(socket, entrance)| Ok((entrance.scheme, socket.local_addr()?))).collect()
    }

    pub(super) fn handle_ready(&mut self, now: Duration) {
        self.due.get_or_insert(now);
    }

    pub(super) fn accept_due(&mut self, now: Duration, mut each: impl FnMut(Socket, IpAddr, Port)) {
        if self.due.take_if(|due| *due <= now).is_none() {
            return;
        }
        'listeners: for &(ref listener, entrance @ Entrance { port, .. }) in &self.sockets {
            let (layered, may_be_proxied) =
                (entrance.tls || entrance.websocket, port == Port::Game && !self.proxies.is_empty());
            let door = self.door.as_ref().filter(|_| layered || may_be_proxied);
            for _ in 0..ACCEPTS_MAX {
                if door.is_some_and(Door::is_full) {
                    self.due.get_or_insert(now + DOOR_RETRY_AFTER);
                    continue 'listeners;
                }
                match listener.accept() {
                    Ok((stream, address)) => {
                        sockets::tune(&stream, port);
                        let (address, proxied) =
                            (address.ip(), self.proxies.iter().any(|it| it.contains(&address.ip())));
                        match door.filter(|_| layered || proxied) {
                            Some(door) => door.lend(Visitor::new(Stream::new(stream), address, entrance, proxied)),
                            None => each(Socket::Tcp(stream, None), address, port),
                        }
                    }
                    Err(error) if error.kind() == ErrorKind::WouldBlock => continue 'listeners,
                    Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                    Err(error) => {
                        if let Some(suppressed) = self.failures_logged.admit(now) {
                            tracing::warn!(%error, suppressed, "cannot accept; clients wait (see `ulimit -n`)");
                        }
                        self.due = Some(now + RETRY_AFTER);
                        return;
                    }
                }
            }
            self.due = Some(now);
        }
    }
}
