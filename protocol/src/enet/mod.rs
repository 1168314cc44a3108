//! ENet 1.3, for both ends of a connection: datagrams and the time in, datagrams and packets out.
//!
//! A [`Peer`] is one connection, and is all that a client needs. A [`Host`] is a server's many. Both write into
//! [`Datagrams`], which the caller sends. `docs/enet.md` says where this differs from libenet.
//!
//! ```
//! use mapbound_protocol::enet::{Datagrams, Host, Mode, Peer, Settings};
//! use std::time::Duration;
//!
//! let (now, mut heard) = (Duration::ZERO, Vec::new());
//! let mut server: Host<&str, ()> = Host::new(Settings::default(), 0x5EC2E7);
//! let (mut client, mut to_server) = (Peer::connect(Settings::default(), 7, now), Datagrams::default());
//! for _round_trip in 0..2 {
//!     client.flush(now, &mut to_server, (), |burst| _ = burst.send(0, Mode::Reliable, b"hello"));
//!     for (_, datagram) in to_server.iter() {
//!         server.handle_datagram(now, "client", datagram, |_, packet| {
//!             heard.push(packet.data.to_vec());
//!             true
//!         })?;
//!     }
//!     to_server.clear();
//!     while server.poll(now).is_some() {}
//!     server.out.iter().try_for_each(|(_, datagram)| client.handle_datagram(now, datagram, |_| true))?;
//!     server.out.clear();
//! }
//! assert_eq!(heard, [b"hello"]);
//! # Ok::<(), mapbound_protocol::enet::Fault>(())
//! ```

mod burst;
mod datagrams;
mod fragments;
mod gate;
mod host;
mod path;
mod peer;
mod receiver;
mod sender;
mod state;
mod wire;

pub use burst::{Burst, SendError};
pub use bytes::Bytes;
pub use datagrams::{Datagrams, Run};
pub use host::{Host, PeerKey};
pub use peer::Peer;
pub use state::{End, State};

use crate::{Delivery, Kind};
use std::ops::RangeInclusive;
use std::time::Duration;

/// The sizes of datagram that two ends may agree on.
pub const MTU: RangeInclusive<u16> = 576..=4096;

/// libenet leaves its checksum out of the MTU, so a datagram may be this much longer.
pub const MTU_EXCESS: usize = 4;

/// How a packet travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Once, and in its channel's order.
    Reliable,
    /// At most once, and never behind a later packet of its channel.
    Unreliable,
    /// At most once, in any order. One that needs fragments goes as [`Unreliable`](Self::Unreliable).
    Unsequenced,
}

/// A whole packet that has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    /// Its channel.
    pub channel: u8,
    /// How it came.
    pub mode: Mode,
    /// Its bytes.
    pub data: &'a [u8],
}

/// What one end asks for and accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// How many channels a client asks for, or a server grants at most. At least 1.
    pub channels: u8,
    /// The largest datagram, within [`MTU`]. The two ends use the smaller of theirs.
    pub mtu: u16,
    /// Whether a client adds and expects CRC32 checksums. A server does as each client does.
    pub checksum: bool,
    /// A larger packet from the other end ends the connection. So do unfinished reliable packets that take more than
    /// twice this and 4 MiB, on all channels together.
    pub packet_bytes_max: usize,
    /// Whether such an [offence](Peer::offence) ends only the input, so that the owner can still say why.
    pub last_words: bool,
    /// The connection ends after this much silence, or when resends have drawn no acknowledgement for twice as long.
    pub timeout: Duration,
    /// What the other end is asked to send at most, each second. 0 is no limit.
    pub incoming_bytes_per_sec: u32,
    /// What this end sends to each peer at most, each second. 0 is no limit.
    pub outgoing_bytes_per_sec: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            channels: 32,
            mtu: 1392,
            checksum: false,
            packet_bytes_max: 16 << 20,
            last_words: false,
            timeout: Duration::from_secs(15),
            incoming_bytes_per_sec: 0,
            outgoing_bytes_per_sec: 0,
        }
    }
}

/// Why a datagram was dropped whole. None of these ends a connection, since anyone can forge a sender's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It is cut short, or holds a command or a value that cannot be.
    #[error("the datagram is not well-formed ENet 1.3")]
    Malformed,
    /// It is longer than the MTU.
    #[error("the datagram is longer than the MTU that was agreed")]
    Oversized,
    /// Its header says that it is compressed.
    #[error("the sender has turned on ENet's compression, which is not supported; turn it off in the sender")]
    Compressed,
    /// Its CRC32 is wrong.
    #[error("the datagram's checksum is wrong")]
    Checksum,
    /// It is for no connection that there is.
    #[error("the datagram belongs to no connection")]
    Stranger,
}

impl Fault {
    /// The name under which this is counted.
    pub fn label(self) -> &'static str {
        match self {
            Self::Malformed => "malformed",
            Self::Oversized => "oversized",
            Self::Compressed => "compressed",
            Self::Checksum => "checksum",
            Self::Stranger => "stranger",
        }
    }
}

/// What a [`Peer`] or a [`Host`] has repeated or given up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Commands that were sent again.
    pub resent: u64,
    /// Unreliable packets that were not sent, because of the packet throttle or a bandwidth limit.
    pub throttled: u64,
    /// Unreliable packets and fragments that arrived, and that there was no room for.
    pub overflowed: u64,
}

/// The channel and the mode of a message, on a connection that has `channels`.
///
/// Lane `n` has channel `2n` for what must arrive and `2n + 1` for the rest. One that the connection has no channels
/// for uses those of lane 0.
#[inline]
pub fn route(delivery: Delivery, channels: u8) -> (u8, Mode) {
    let first = Some(2 * delivery.lane.index() as u8).filter(|first| first + 1 < channels).unwrap_or(0);
    match delivery.kind {
        Kind::Reliable | Kind::Latest(_) => (first, Mode::Reliable),
        Kind::Droppable => (first + u8::from(channels > 1), Mode::Unreliable),
        Kind::Unsequenced => (first + u8::from(channels > 1), Mode::Unsequenced),
    }
}

fn millis(time: Duration) -> u64 {
    time.as_secs().saturating_mul(1000).saturating_add(time.subsec_millis().into())
}
