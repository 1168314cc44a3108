//! Appends the codec's values to a message body.

use std::marker::PhantomData;
use std::ops::Range;

use super::{DATA_BYTES_MAX, DEPTH_MAX, EncodeError, LENGTH_MAX};
use crate::Encode;

/// Builds one message body, straight into the buffer that will be sent.
///
/// [`Encode::encode`] is handed one; [`from_fn`](crate::from_fn) hands one to a closure. Writes return nothing: the
/// first error is kept, the whole message is discarded, and the call that asked for the message returns that error.
/// The types that can be null are written from an `Option`.
#[derive(Debug)]
pub struct Writer<'a> {
    buffer: &'a mut Vec<u8>,
    /// The buffer is cut back to this length on drop, so neither an error nor a panic leaves half a message in it.
    kept_bytes: usize,
    body_start: usize,
    depth: u8,
    error: Option<Box<EncodeError>>,
}

/// Room for a `T` whose value is known only later, made by [`Writer::reserve`].
#[derive(Debug)]
#[must_use = "a reserved slot holds zero until it is passed to `Writer::fill`"]
pub struct Slot<T> {
    in_body: Range<usize>,
    value: PhantomData<fn(T)>,
}

macro_rules! write_numbers {
    ($($method:ident($number:ty), $wire_type:literal;)*) => {$(
        #[doc = concat!("Writes ", $wire_type, ".")]
        #[inline]
        pub fn $method(&mut self, value: $number) {
            self.write_bytes(&value.to_be_bytes());
        }
    )*};
}

impl Writer<'_> {
    /// The number of bytes in this body so far.
    #[inline]
    pub fn position(&self) -> usize {
        self.buffer.len() - self.body_start
    }

    /// Writes any encodable type.
    #[inline]
    pub fn write(&mut self, value: impl Encode) {
        value.encode(self);
    }

    write_numbers! {
        write_i8(i8), "a `byte`";
        write_u8(u8), "an unsigned `byte`";
        write_i16(i16), "a `short`";
        write_u16(u16), "an unsigned `short`";
        write_char(u16), "a `char`, which is one UTF-16 code unit";
        write_i32(i32), "an `int`";
        write_u32(u32), "an unsigned `int`";
        write_i64(i64), "a `long`";
        write_u64(u64), "an unsigned `long`";
        write_f32(f32), "a `float`";
        write_f64(f64), "a `double`";
    }

    /// Writes a `boolean`.
    #[inline]
    pub fn write_bool(&mut self, value: bool) {
        self.write_u8(value.into());
    }

    /// Writes a `length`, of at most [`LENGTH_MAX`], in as few bytes as it takes.
    #[inline]
    pub fn write_length(&mut self, value: u32) {
        self.write_count(value as usize);
    }

    /// Writes `data`: up to [`DATA_BYTES_MAX`] bytes behind a `length`.
    #[inline]
    pub fn write_data(&mut self, bytes: Option<&[u8]>) {
        self.write_data_as("data", bytes);
    }

    /// Writes `utf`: `data` that holds Java's modified UTF-8.
    #[inline]
    pub fn write_utf(&mut self, text: Option<&str>) {
        self.write_data_as("utf", text.map(simd_cesu8::mutf8::encode).as_deref());
    }

    /// Writes `utf` in a named charset. A character that the charset lacks is an error.
    #[cfg(feature = "charsets")]
    pub fn write_utf_in(&mut self, charset: super::Charset, text: Option<&str>) {
        match text.map(|text| charset.encode(text)).transpose() {
            Ok(bytes) => self.write_data_as("utf", bytes.as_deref()),
            Err(error) => self.fail(error),
        }
    }

    /// Writes a `string`: up to 65,534 bytes of UTF-8 behind a 2-byte size.
    #[inline]
    pub fn write_string(&mut self, text: Option<&str>) {
        self.write_sized::<2>("string", text.map(str::as_bytes));
    }

    /// Writes short `data`: up to 254 bytes behind a 1-byte size.
    #[inline]
    pub fn write_short_data(&mut self, bytes: Option<&[u8]>) {
        self.write_sized::<1>("short data", bytes);
    }

    /// Writes a short `string`: up to 254 bytes of UTF-8 behind a 1-byte size.
    #[inline]
    pub fn write_short_string(&mut self, text: Option<&str>) {
        self.write_sized::<1>("short string", text.map(str::as_bytes));
    }

    /// Writes `bytes` as they are, with no size.
    #[inline]
    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Leaves room for a number, such as a count that is known only once the items are written.
    ///
    /// ```
    /// # use mapbound_protocol::{encode, from_fn};
    /// let wounded = from_fn(|out| {
    ///     let slot = out.reserve::<u16>();
    ///     let mut count = 0;
    ///     for health in [100, 30, 100, 5].into_iter().filter(|&health| health < 100) {
    ///         out.write_u8(health);
    ///         count += 1;
    ///     }
    ///     out.fill(slot, count);
    /// });
    /// assert_eq!(encode(wounded), Ok(vec![0, 2, 30, 5]));
    /// ```
    #[inline]
    pub fn reserve<T: Encode + Copy + Default>(&mut self) -> Slot<T> {
        let start = self.position();
        self.write(T::default());
        Slot { in_body: start..self.position(), value: PhantomData }
    }

    /// Puts `value` in the room that [`reserve`](Self::reserve) left for it.
    #[inline]
    pub fn fill<T: Encode>(&mut self, slot: Slot<T>, value: T) {
        let end = self.buffer.len();
        self.write(value);
        let (body, value) = self.buffer[self.body_start..].split_at_mut(end - self.body_start);
        match body.get_mut(slot.in_body) {
            Some(room) if room.len() == value.len() => room.copy_from_slice(value),
            _ => self.fail(EncodeError::BadSlot),
        }
        self.buffer.truncate(end);
    }

    /// Refuses the whole message. Only the first error is kept.
    #[cold]
    pub fn fail(&mut self, error: EncodeError) {
        self.error.get_or_insert_with(|| Box::new(error));
    }

    #[inline]
    fn write_data_as(&mut self, wire_type: &'static str, bytes: Option<&[u8]>) {
        let Some(bytes) = bytes else { return self.write_count(0) };
        if self.fits(wire_type, bytes.len(), DATA_BYTES_MAX) {
            self.write_count(bytes.len() + 1);
            self.write_bytes(bytes);
        }
    }

    /// Writes bytes behind a size of `WIDTH` bytes, whose highest value stands for null.
    #[inline]
    fn write_sized<const WIDTH: usize>(&mut self, wire_type: &'static str, bytes: Option<&[u8]>) {
        let Some(bytes) = bytes else { return self.write_bytes(&[0xFF; WIDTH]) };
        if self.fits(wire_type, bytes.len(), (1 << (8 * WIDTH)) - 2) {
            self.write_bytes(&bytes.len().to_be_bytes()[size_of::<usize>() - WIDTH..]);
            self.write_bytes(bytes);
        }
    }
}

impl<'a> Writer<'a> {
    /// Starts a body at the end of `buffer`, behind room for a header.
    #[inline]
    pub(crate) fn after_header(buffer: &'a mut Vec<u8>, header_bytes: usize) -> Self {
        let kept_bytes = buffer.len();
        let body_start = kept_bytes + header_bytes;
        buffer.resize(body_start, 0);
        Self { buffer, kept_bytes, body_start, depth: 0, error: None }
    }

    #[inline]
    pub(crate) fn header(&mut self) -> &mut [u8] {
        &mut self.buffer[self.kept_bytes..self.body_start]
    }

    /// Keeps what was written, unless some write failed.
    #[inline]
    pub(crate) fn finish(mut self) -> Result<(), EncodeError> {
        if let Some(error) = self.error.take() {
            return Err(*error);
        }
        self.kept_bytes = self.buffer.len();
        Ok(())
    }

    /// Writes a `length` from a size in memory.
    #[inline]
    pub(crate) fn write_count(&mut self, count: usize) {
        match count {
            ..0x80 => self.write_u8(count as u8 + 0x80),
            0x80..0x4000 => self.write_u16(count as u16 + 0x4000),
            _ if self.fits("length", count, LENGTH_MAX as usize) => self.write_u32(count as u32 + 0x2000_0000),
            _ => {}
        }
    }

    /// Runs `write` one level deeper, failing where a reader would.
    #[inline]
    pub(crate) fn nested(&mut self, write: impl FnOnce(&mut Self)) {
        if self.depth == DEPTH_MAX {
            return self.fail(EncodeError::TooDeep);
        }
        self.depth += 1;
        write(self);
        self.depth -= 1;
    }

    /// Tells whether `size` is within its limit, and fails the message if not.
    #[inline]
    pub(crate) fn fits(&mut self, wire_type: &'static str, size: usize, size_max: usize) -> bool {
        if size > size_max {
            self.fail(EncodeError::TooLong { wire_type, size, size_max });
        }
        size <= size_max
    }
}

impl Drop for Writer<'_> {
    #[inline]
    fn drop(&mut self) {
        self.buffer.truncate(self.kept_bytes);
    }
}
