//! What the fuzz targets share: bounds on memory and time, and streams of frames that are mostly well formed.

pub mod shard;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mapbound_protocol::{control, frame};
use rustix::time::{ClockId, clock_gettime};
use std::time::Duration;

/// Far more than any input needs, so that only work which outgrows its input reaches it.
const CPU_TIME_MAX: Duration = Duration::from_secs(1);

const STREAM_BYTES_MAX: usize = 16 * 1024;

/// Runs `work`, which may hold at most `bytes_max` at once, and must be quick.
#[track_caller]
pub fn bounded<T>(bytes_max: usize, work: impl FnOnce() -> T) -> T {
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).expect("it is not negative");
    let (start, mut outcome) = (cpu_time(), None);
    let held = allocation_counter::measure(|| outcome = Some(work())).bytes_max;
    assert!(held <= bytes_max as u64, "it held {held} bytes, and may hold {bytes_max}");
    let took = cpu_time() - start;
    assert!(took <= CPU_TIME_MAX, "it took {took:?}");
    outcome.expect("the work has run")
}

/// Up to `count_max` bytes of the input as they are, so that the fuzzer can steer them.
pub fn some_bytes<'a>(input: &mut Unstructured<'a>, count_max: usize) -> Result<&'a [u8]> {
    let count = input.int_in_range(0..=count_max)?.min(input.len());
    input.bytes(count)
}

/// An ordinary frame.
pub fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

/// A control frame.
pub fn control_framed(body: &[u8]) -> Vec<u8> {
    [&control::header(body.len()), body].concat()
}

/// Makes the rest of the input into frames around what `body` gives, with floods, control frames and noise.
pub fn stream(input: &mut Unstructured, body: impl Fn(&mut Unstructured) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut stream = Vec::new();
    while !input.is_empty() && stream.len() < STREAM_BYTES_MAX {
        stream.extend(match input.int_in_range(0..=15u8)? {
            0 => frame::KEEP_ALIVE.to_vec(),
            1 => some_bytes(input, 15)?.to_vec(),
            2 => control_framed(some_bytes(input, 40)?),
            3 => framed(&body(input)?).repeat(input.int_in_range(2..=40)?),
            _ => framed(&body(input)?),
        });
    }
    Ok(stream)
}

/// Cuts `bytes` into pieces of 1 more than each of `sizes` in turn. They grow, so that a long stream has few.
pub fn pieces(mut bytes: &[u8], sizes: [u8; 4]) -> impl Iterator<Item = &[u8]> {
    (0..).map_while(move |turn| {
        let size = (1 + usize::from(sizes[turn % sizes.len()])) << (turn / 64);
        bytes.split_off(..size.min(bytes.len())).filter(|piece| !piece.is_empty())
    })
}
