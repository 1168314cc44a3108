//! Says why a message could not be read or written.
//!
//! An error holds only numbers and static text, never a peer's text, so it is safe to log and to send back.

use std::fmt;

use super::{DATA_BYTES_MAX, DEPTH_MAX};

/// Why some bytes are not the expected message, and in which field that showed.
// Boxed, so that the result of every read stays small and only a failure pays for the detail.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError(Box<Detail>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Detail {
    kind: DecodeErrorKind,
    innermost: Option<&'static str>,
    outermost: Option<&'static str>,
}

impl DecodeError {
    /// An error for a hand-written decoder to return, such as `"a heading is 0 to 359"`.
    pub fn invalid(reason: &'static str) -> Self {
        DecodeErrorKind::Invalid(reason).into()
    }

    /// What was wrong.
    pub fn kind(&self) -> DecodeErrorKind {
        self.0.kind
    }

    /// Notes where the error arose, such as `"Login.name"`. The first and the latest place given are kept.
    #[cold]
    #[must_use]
    pub fn within(mut self, place: &'static str) -> Self {
        match self.0.innermost {
            None => self.0.innermost = Some(place),
            Some(_) => self.0.outermost = Some(place),
        }
        self
    }
}

impl From<DecodeErrorKind> for DecodeError {
    #[cold]
    #[inline(never)]
    fn from(kind: DecodeErrorKind) -> Self {
        Self(Box::new(Detail { kind, innermost: None, outermost: None }))
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for place in [self.0.outermost, self.0.innermost].into_iter().flatten() {
            write!(f, "{place}: ")?;
        }
        self.0.kind.fmt(f)
    }
}

impl std::error::Error for DecodeError {}

/// The cause of a [`DecodeError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeErrorKind {
    /// The message ended at least this many bytes early.
    #[error("the message ends early: wanted {0} more {bytes}", bytes = bytes(*.0))]
    Truncated(usize),
    /// This many bytes were left after the last field.
    #[error("{0} trailing {bytes} after the last field", bytes = bytes(*.0))]
    Trailing(usize),
    /// No message of the type has this opcode.
    #[error("unknown opcode {0}")]
    UnknownOpcode(u16),
    /// No variant of the enum has this one-byte tag.
    #[error("unknown tag {0}")]
    UnknownTag(u8),
    /// A `length` began with this byte, which is under 0x20.
    #[error("a length cannot begin with the byte {0:#04x}")]
    BadLength(u8),
    /// A `data` or `utf` value claimed this many bytes, which is over [`DATA_BYTES_MAX`].
    #[error("a value of {0} bytes is over the limit of {DATA_BYTES_MAX}")]
    TooLong(usize),
    /// Text was not valid in the named encoding.
    #[error("the text is not valid {0}")]
    BadText(&'static str),
    /// A null arrived for a field that is not an `Option`.
    #[error("null where a value is required")]
    Null,
    /// Lists and boxes lay deeper than [`DEPTH_MAX`].
    #[error("values are nested more than {DEPTH_MAX} deep")]
    TooDeep,
    /// A list's element took no bytes, so nothing would have bounded the count.
    #[error("a list's element must take at least one byte")]
    EmptyElement,
    /// A hand-written decoder refused the value, for this reason.
    #[error("{0}")]
    Invalid(&'static str),
}

fn bytes(count: usize) -> &'static str {
    if count == 1 { "byte" } else { "bytes" }
}

/// Why a message has no encoding.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// A value is larger than its wire type can say.
    #[error("a size of {size} is over the limit of {size_max} for `{wire_type}`")]
    TooLong {
        /// The wire type, such as `"short string"`.
        wire_type: &'static str,
        /// The value's size: bytes once encoded, or the number itself for a `length`.
        size: usize,
        /// The most that the wire type holds.
        size_max: usize,
    },
    /// Text holds a character that the named charset lacks.
    #[error("the text holds a character that {0} lacks")]
    Unmappable(&'static str),
    /// The message has no bytes, and an empty frame is a keep-alive.
    #[error("the message has no bytes, and an empty frame is a keep-alive; give the message an opcode")]
    EmptyFrame,
    /// Lists and boxes lie deeper than [`DEPTH_MAX`].
    #[error("values are nested more than {DEPTH_MAX} deep")]
    TooDeep,
    /// A list's element has no bytes, which a decoder refuses.
    #[error("a list's element must take at least one byte; send the count alone")]
    EmptyElement,
    /// A [`Slot`](crate::Slot) was filled with a value of another size, or lies outside the message.
    #[error("a value does not fit its reserved slot; reserve a fixed-size type, in the same message")]
    BadSlot,
    /// A hand-written encoder refused the value, for this reason.
    #[error("{0}")]
    Invalid(&'static str),
}
