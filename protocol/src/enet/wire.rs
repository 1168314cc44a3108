//! The bytes of ENet's header and commands.

use super::{Fault, MTU};
use crate::{Decode, DecodeError, Encode, Reader, encode_into};

/// The channel of the commands that manage a connection.
pub(super) const CONTROL: u8 = 0xFF;

/// The low 12 bits of an id are a peer's number, and the next two its session. This number is nobody's.
pub(super) const NOBODY: u16 = 0xFFF;
pub(super) const SESSION_SHIFT: u16 = 12;
pub(super) const ID_MASK: u16 = 0x3FFF;
pub(super) const HAS_TIME: u16 = 1 << 15;
const COMPRESSED: u16 = 1 << 14;

/// A header with its time, and then its checksum if it has one.
pub(super) const HEADER_BYTES: usize = 4;
pub(super) const CHECKSUM_BYTES: usize = 4;
pub(super) const CONNECT_BYTES: usize = 48;
pub(super) const FRAGMENT_BYTES: usize = 24;

const NEEDS_ACK: u8 = 1 << 7;
const UNSEQUENCED: u8 = 1 << 6;

/// No sender cuts a packet finer than this, since the least MTU leaves 544 bytes.
const FRAGMENT_BYTES_MIN: u32 = 256;

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) to: u16,
    pub(super) time: Option<u16>,
}

/// What CONNECT proposes and VERIFY_CONNECT settles.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub(super) struct Terms {
    /// The sender's number for the connection.
    pub(super) number: u16,
    /// The sessions in datagrams to the client, and to the server.
    pub(super) sessions: (u8, u8),
    pub(super) mtu: u32,
    pub(super) window: u32,
    pub(super) channels: u32,
    pub(super) incoming_bytes_per_sec: u32,
    pub(super) outgoing_bytes_per_sec: u32,
    pub(super) throttle: ThrottleRule,
    pub(super) connect_id: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub(super) struct ThrottleRule {
    pub(super) interval_millis: u32,
    pub(super) acceleration: u32,
    pub(super) deceleration: u32,
}

/// A fragment's place in its packet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    /// The packet's sequence number: reliable or unreliable, as the packet is.
    pub(super) start: u16,
    pub(super) count: u32,
    pub(super) number: u32,
    pub(super) total_bytes: u32,
    pub(super) offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    Ack {
        time: u16,
    },
    Connect(Terms),
    Verify(Terms),
    Disconnect(u32),
    /// A disconnect that wants no acknowledgement.
    Abort(u32),
    Ping,
    Reliable,
    Unreliable(u16),
    Fragment(Piece),
    Unsequenced(u16),
    Bandwidth {
        incoming_bytes_per_sec: u32,
        outgoing_bytes_per_sec: u32,
    },
    Throttle(ThrottleRule),
    UnreliableFragment(Piece),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Command<'a> {
    pub(super) channel: u8,
    /// A reliable sequence number: its own, the one that it follows, or the one that it acknowledges.
    pub(super) seq: u16,
    pub(super) op: Op,
    pub(super) data: &'a [u8],
}

impl Header {
    /// Gives what follows the header too, starting with any checksum.
    #[inline]
    pub(super) fn split(datagram: &[u8]) -> Result<(Self, &[u8]), Fault> {
        let mut input = Reader::new(datagram);
        let word: u16 = input.read()?;
        let time = if word & HAS_TIME == 0 { None } else { Some(input.read()?) };
        Ok((Self { to: word & ID_MASK, time }, input.read_rest()))
    }
}

/// Checks a whole datagram, so that none of a bad one is acted on. `seed` is that of its checksum, if it has one.
#[inline]
pub(super) fn open(
    datagram: &[u8],
    seed: Option<u32>,
    channels: u8,
) -> Result<impl Iterator<Item = Command<'_>>, Fault> {
    let (header, mut rest) = Header::split(datagram)?;
    if u16::from(datagram[0]) << 8 & COMPRESSED != 0 {
        return Err(Fault::Compressed);
    }
    if let Some(seed) = seed {
        let (sum, commands) = rest.split_first_chunk().ok_or(Fault::Malformed)?;
        if *sum != checksum(&datagram[..datagram.len() - rest.len()], seed, commands) {
            return Err(Fault::Checksum);
        }
        rest = commands;
    }
    let mut input = Reader::new(rest);
    // A zero where a command would start ends the datagram. What follows it is padding.
    let ends = move |input: &Reader| rest.get(rest.len() - input.remaining()).is_none_or(|&first| first == 0);
    while !ends(&input) {
        let command = Command::read(&mut input)?;
        if !command.is_sound(channels) || (command.op.needs_ack() && header.time.is_none()) {
            return Err(Fault::Malformed);
        }
    }
    if input.remaining() == rest.len() {
        return Err(Fault::Malformed);
    }
    let mut input = Reader::new(rest);
    Ok(std::iter::from_fn(move || if ends(&input) { None } else { Command::read(&mut input).ok() }))
}

/// The CRC32 of a datagram that has `seed` in the checksum's place.
pub(super) fn checksum(header: &[u8], seed: u32, commands: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let mut crc = crc32fast::Hasher::new();
    [header, &seed.to_be_bytes(), commands].into_iter().for_each(|part| crc.update(part));
    crc.finalize().to_be_bytes()
}

pub(super) fn clamp_mtu(mtu: u32) -> u16 {
    mtu.clamp((*MTU.start()).into(), (*MTU.end()).into()) as u16
}

impl From<DecodeError> for Fault {
    fn from(_: DecodeError) -> Self {
        Self::Malformed
    }
}

impl Op {
    /// Its first byte, and its size without data.
    #[inline(always)]
    fn layout(&self) -> (u8, usize) {
        match self {
            Self::Ack { .. } => (1, 8),
            Self::Connect(_) => (2 | NEEDS_ACK, CONNECT_BYTES),
            Self::Verify(_) => (3 | NEEDS_ACK, 44),
            Self::Disconnect(_) => (4 | NEEDS_ACK, 8),
            Self::Abort(_) => (4 | UNSEQUENCED, 8),
            Self::Ping => (5 | NEEDS_ACK, 4),
            Self::Reliable => (6 | NEEDS_ACK, 6),
            Self::Unreliable(_) => (7, 8),
            Self::Fragment(_) => (8 | NEEDS_ACK, FRAGMENT_BYTES),
            Self::Unsequenced(_) => (9 | UNSEQUENCED, 8),
            Self::Bandwidth { .. } => (10 | NEEDS_ACK, 12),
            Self::Throttle(_) => (11 | NEEDS_ACK, 16),
            Self::UnreliableFragment(_) => (12, FRAGMENT_BYTES),
        }
    }

    #[inline]
    pub(super) fn needs_ack(&self) -> bool {
        self.layout().0 & NEEDS_ACK != 0
    }
}

impl<'a> Command<'a> {
    pub(super) fn control(seq: u16, op: Op) -> Self {
        Self { channel: CONTROL, seq, op, data: &[] }
    }

    #[inline(always)]
    pub(super) fn size(&self) -> usize {
        self.op.layout().1 + self.data.len()
    }

    #[inline(always)]
    fn read(input: &mut Reader<'a>) -> Result<Self, Fault> {
        let (first, channel, mut seq): (u8, u8, u16) = input.read()?;
        let mut length = 0u16;
        let op = match first & 0x0F {
            1 => {
                let time;
                (seq, time) = input.read()?;
                Op::Ack { time }
            }
            2 => Op::Connect(input.read::<(Terms, u32)>()?.0),
            3 => Op::Verify(input.read()?),
            4 if first & NEEDS_ACK != 0 => Op::Disconnect(input.read()?),
            4 => Op::Abort(input.read()?),
            5 => Op::Ping,
            6 => {
                length = input.read()?;
                Op::Reliable
            }
            number @ (7 | 9) => {
                let counter;
                (counter, length) = input.read()?;
                if number == 7 { Op::Unreliable(counter) } else { Op::Unsequenced(counter) }
            }
            kind @ (8 | 12) => {
                let (start, count, number, total_bytes, offset);
                (start, length, count, number, total_bytes, offset) = input.read()?;
                let piece = Piece { start, count, number, total_bytes, offset };
                if kind == 8 { Op::Fragment(piece) } else { Op::UnreliableFragment(piece) }
            }
            10 => Op::Bandwidth { incoming_bytes_per_sec: input.read()?, outgoing_bytes_per_sec: input.read()? },
            11 => Op::Throttle(input.read()?),
            _ => return Err(Fault::Malformed),
        };
        Ok(Self { channel, seq, op, data: input.read_bytes(length.into())? })
    }

    #[inline(always)]
    fn is_sound(&self, channels: u8) -> bool {
        match self.op {
            Op::Ack { .. } => true,
            Op::Reliable | Op::Unreliable(_) | Op::Unsequenced(_) => self.channel < channels,
            Op::Fragment(piece) | Op::UnreliableFragment(piece) => {
                let fits = u64::from(piece.offset) + self.data.len() as u64 <= piece.total_bytes.into();
                let counted = piece.number < piece.count && piece.count - 1 <= piece.total_bytes / FRAGMENT_BYTES_MIN;
                self.channel < channels && fits && counted
            }
            Op::Connect(terms) | Op::Verify(terms) => {
                self.channel == CONTROL && terms.number < NOBODY && (1..=255).contains(&terms.channels)
            }
            Op::Disconnect(_) | Op::Abort(_) | Op::Ping | Op::Bandwidth { .. } | Op::Throttle(_) => {
                self.channel == CONTROL
            }
        }
    }

    #[inline(always)]
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let (first, length) = (self.op.layout().0, self.data.len() as u16);
        let head = u32::from(first) << 24 | u32::from(self.channel) << 16 | u32::from(self.seq);
        let with = |a: u16, b: u16| (u64::from(head) << 32 | u64::from(a) << 16 | u64::from(b)).to_be_bytes();
        match self.op {
            Op::Ack { time } => out.extend_from_slice(&with(self.seq, time)),
            Op::Reliable => out.extend_from_slice(&with(length, 0)[..6]),
            Op::Unreliable(counter) | Op::Unsequenced(counter) => out.extend_from_slice(&with(counter, length)),
            _ => self.write_rare(head, out),
        }
        out.extend_from_slice(self.data);
    }

    fn write_rare(&self, head: u32, out: &mut Vec<u8>) {
        let written = match self.op {
            Op::Connect(terms) => encode_into(out, (head, terms, 0u32)),
            Op::Verify(terms) => encode_into(out, (head, terms)),
            Op::Disconnect(data) | Op::Abort(data) => encode_into(out, (head, data)),
            Op::Fragment(it) | Op::UnreliableFragment(it) => {
                let length = self.data.len() as u16;
                encode_into(out, ((head, it.start, length), (it.count, it.number, it.total_bytes, it.offset)))
            }
            Op::Bandwidth { incoming_bytes_per_sec, outgoing_bytes_per_sec } => {
                encode_into(out, (head, incoming_bytes_per_sec, outgoing_bytes_per_sec))
            }
            Op::Throttle(rule) => encode_into(out, (head, rule)),
            _ => encode_into(out, head),
        };
        written.expect("numbers can always be encoded");
    }
}
