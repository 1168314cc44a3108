//! Maps Rust types onto the codec.

mod compound;
mod nullable;
mod scalar;

pub use nullable::{AsNullable, FromNullable};

use crate::{DecodeError, Delivery, EncodeError, Reader, WithDelivery, Writer};

/// A message, or a part of one, that can be written. Usually [derived](macro@crate::Encode).
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no wire encoding",
    note = "derive `Encode` for your own types; give numbers a fixed size (`u32`, not `usize`)",
    note = "only text and bytes can be null: for another `Option`, declare an enum with `#[message(tag = ..)]`"
)]
pub trait Encode {
    /// Appends this value. A value that has no encoding calls [`Writer::fail`].
    fn encode(&self, out: &mut Writer<'_>);

    /// How this travels when it is sent as a whole message.
    #[inline]
    fn delivery(&self) -> Delivery {
        Delivery::RELIABLE
    }

    /// The same bytes with another delivery, for one send.
    ///
    /// ```
    /// # use mapbound_protocol::{Delivery, Encode, Lane, Rest};
    /// let ambient = Delivery::DROPPABLE.in_lane(Lane(2));
    /// assert_eq!(Rest(b"birdsong").with_delivery(ambient).delivery(), ambient);
    /// ```
    #[inline]
    fn with_delivery(self, delivery: Delivery) -> WithDelivery<Self>
    where
        Self: Sized,
    {
        WithDelivery { message: self, delivery }
    }

    /// Writes a slice of this type. Exists so that `u8` can make every run of bytes `data`.
    #[doc(hidden)]
    #[inline]
    fn encode_list(list: &[Self], out: &mut Writer<'_>)
    where
        Self: Sized,
    {
        compound::write_counted(list, out);
    }
}

/// A message, or a part of one, that can be read from a body living for `'a`. Usually [derived](macro@crate::Decode).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be decoded",
    note = "derive `Decode` for your own types; give numbers a fixed size (`u32`, not `usize`)",
    note = "`utf` may need converting, so read it as `Cow<str>` or `String`, not `&str`",
    note = "only text and bytes can be null: for another `Option`, declare an enum with `#[message(tag = ..)]`"
)]
pub trait Decode<'a>: Sized {
    /// Whether this type can end in a [`Rest`], so that putting anything after it fails to compile.
    #[doc(hidden)]
    const TAKES_REST: bool = false;

    /// Reads one value, leaving what follows it.
    fn decode(input: &mut Reader<'a>) -> Result<Self, DecodeError>;

    /// Reads a `Vec` of this type. Exists so that `u8` can make every run of bytes `data`.
    #[doc(hidden)]
    #[inline]
    fn decode_list(input: &mut Reader<'a>) -> Result<Vec<Self>, DecodeError> {
        compound::read_counted(input)
    }
}

/// Every remaining byte of a message, unchanged. On its own, it sends or receives a raw body.
///
/// A record may end in it:
///
/// ```
/// # use mapbound_protocol::{Decode, Rest, decode};
/// #[derive(Decode)]
/// struct Text<'a>(Rest<'a>);
///
/// #[derive(Decode)]
/// struct Say<'a> { channel: u8, text: Text<'a> }
/// assert_eq!(decode::<Say>(b"\x01hi").unwrap().text.0, Rest(b"hi"));
/// ```
///
/// Nothing may follow it, even from outside that record:
///
/// ```compile_fail,E0080
/// # use mapbound_protocol::{Decode, Rest, decode};
/// # #[derive(Decode)] struct Text<'a>(Rest<'a>);
/// #[derive(Decode)]
/// struct Say<'a> { text: Text<'a>, channel: u8 }
/// assert_eq!(decode::<Say>(b"\x01hi").unwrap().text.0, Rest(b"hi"));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rest<'a>(pub &'a [u8]);

impl Encode for Rest<'_> {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        out.write_bytes(self.0);
    }
}

impl<'body: 'a, 'a> Decode<'body> for Rest<'a> {
    const TAKES_REST: bool = true;

    #[inline]
    fn decode(input: &mut Reader<'body>) -> Result<Self, DecodeError> {
        Ok(Self(input.read_rest()))
    }
}

/// Reads `body` as one whole message. Bytes left over are an error.
#[inline]
pub fn decode<'a, T: Decode<'a>>(body: &'a [u8]) -> Result<T, DecodeError> {
    let mut input = Reader::new(body);
    let message = T::decode(&mut input)?;
    input.finish()?;
    Ok(message)
}

/// Returns the body of `message`, with no frame header.
pub fn encode(message: impl Encode) -> Result<Vec<u8>, EncodeError> {
    let mut body = Vec::new();
    encode_into(&mut body, message)?;
    Ok(body)
}

/// Appends the body of `message`, with no frame header. On an error or a panic, `out` is left as it was.
#[inline]
pub fn encode_into(out: &mut Vec<u8>, message: impl Encode) -> Result<(), EncodeError> {
    let mut writer = Writer::after_header(out, 0);
    message.encode(&mut writer);
    writer.finish()
}

/// Makes a message of whatever `write` writes, with no type declared for it.
///
/// ```
/// # use mapbound_protocol::{encode, from_fn};
/// let message = from_fn(|out| {
///     out.write_u16(100);
///     out.write_short_string(Some("no"));
/// });
/// assert_eq!(encode(message), Ok(vec![0, 100, 2, b'n', b'o']));
/// ```
#[inline]
pub fn from_fn(write: impl Fn(&mut Writer<'_>)) -> impl Encode {
    struct FromFn<F>(F);

    impl<F: Fn(&mut Writer<'_>)> Encode for FromFn<F> {
        #[inline]
        fn encode(&self, out: &mut Writer<'_>) {
            self.0(out);
        }
    }

    FromFn(write)
}
