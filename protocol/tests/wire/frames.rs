//! Frame headers, and what a failed write leaves behind.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mapbound_protocol::{EncodeError, FrameError, Rest, frame, from_fn};

const MAX: usize = 65_536;

#[test]
fn a_frame_of_exactly_the_limit_passes() {
    let mut stream = Vec::new();
    frame::write(&mut stream, Rest(&[7; MAX])).unwrap();
    assert_eq!(stream[..frame::HEADER_BYTES], [0, 1, 0, 0]);
    stream.push(9);
    assert_eq!(frame::split(&stream, MAX), Ok(Some((&[7; MAX][..], &[9][..]))));
}

#[test]
fn a_long_frame_fails_on_its_header_alone() {
    for body_bytes in [MAX + 1, 0x7FFF_FFFF] {
        let header = (body_bytes as u32).to_be_bytes();
        assert_eq!(frame::split(&header[..3], MAX), Ok(None));
        assert_eq!(frame::split(&header, MAX), Err(FrameError::TooLong { body_bytes, body_bytes_max: MAX }));
    }
}

#[test]
fn the_top_bit_marks_a_control_frame_whatever_the_limit() {
    for header in [[0x80, 0, 0, 0], [0xFF; 4]] {
        assert_eq!(frame::split(&header, usize::MAX), Err(FrameError::Control));
    }
}

#[test]
fn a_keep_alive_is_read_but_never_written() {
    assert_eq!(frame::split(&frame::KEEP_ALIVE, 0), Ok(Some((&[][..], &[][..]))));
    let mut stream = vec![1];
    assert_eq!(frame::write(&mut stream, Rest(b"")), Err(EncodeError::EmptyFrame));
    assert_eq!(stream, [1]);
}

#[test]
fn the_first_error_is_reported_and_the_stream_is_left_as_it_was() {
    let message = from_fn(|out| {
        out.write_u16(1);
        out.fail(EncodeError::Invalid("first"));
        out.write_u16(2);
        out.write_length(u32::MAX);
    });
    let mut stream = vec![1];
    assert_eq!(frame::write(&mut stream, message), Err(EncodeError::Invalid("first")));
    assert_eq!(stream, [1]);
}

#[test]
fn a_failed_only_field_is_not_reported_as_an_empty_frame() {
    let error = frame::write(&mut Vec::new(), from_fn(|out| out.write_short_data(Some(&[0; 255])))).unwrap_err();
    assert_eq!(error.to_string(), "a size of 255 is over the limit of 254 for `short data`");
}

#[test]
fn a_panicking_encoder_leaves_no_half_frame() {
    let message = from_fn(|out| {
        out.write_u16(1);
        panic!("a game's mistake");
    });
    let mut stream = vec![1];
    assert!(catch_unwind(AssertUnwindSafe(|| frame::write(&mut stream, message))).is_err());
    assert_eq!(stream, [1]);
}
