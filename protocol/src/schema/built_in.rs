//! Describes the types that have an encoding of their own.

use std::borrow::Cow;
use std::sync::Arc;

use super::Describe;
use super::shape::{Form, Shape, Wire};
use crate::{Rest, WithDelivery};

fn value(wire: Wire, nullable: bool) -> Shape {
    Shape(Form::Value { wire, nullable })
}

macro_rules! shapes {
    ($([$($generics:tt)*] $described:ty => $shape:expr;)*) => {$(
        impl<$($generics)*> Describe for $described {
            fn shape() -> Shape {
                $shape
            }
        }
    )*};
}

macro_rules! values {
    ($($wire:ident: $($number:ty),*;)*) => {
        shapes!($($([] $number => value(Wire::$wire(stringify!($number)), false);)*)*);
    };
}

values! {
    Number: i8, i16, u16, i32, u32, f32, f64;
    Long: i64, u64;
}

impl Describe for u8 {
    fn shape() -> Shape {
        value(Wire::Number("u8"), false)
    }

    fn list_shape() -> Shape {
        value(Wire::Data, false)
    }
}

shapes! {
    [] bool => value(Wire::Bool, false);
    [] str => value(Wire::Utf, false);
    [] String => str::shape();
    [] Rest<'_> => value(Wire::Rest, false);
    [] Option<String> => value(Wire::Utf, true);
    [] Option<&str> => value(Wire::Utf, true);
    [] Option<Cow<'_, str>> => value(Wire::Utf, true);
    [] Option<Vec<u8>> => value(Wire::Data, true);
    [] Option<&[u8]> => value(Wire::Data, true);
    [] Option<Cow<'_, [u8]>> => value(Wire::Data, true);
    [T: Describe + ?Sized] &T => T::shape();
    [T: Describe + ?Sized] &mut T => T::shape();
    [T: Describe + ?Sized] Arc<T> => T::shape();
    [T: Describe + ToOwned + ?Sized] Cow<'_, T> => T::shape();
    [T: Describe + ?Sized] Box<T> => Shape(Form::Boxed(Box::new(T::shape())));
    [T: Describe] WithDelivery<T> => T::shape();
    [T: Describe] [T] => T::list_shape();
    [T: Describe] Vec<T> => T::list_shape();
    [T: Describe, const N: usize] [T; N] => Shape(Form::Array(Box::new(T::shape()), N));
}

/// Implements the tuple of all the fields, then each shorter one.
macro_rules! tuples {
    () => {
        shapes!([] () => Shape(Form::Tuple(Vec::new())););
    };
    ($First:ident $($Other:ident)*) => {
        shapes! {
            [$First: Describe, $($Other: Describe),*] ($First, $($Other),*) =>
                Shape(Form::Tuple(vec![$First::shape(), $($Other::shape()),*]));
        }
        tuples!($($Other)*);
    };
}

tuples!(A B C D E F G H I J K L);
