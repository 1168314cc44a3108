//! F4, out of descriptors.

#![cfg(target_os = "linux")]

use crate::support::*;
use std::time::Instant;

/// The demo, in a process that may have 64 descriptors and cannot raise that.
fn cramped() -> Process {
    let script = r#"ulimit -n 64 && exec "$0" serve --listen 127.0.0.1:0"#;
    Process::spawn(command("/bin/sh", "-c").args([script, DEMO]))
}

#[test]
fn f4_with_no_descriptors_left_the_shard_neither_spins_nor_forgets_those_waiting() {
    let (start, mut shard) = (Instant::now(), cramped());
    let mut first = shard.join(1, "first");
    let mut crowd: Vec<_> = (0..200).map(|index| shard.knock(0, &format!("guest{index}"))).collect();
    shard.await_log("cannot accept");

    let (full_since, cpu_before) = (Instant::now(), shard.cpu());
    (0..10).for_each(|_| first.round_trip());
    let (cpu, wall) = (shard.cpu() - cpu_before, full_since.elapsed());
    assert!(cpu < wall / 4, "it spun for {cpu:?} of {wall:?}");

    crowd.drain(..180);
    crowd.iter_mut().for_each(|peer| peer.expect_welcome(0));
    drop((first, crowd));
    shard.stop();
    let warnings = shard.logged("cannot accept").len();
    assert!(warnings as u64 <= start.elapsed().as_secs() + 1, "{warnings} warnings in {:?}", start.elapsed());
    assert!(shard.log().lines().count() <= warnings + 10);
}

#[test]
fn a_low_descriptor_limit_is_named_with_its_remedy() {
    let warning = cramped().await_log("descriptor limit");
    assert_mentions(&warning, &["WARN", "is 64", "limits.connections_max", "ulimit -n"]);
}

#[test]
fn a_low_soft_limit_is_raised() {
    let script = r#"ulimit -S -n 64 && exec "$0" serve --listen 127.0.0.1:0 --set limits.connections_max=500"#;
    let shard = Process::spawn(command("/bin/sh", "-c").args([script, DEMO]));
    let mut crowd: Vec<_> = (0..200).map(|index| shard.knock(0, &format!("guest{index}"))).collect();
    crowd.iter_mut().for_each(|peer| peer.expect_welcome(0));
    shard.await_log("the shard is running");
    assert!(shard.logged("descriptor limit").is_empty());
}
