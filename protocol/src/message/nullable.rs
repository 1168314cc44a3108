//! Encodes text and bytes, the types that can be null on the wire.
//!
//! Two traits stand between a field's Rust type and its wire type, so that any holder of text or bytes, in an
//! `Option` or not, works with any of the wire types that a field can choose.

use std::borrow::Cow;

use crate::{Decode, DecodeError, DecodeErrorKind, Encode, Reader, Writer};

/// A field that can be written as a nullable `T`, which is `str` or `[u8]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written as the wire type that this field chose",
    note = "text is held in `&str`, `String` or `Cow<str>`, and bytes in `&[u8]`, `Vec<u8>` or `Cow<[u8]>`"
)]
pub trait AsNullable<T: ?Sized> {
    /// The value, or `None` for null.
    fn as_nullable(&self) -> Option<&T>;
}

/// A field that can be made from the nullable `T` that a [`Reader`] returns.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from the wire type that this field chose",
    note = "text in a charset may need converting, so read it as `Cow<str>` or `String`, not `&str`"
)]
pub trait FromNullable<T>: Sized {
    /// Takes the value, refusing a null unless the field is an `Option`.
    fn from_nullable(value: Option<T>) -> Result<Self, DecodeError>;
}

impl<T: ?Sized, F: AsNullable<T>> AsNullable<T> for Option<F> {
    #[inline]
    fn as_nullable(&self) -> Option<&T> {
        self.as_ref()?.as_nullable()
    }
}

impl<T, F: FromNullable<T>> FromNullable<T> for Option<F> {
    #[inline]
    fn from_nullable(value: Option<T>) -> Result<Self, DecodeError> {
        value.map(|value| F::from_nullable(Some(value))).transpose()
    }
}

/// Lets each holder be written as any wire type for `$content`, and as `$write` when it is in an `Option`.
macro_rules! written_from {
    ($content:ty, $write:ident: $($holder:ty),*) => {$(
        impl AsNullable<$content> for $holder {
            #[inline]
            fn as_nullable(&self) -> Option<&$content> {
                Some(self)
            }
        }

        impl Encode for Option<$holder> {
            #[inline]
            fn encode(&self, out: &mut Writer<'_>) {
                out.$write(self.as_nullable());
            }
        }
    )*};
}

written_from!(str, write_utf: &str, String, Cow<'_, str>);
written_from!([u8], write_data: &[u8], Vec<u8>, Cow<'_, [u8]>);

impl Encode for str {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        out.write_utf(Some(self));
    }
}

impl Encode for String {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        self.as_str().encode(out);
    }
}

/// Lets each holder be made from what a reader returns.
macro_rules! made_from {
    ($read:ty: $($holder:ty),*) => {$(
        impl<'a> FromNullable<$read> for $holder {
            #[inline]
            fn from_nullable(value: Option<$read>) -> Result<Self, DecodeError> {
                value.map(Self::from).ok_or_else(|| DecodeErrorKind::Null.into())
            }
        }
    )*};
}

made_from!(&'a str: &'a str, String, Cow<'a, str>);
made_from!(Cow<'a, str>: String, Cow<'a, str>);
made_from!(&'a [u8]: &'a [u8], Vec<u8>, Cow<'a, [u8]>);

/// Makes `$read` the wire type of each holder whose field chooses no other.
macro_rules! decoded_by {
    ($read:ident: $($(for<$borrow:lifetime>)? [$holder:ty]),*) => {$(
        impl<'body $(: $borrow, $borrow)?> Decode<'body> for $holder {
            #[inline]
            fn decode(input: &mut Reader<'body>) -> Result<Self, DecodeError> {
                Self::from_nullable(input.$read()?)
            }
        }
    )*};
}

decoded_by!(read_utf: [String], [Option<String>], for<'a> [Cow<'a, str>], for<'a> [Option<Cow<'a, str>>]);
decoded_by!(read_data: for<'a> [&'a [u8]], for<'a> [Option<&'a [u8]>], [Option<Vec<u8>>]);
decoded_by!(read_data: for<'a> [Cow<'a, [u8]>], for<'a> [Option<Cow<'a, [u8]>>]);
