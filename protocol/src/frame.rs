//! Cuts a byte stream into frames: a 4-byte big-endian length, then a body of that many bytes.
//!
//! Keeps no state. The caller holds on to the bytes of a frame that is not whole yet.

use crate::{Encode, EncodeError, Writer};

/// The size of the length that precedes each body.
pub const HEADER_BYTES: usize = 4;

/// The empty frame that a client sends to show that it is still there. A server never sends one.
pub const KEEP_ALIVE: [u8; HEADER_BYTES] = [0; HEADER_BYTES];

/// Marks a control frame, which leaves 31 bits for the length.
pub(crate) const CONTROL_BIT: u32 = 1 << 31;

/// A header after which the stream cannot be read any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    /// The header announces a longer body than the receiver accepts.
    #[error("a frame of {body_bytes} bytes is over the limit of {body_bytes_max}")]
    TooLong {
        /// The length in the header.
        body_bytes: usize,
        /// The receiver's limit.
        body_bytes_max: usize,
    },
    /// The header's top bit is set.
    #[error("a frame's length has its top bit set, which is reserved for control frames")]
    Control,
}

/// Returns the first frame's body and the bytes after it, or `None` until all of it is there.
///
/// A keep-alive comes back as an empty body.
///
/// # Errors
///
/// A bad header fails as soon as its four bytes are there, so a refused body is never buffered.
#[inline]
#[expect(clippy::type_complexity, reason = "the pair is that of `split_at`, and an alias would hide it")]
pub fn split(bytes: &[u8], body_bytes_max: usize) -> Result<Option<(&[u8], &[u8])>, FrameError> {
    if bytes.len() >= HEADER_BYTES && is_control(bytes) {
        Err(FrameError::Control)
    } else {
        split_any(bytes, body_bytes_max)
    }
}

/// Whether the frame that `bytes` start with is a [control frame](crate::control).
#[inline]
pub fn is_control(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|&first| u32::from(first) << 24 & CONTROL_BIT != 0)
}

/// Like [`split`], but takes a control frame too.
#[inline]
#[expect(clippy::type_complexity, reason = "as in `split`")]
pub fn split_any(bytes: &[u8], body_bytes_max: usize) -> Result<Option<(&[u8], &[u8])>, FrameError> {
    let Some((header, after)) = bytes.split_first_chunk::<HEADER_BYTES>() else {
        return Ok(None);
    };
    let body_bytes = (u32::from_be_bytes(*header) & !CONTROL_BIT) as usize;
    if body_bytes > body_bytes_max {
        return Err(FrameError::TooLong { body_bytes, body_bytes_max });
    }
    Ok(after.split_at_checked(body_bytes))
}

/// The whole frames at the start of `bytes`, of either kind, headers included.
#[inline]
pub fn each(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (body, _) = split_any(bytes, usize::MAX).ok()??;
        bytes.split_off(..HEADER_BYTES + body.len())
    })
}

/// Appends `message` to `out` as one frame.
///
/// # Errors
///
/// Fails if the message cannot be encoded, or if it has no bytes, since that frame would be a [`KEEP_ALIVE`].
/// `out` is then left as it was, as it is if the message's `encode` panics.
#[inline]
pub fn write(out: &mut Vec<u8>, message: impl Encode) -> Result<(), EncodeError> {
    let mut writer = Writer::after_header(out, HEADER_BYTES);
    message.encode(&mut writer);
    match writer.position() {
        0 => writer.fail(EncodeError::EmptyFrame),
        body_bytes if writer.fits("frame", body_bytes, CONTROL_BIT as usize - 1) => {
            writer.header().copy_from_slice(&(body_bytes as u32).to_be_bytes());
        }
        _ => {}
    }
    writer.finish()
}
