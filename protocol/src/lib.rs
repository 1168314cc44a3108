//! Frames, the codec and typed messages of the mapbound MMO server framework.
//!
//! Bytes go in and bytes come out: nothing here touches a socket, a thread or a clock.
//!
//! - [`frame`] cuts a stream into message bodies.
//! - [`Reader`] and [`Writer`] are the big-endian, Java-compatible codec inside a body.
//! - [`Encode`](trait@Encode) and [`Decode`](trait@Decode) map Rust types onto the codec, and can be derived.
//! - [`schema`] writes those types out for the JavaScript client.
//!
//! ```
//! use mapbound_protocol::{Decode, Encode, Rest, decode, frame};
//!
//! #[derive(Debug, PartialEq, Encode, Decode)]
//! #[message(op = 102)]
//! struct Said<'a> {
//!     sender: i32,
//!     text: Rest<'a>,
//! }
//!
//! let said = Said { sender: 7, text: Rest(b"hi") };
//! let mut stream = Vec::new();
//! frame::write(&mut stream, &said)?;
//! assert_eq!(stream, [0, 0, 0, 8, 0, 102, 0, 0, 0, 7, b'h', b'i']);
//!
//! let (body, _after) = frame::split(&stream, 65_536)?.expect("the frame is whole");
//! assert_eq!(decode::<Said>(body)?, said);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Derived code names this crate by its outside name, here as anywhere else.
extern crate self as mapbound_protocol;

mod codec;
pub mod control;
mod delivery;
pub mod enet;
pub mod frame;
pub mod linda;
mod message;
pub mod schema;
pub mod throttle;
pub mod view;

#[cfg(feature = "charsets")]
pub use codec::Charset;
pub use codec::{DATA_BYTES_MAX, DEPTH_MAX, LENGTH_MAX};
pub use codec::{DecodeError, DecodeErrorKind, EncodeError, Reader, Slot, Writer};
pub use delivery::{Delivery, Kind, Lane, WithDelivery};
pub use frame::FrameError;
pub use mapbound_derive::{Decode, Describe, Encode};
pub use message::{Decode, Encode, Rest, decode, encode, encode_into, from_fn};
pub use schema::Describe;

/// What derived code calls. Not part of the API.
#[doc(hidden)]
pub mod __derive {
    pub use crate::message::{AsNullable, FromNullable};
    pub use crate::schema::shape::{Declaration, Field, Layout, Wire, constant_label};
}
