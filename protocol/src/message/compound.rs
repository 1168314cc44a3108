//! Encodes the types that hold other values: pointers, lists, arrays and tuples.

use std::borrow::Cow;
use std::sync::Arc;

use crate::{Decode, DecodeError, DecodeErrorKind, Delivery, Encode, EncodeError, Reader, Writer};

/// The most memory set aside for a list on the word of its count. Beyond this it grows as elements are read.
const LIST_RESERVE_BYTES_MAX: usize = 1024;

macro_rules! pointers {
    ($($pointer:ty $(where T: $bound:path)?),*) => {$(
        impl<T: Encode + ?Sized $(+ $bound)?> Encode for $pointer {
            #[inline]
            fn encode(&self, out: &mut Writer<'_>) {
                T::encode(self, out);
            }

            #[inline]
            fn delivery(&self) -> Delivery {
                T::delivery(self)
            }
        }
    )*};
}

pointers!(&T, &mut T, Arc<T>, Cow<'_, T> where T: ToOwned);

impl<T: Encode + ?Sized> Encode for Box<T> {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        out.nested(|out| T::encode(self, out));
    }

    #[inline]
    fn delivery(&self) -> Delivery {
        T::delivery(self)
    }
}

// `TAKES_REST` is not passed on: for a recursive type, that constant would depend on itself.
impl<'a, T: Decode<'a>> Decode<'a> for Box<T> {
    #[inline]
    fn decode(input: &mut Reader<'a>) -> Result<Self, DecodeError> {
        input.nested(T::decode).map(Box::new)
    }
}

impl<T: Encode> Encode for [T] {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        T::encode_list(self, out);
    }
}

impl<T: Encode> Encode for Vec<T> {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        T::encode_list(self, out);
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Vec<T> {
    #[inline]
    fn decode(input: &mut Reader<'a>) -> Result<Self, DecodeError> {
        const { assert!(!T::TAKES_REST, "a list's element cannot end in `Rest`") };
        T::decode_list(input)
    }
}

pub(super) fn write_counted<T: Encode>(list: &[T], out: &mut Writer<'_>) {
    out.write_count(list.len());
    out.nested(|out| {
        for element in list {
            let start = out.position();
            element.encode(out);
            if out.position() == start {
                return out.fail(EncodeError::EmptyElement);
            }
        }
    });
}

/// Every element must take a byte, so the time and memory spent are bounded by the bytes received, not by the count.
pub(super) fn read_counted<'a, T: Decode<'a>>(input: &mut Reader<'a>) -> Result<Vec<T>, DecodeError> {
    let count = input.read_length()? as usize;
    if count > input.remaining() {
        return Err(input.truncated(count));
    }
    input.nested(|input| {
        let mut list = Vec::with_capacity(count.min(LIST_RESERVE_BYTES_MAX / size_of::<T>().max(1)));
        for _ in 0..count {
            let remaining = input.remaining();
            list.push(T::decode(input)?);
            if input.remaining() == remaining {
                return Err(DecodeErrorKind::EmptyElement.into());
            }
        }
        Ok(list)
    })
}

impl<T: Encode, const N: usize> Encode for [T; N] {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        self.iter().for_each(|element| element.encode(out));
    }
}

impl<'a, T: Decode<'a>, const N: usize> Decode<'a> for [T; N] {
    #[inline]
    fn decode(input: &mut Reader<'a>) -> Result<Self, DecodeError> {
        const { assert!(!T::TAKES_REST, "an array's element cannot end in `Rest`") };
        // Stands in for `array::try_from_fn`, which is unstable, without allocating.
        let mut elements = [const { None }; N];
        for element in &mut elements {
            *element = Some(T::decode(input)?);
        }
        Ok(elements.map(|element| element.expect("the loop above filled every element")))
    }
}

impl Encode for () {
    #[inline]
    fn encode(&self, _: &mut Writer<'_>) {}
}

impl Decode<'_> for () {
    #[inline]
    fn decode(_: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(())
    }
}

/// Implements the tuple of the fields in brackets and one more, then each longer tuple in turn.
macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($index:tt $Field:ident)*] $last:tt $Last:ident $($longer:tt)*) => {
        impl<$($Field: Encode,)* $Last: Encode> Encode for ($($Field,)* $Last,) {
            #[inline]
            fn encode(&self, out: &mut Writer<'_>) {
                $(self.$index.encode(out);)*
                self.$last.encode(out);
            }
        }

        impl<'a, $($Field: Decode<'a>,)* $Last: Decode<'a>> Decode<'a> for ($($Field,)* $Last,) {
            const TAKES_REST: bool = $Last::TAKES_REST;

            #[inline]
            fn decode(input: &mut Reader<'a>) -> Result<Self, DecodeError> {
                $(const { assert!(!$Field::TAKES_REST, "only a tuple's last field can end in `Rest`") };)*
                Ok(($($Field::decode(input)?,)* $Last::decode(input)?,))
            }
        }

        tuples!([$($index $Field)* $last $Last] $($longer)*);
    };
}

tuples!([] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);
