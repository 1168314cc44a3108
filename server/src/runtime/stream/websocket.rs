//! WebSocket frames, taken off in place as they arrive, so that an idle client owns no buffer.
//!
//! The binary messages of a client are read as one stream, whose own frames have their limits.

use crate::Reason;
use crate::protocol::frame;
use std::io::{self, Cursor};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

pub(super) const HEADER_BYTES_MAX: usize = 14;
const CONTROL_BYTES_MAX: usize = 125;

/// The most frames without data in one read, beyond one for each message that its data could be, since some libraries
/// end every message with one. They cost the client none of its budget.
const EMPTY_FRAMES_MAX: usize = 256;

#[derive(Default)]
pub(super) struct WebSocket {
    /// What is left of the frame that is being read, and the mask of its next byte.
    left: u64,
    mask: [u8; 4],
    /// The start of a header that has not all come.
    header: [u8; HEADER_BYTES_MAX],
    header_bytes: u8,
    /// A message has begun and has not ended.
    in_message: bool,
    /// The frame that is being read, if it is a control frame, and its bytes so far.
    control: Option<Box<(Control, Vec<u8>)>>,
    /// The answer to the latest ping.
    pub(super) pong: Option<Vec<u8>>,
    pub(super) pinged: bool,
    /// Nothing more is read: the client has closed, or with `true` has broken the protocol.
    pub(super) ended: Option<bool>,
}

/// Writes the header of a whole frame from the server, and gives it.
#[inline]
pub(super) fn header(opcode: OpCode, length: usize, buffer: &mut [u8; HEADER_BYTES_MAX]) -> &[u8] {
    let header = FrameHeader { opcode, ..FrameHeader::default() };
    header.format(length as u64, &mut &mut buffer[..]).expect("the buffer holds any header");
    &buffer[..header.len(length as u64)]
}

/// The body of the close frame for `reason`: a code, and as much of its sentence as fits.
pub(super) fn close_body(reason: &Reason) -> Vec<u8> {
    let code = match reason {
        Reason::Disconnected | Reason::TakenOver => CloseCode::Normal,
        Reason::Shutdown | Reason::MapClosed => CloseCode::Away,
        Reason::BadFrame => CloseCode::Protocol,
        Reason::Panic | Reason::LoginFailed | Reason::MapStuck | Reason::UnreadableSave => CloseCode::Error,
        Reason::ShardFull | Reason::AddressFull | Reason::MapFull | Reason::StoreDown | Reason::OutOfMemory => {
            CloseCode::Again
        }
        _ => CloseCode::Policy,
    };
    let text = reason.to_string();
    [&u16::from(code).to_be_bytes(), &text.as_bytes()[..text.floor_char_boundary(CONTROL_BYTES_MAX - 2)]].concat()
}

impl WebSocket {
    /// Moves the data in `bytes` to their start, and tells how much that is.
    #[inline]
    pub(super) fn decode(&mut self, bytes: &mut [u8]) -> usize {
        let (mut from, mut to, mut empty) = (0, 0, 0);
        while from < bytes.len() && self.ended.is_none() {
            if self.left == 0 {
                match self.begin_frame(&bytes[from..]) {
                    Ok(Some(used)) if empty < EMPTY_FRAMES_MAX + to / frame::HEADER_BYTES => from += used,
                    Ok(None) => break,
                    _ => {
                        self.ended = Some(true);
                        break;
                    }
                }
                empty += usize::from(self.left == 0 || self.control.is_some());
            }
            let count = (bytes.len() - from).min(self.left.try_into().unwrap_or(usize::MAX));
            self.unmask(&mut bytes[from..from + count]);
            match &mut self.control {
                Some(control) => control.1.extend_from_slice(&bytes[from..from + count]),
                None => {
                    bytes.copy_within(from..from + count, to);
                    to += count;
                }
            }
            (from, self.left) = (from + count, self.left - count as u64);
            self.control.take_if(|_| self.left == 0).into_iter().for_each(|control| self.end_control(*control));
        }
        to
    }

    /// Tells how many of `bytes` the header took, once it is whole.
    #[inline]
    fn begin_frame(&mut self, bytes: &[u8]) -> io::Result<Option<usize>> {
        let had = usize::from(self.header_bytes);
        let has = HEADER_BYTES_MAX.min(had + bytes.len());
        self.header[had..has].copy_from_slice(&bytes[..has - had]);
        let mut cursor = Cursor::new(&self.header[..has]);
        let parsed = FrameHeader::parse(&mut cursor).map_err(io::Error::other)?;
        self.header_bytes = if parsed.is_some() { 0 } else { has as u8 };
        let Some((FrameHeader { is_final, rsv1, rsv2, rsv3, opcode, mask }, length)) = parsed else { return Ok(None) };
        let allowed = match opcode {
            OpCode::Control(control) => {
                self.control = Some(Box::new((control, Vec::new())));
                is_final && length <= CONTROL_BYTES_MAX as u64
            }
            OpCode::Data(data) => {
                data == if std::mem::replace(&mut self.in_message, !is_final) { Data::Continue } else { Data::Binary }
            }
        };
        self.mask = mask.filter(|_| allowed && !(rsv1 || rsv2 || rsv3)).ok_or(io::ErrorKind::InvalidData)?;
        self.left = length;
        Ok(Some(cursor.position() as usize - had))
    }

    #[inline]
    fn unmask(&mut self, bytes: &mut [u8]) {
        let (words, rest) = bytes.as_chunks_mut();
        let mask = u32::from_ne_bytes(self.mask);
        words.iter_mut().for_each(|word| *word = (u32::from_ne_bytes(*word) ^ mask).to_ne_bytes());
        rest.iter_mut().zip(self.mask).for_each(|(byte, mask)| *byte ^= mask);
        self.mask.rotate_left(rest.len());
    }

    fn end_control(&mut self, (control, body): (Control, Vec<u8>)) {
        match control {
            Control::Close => self.ended = Some(false),
            Control::Ping => (self.pong, self.pinged) = (Some(body), true),
            _ => self.pinged = true,
        }
    }
}
