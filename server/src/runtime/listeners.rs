//! Accepts connections, and backs off while the process has no descriptors to accept them with.

use super::sockets::{self, Socket};
use crate::Result;
use crate::config::Settings;
use crate::link::Port;
use anyhow::Context as _;
use mapbound_scene::host::LogGate;
use mio::net::TcpListener;
use mio::{Interest, Registry, Token};
use std::io::ErrorKind;
use std::iter::repeat;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

/// The token of every listener.
pub(super) const LISTENER: Token = Token(1);

/// How many connections one turn of the reactor accepts on each listener, so that ticks stay on time in a storm.
const ACCEPTS_MAX: usize = 128;

const RETRY_AFTER: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Listeners {
    sockets: Vec<(TcpListener, Port)>,
    /// When to accept next. Readiness is edge-triggered, so connections left waiting would raise no new event.
    pub(super) due: Option<Duration>,
    failures_logged: LogGate,
}

impl Listeners {
    pub(super) fn bind(settings: &Settings, registry: &Registry) -> Result<Self> {
        let bind = |(&address, port): (&SocketAddr, Port)| {
            let mut listener = sockets::listen(address).with_context(|| format!("cannot listen on {address}"))?;
            registry.register(&mut listener, LISTENER, Interest::READABLE)?;
            Ok((listener, port))
        };
        let all = settings
            .net
            .listen
            .iter()
            .zip(repeat(Port::Game))
            .chain(settings.linda.listen.iter().zip(repeat(Port::Linda)));
        Ok(Self { sockets: all.map(bind).collect::<Result<_>>()?, ..Self::default() })
    }

    pub(super) fn addresses(&self, port: Port) -> std::io::Result<Vec<SocketAddr>> {
        self.sockets.iter().filter(|it| it.1 == port).map(|it| it.0.local_addr()).collect()
    }

    pub(super) fn handle_ready(&mut self, now: Duration) {
        self.due.get_or_insert(now);
    }

    pub(super) fn accept_due(&mut self, now: Duration, mut each: impl FnMut(Socket, IpAddr, Port)) {
        if self.due.take_if(|due| *due <= now).is_none() {
            return;
        }
        'listeners: for (listener, port) in &self.sockets {
            for _ in 0..ACCEPTS_MAX {
                match listener.accept() {
                    Ok((stream, address)) => each(Socket::tcp(stream, *port), address.ip(), *port),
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
