//! The soak's game as a process, with an allocator that counts.

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use std::alloc::System;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn heap_bytes() -> u64 {
    let stats = HEAP.stats();
    stats.bytes_allocated.saturating_sub(stats.bytes_deallocated) as u64
}

fn main() -> std::process::ExitCode {
    mapbound::Cli::new(|config| mapbound_tests::soak::game(config, heap_bytes)).main()
}
