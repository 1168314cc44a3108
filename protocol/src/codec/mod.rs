//! The big-endian, Java-compatible encoding of the values inside a message.

#[cfg(feature = "charsets")]
mod charset;
mod error;
mod reader;
mod writer;

#[cfg(feature = "charsets")]
pub use charset::Charset;
pub use error::{DecodeError, DecodeErrorKind, EncodeError};
pub use reader::Reader;
pub use writer::{Slot, Writer};

/// The largest value of a `length`, and so the most elements in a list.
pub const LENGTH_MAX: u32 = 0x1FFF_FFFF;

/// The most bytes in a `data` or `utf` value.
pub const DATA_BYTES_MAX: usize = 409_600;

/// How deep lists and boxes may lie within one another, which keeps a recursive type from overflowing the stack.
pub const DEPTH_MAX: u8 = 64;
