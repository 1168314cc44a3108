//! The choices that are made before connecting.

use std::path::PathBuf;
use std::time::Duration;

use crate::protocol::control::ACK_EVERY_BYTES;
use crate::protocol::enet::Settings;
use crate::{Error, Scheme};

/// How to connect. The defaults suit every transport.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// Whether to use control frames, which bring resuming, moves between shards, the clock and close reasons. It is on
    /// by default. Turn it off for a server that knows only plain frames.
    pub resume: bool,
    /// The longest to try to resume, if the shard offers longer: no limit by default. With zero, a drop ends it.
    pub grace_max: Duration,
    /// With this much sent and not acknowledged, [`Client::send`](crate::Client::send) waits: 4 MiB by default.
    pub replay_bytes_max: usize,
    /// A PEM file of the certificates to trust in place of the system's: an authority's, or the server's own if that
    /// is self-signed. It is refused on transports without TLS.
    pub ca: Option<PathBuf>,
    /// Whether ENet datagrams carry a CRC32, in both directions. It is refused on other transports.
    pub checksum: bool,
    /// How long the server may be silent before the connection counts as dropped: 15 seconds by default. A plain
    /// stream has no pings, and ignores this.
    pub silence_max: Duration,
    /// A bad network to test with. It is refused on other transports than ENet.
    pub impairment: Impairment,
}

/// What the client itself does to datagrams, in each direction. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Impairment {
    /// The share that is dropped, from 0 to 100.
    pub loss_percent: f64,
    /// How long each is held, up to a minute. A round trip takes twice this much longer.
    pub delay: Duration,
    /// The share that is held for up to 150 ms more, so that later ones overtake them. From 0 to 100.
    pub reorder_percent: f64,
    /// Decides the fate of the first datagram, the second and so on. What each one holds depends on timing.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            resume: true,
            grace_max: Duration::MAX,
            replay_bytes_max: 4 << 20,
            ca: None,
            checksum: false,
            silence_max: Settings::default().timeout,
            impairment: Impairment::default(),
        }
    }
}

impl Options {
    /// The defaults, with [`resume`](Self::resume) off.
    pub fn plain() -> Self {
        Self { resume: false, ..Self::default() }
    }

    pub(crate) fn check(&self, scheme: Scheme) -> Result<(), Error> {
        let Impairment { loss_percent, delay, reorder_percent, .. } = self.impairment;
        let fault = if ![loss_percent, reorder_percent].iter().all(|percent| (0.0..=100.0).contains(percent)) {
            "loss and reordering must be from 0 to 100 percent"
        } else if delay > Duration::from_secs(60) {
            "the delay must be a minute at most"
        } else if self.silence_max.is_zero() {
            "`silence_max` must be above zero"
        } else if (self.replay_bytes_max as u64) < ACK_EVERY_BYTES {
            "`replay_bytes_max` must be at least 8192, which is how often a server acknowledges"
        } else if !scheme.is_encrypted() && self.ca.is_some() {
            "certificates are for TLS, so they need a tls:// or wss:// address"
        } else if scheme != Scheme::Enet && self.impairment.is_active() {
            "loss, delay and reordering act on datagrams, so they need an enet:// address"
        } else if scheme != Scheme::Enet && self.checksum {
            "the checksum is ENet's, so it needs an enet:// address"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(fault.into()))
    }
}

impl Impairment {
    pub(crate) fn is_active(&self) -> bool {
        *self != Self { seed: self.seed, ..Self::default() }
    }
}
