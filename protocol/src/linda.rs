//! The packets of the Linda tuple server. Each is the body of one [`frame`](crate::frame).
//!
//! A packet is a 12-byte header and its data. The header is the mode (1 byte), the id (2), a sequence number (4),
//! the data's length (4) and a zero byte, all big-endian.

use crate::{Encode, Writer};
use std::time::Duration;

/// The size of a packet's header.
pub const HEADER_BYTES: usize = 12;

/// The id at which `in` gives a client its own number.
pub const CLIENT_NUMBER_ID: u16 = u16::MAX;

/// The port that clients use unless told otherwise.
pub const DEFAULT_PORT: u16 = 10_000;

/// One request or answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    /// Which queue it is about.
    pub id: u16,
    /// The client's name for a request, which its answer repeats.
    pub seq: u32,
    /// The mode, with its data.
    pub op: Op<'a>,
}

/// A way to ask for a tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Linda's `in`: takes the oldest.
    Take,
    /// Linda's `rd`: reads the oldest, and leaves it.
    Read,
    /// Linda's `wait_rd`: ignores what is stored, and reads the next that is written.
    ReadNext,
}

/// How a tuple is written. The default adds it for good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Put {
    /// It takes the place of all that is stored under its key, in one step. This suits a latest value, such as a
    /// position.
    pub replace: bool,
    /// It is dropped if nobody has taken it by then.
    pub lifetime: Option<Duration>,
}

/// What a packet does.
///
/// Upper-case modes extend the lower-case ones. Where one carries a time, it is the first 4 bytes of the data, in
/// milliseconds. It is rounded up, and `FFFFFFFF`, or anything longer, is for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op<'a> {
    /// `o` adds a tuple. `O` gives it a lifetime, and `P` does so and replaces. It is answered only on failure.
    Out(Put, &'a [u8]),
    /// `i`, `r` and `w` wait for a tuple for ever. `I`, `R` and `W` have a timeout, which may be zero.
    Ask(Verb, Option<Duration>),
    /// `T` is answered with every tuple that is written from now on, until it is cancelled.
    Watch,
    /// `C` stops the waiting request with this sequence number, which is then answered with `Nothing`.
    Cancel,
    /// `S` is answered with `Nothing` once all before it has been handled.
    Sync,
    /// `k` gives the server's secret, as the first packet.
    Secret(&'a [u8]),
    /// `a` answers with a tuple.
    Tuple(&'a [u8]),
    /// `N` answers without one.
    Nothing,
    /// `e` answers with the reason for a failure.
    Error(&'a str),
}

/// A frame that is not a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault}")]
pub struct PacketError {
    /// The header's id, or 0 if the header is cut short.
    pub id: u16,
    /// The header's sequence number, likewise.
    pub seq: u32,
    fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("a packet of {0} bytes is shorter than its {HEADER_BYTES}-byte header")]
    Short(usize),
    #[error("the header gives a data length of {0}, but {1} bytes follow it")]
    Length(u32, usize),
    #[error("the header's last byte is {0}, not 0")]
    Padding(u8),
    #[error("there is no mode '{}'", .0.escape_ascii())]
    Mode(u8),
    #[error("mode '{}' takes {}", .0.escape_ascii(), .1)]
    Data(u8, &'static str),
}

impl<'a> Packet<'a> {
    /// Reads a frame's body.
    #[inline]
    pub fn parse(body: &'a [u8]) -> Result<Self, PacketError> {
        let Some((&[mode, i0, i1, s0, s1, s2, s3, l0, l1, l2, l3, padding], data)) = body.split_first_chunk() else {
            return Err(PacketError { id: 0, seq: 0, fault: Fault::Short(body.len()) });
        };
        let (id, seq) = (u16::from_be_bytes([i0, i1]), u32::from_be_bytes([s0, s1, s2, s3]));
        let op = match u32::from_be_bytes([l0, l1, l2, l3]) {
            length if length as usize != data.len() => Err(Fault::Length(length, data.len())),
            _ if padding != 0 => Err(Fault::Padding(padding)),
            _ => Op::parse(mode, data),
        };
        op.map(|op| Self { id, seq, op }).map_err(|fault| PacketError { id, seq, fault })
    }
}

impl<'a> Op<'a> {
    #[inline]
    fn parse(mode: u8, data: &'a [u8]) -> Result<Self, Fault> {
        let verb = match mode.to_ascii_lowercase() {
            b'i' => Verb::Take,
            b'r' => Verb::Read,
            _ => Verb::ReadNext,
        };
        let bare = |op| if data.is_empty() { Ok(op) } else { Err(Fault::Data(mode, "no data")) };
        let timed = data.split_first_chunk().map(|(&millis, rest)| {
            let millis = u32::from_be_bytes(millis);
            ((millis != u32::MAX).then(|| Duration::from_millis(millis.into())), rest)
        });
        match (mode, timed) {
            (b'o', _) => Ok(Self::Out(Put::default(), data)),
            (b'O' | b'P', Some((lifetime, rest))) => Ok(Self::Out(Put { replace: mode == b'P', lifetime }, rest)),
            (b'O' | b'P', None) => Err(Fault::Data(mode, "a 4-byte lifetime before the tuple")),
            (b'i' | b'r' | b'w', _) => bare(Self::Ask(verb, None)),
            (b'I' | b'R' | b'W', Some((timeout, []))) => Ok(Self::Ask(verb, timeout)),
            (b'I' | b'R' | b'W', _) => Err(Fault::Data(mode, "a 4-byte timeout as its data")),
            (b'T', _) => bare(Self::Watch),
            (b'C', _) => bare(Self::Cancel),
            (b'S', _) => bare(Self::Sync),
            (b'N', _) => bare(Self::Nothing),
            (b'k', _) => Ok(Self::Secret(data)),
            (b'a', _) => Ok(Self::Tuple(data)),
            (b'e', _) => str::from_utf8(data).map(Self::Error).map_err(|_| Fault::Data(mode, "UTF-8")),
            _ => Err(Fault::Mode(mode)),
        }
    }

    /// The mode, the time that an extended one carries, and the rest of the data.
    #[inline]
    fn parts(self) -> (u8, Option<u32>, &'a [u8]) {
        let millis = |time: Option<Duration>| {
            Some(time.and_then(|time| time.as_nanos().div_ceil(1_000_000).try_into().ok()).unwrap_or(u32::MAX))
        };
        match self {
            Self::Out(Put { replace: true, lifetime }, data) => (b'P', millis(lifetime), data),
            Self::Out(Put { lifetime: None, .. }, data) => (b'o', None, data),
            Self::Out(Put { lifetime, .. }, data) => (b'O', millis(lifetime), data),
            Self::Ask(verb, None) => (b"irw"[verb as usize], None, &[]),
            Self::Ask(verb, timeout) => (b"IRW"[verb as usize], millis(timeout), &[]),
            Self::Watch => (b'T', None, &[]),
            Self::Cancel => (b'C', None, &[]),
            Self::Sync => (b'S', None, &[]),
            Self::Nothing => (b'N', None, &[]),
            Self::Secret(data) => (b'k', None, data),
            Self::Tuple(data) => (b'a', None, data),
            Self::Error(reason) => (b'e', None, reason.as_bytes()),
        }
    }
}

impl Encode for Packet<'_> {
    #[inline]
    fn encode(&self, out: &mut Writer) {
        let (mode, millis, data) = self.op.parts();
        // The frame refuses anything that is too long for this field.
        let length = (data.len() + millis.map_or(0, |_| 4)) as u32;
        out.write((mode, self.id, self.seq, length, 0u8));
        if let Some(millis) = millis {
            out.write(millis);
        }
        out.write_bytes(data);
    }
}
