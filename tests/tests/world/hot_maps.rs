//! A map that is slow or stuck is named, and holds up no other.

use crate::support::*;
use mapbound::Shard;
use std::sync::{Arc, Mutex};

#[test]
fn f12_a_hot_map_is_named_in_the_log_and_the_figures_and_the_others_keep_their_rate() {
    let log = Log::watch("map=1201");
    let mut world = World::of(|script| usual_maps(script).blueprint(script.blueprint("siege").maps([1201])), "", 0);
    while world.now() < 10 * SECOND {
        world.stall(1201, 300 * MS);
        world.step();
    }
    let hot = world.map(1201).unwrap();
    assert!(hot.overruns == hot.ticks && hot.ticks == 33 && hot.skipped > 50 && hot.busy == 33 * 300 * MS, "{hot:?}");
    assert!(log.has(&["took longer than its period", "siege", "300ms"]) && log.has(&["skipped ticks"]));
    for neighbour in (0..4).map(|map| world.map(map).unwrap()) {
        assert_eq!((neighbour.ticks, neighbour.overruns, neighbour.skipped), (100, 0, 0));
    }
}

/// Six maps on two threads beside `hot`, so that some begin on its thread.
fn crowded(script: &Script, hot: u32) -> Shard {
    let rooms = script.blueprint("room").maps(0..6);
    let shard = serve(
        script.game().blueprint(script.blueprint("siege").maps([hot])).blueprint(rooms),
        "maps.default.tick = '20ms'",
    );
    wait_until("every map to tick", || shard.stats().maps.values().all(|map| map.ticks > 0));
    shard
}

fn ticks(shard: &Shard, map: u32) -> u64 {
    shard.stats().maps[&MapId(map)].ticks
}

/// Waits until each neighbour has ticked `count` more times.
fn await_neighbours(shard: &Shard, count: u64) {
    let before: Vec<_> = (0..6).map(|map| (map, ticks(shard, map))).collect();
    wait_until("the neighbours to tick", || before.iter().all(|&(map, then)| ticks(shard, map) >= then + count));
}

#[test]
fn f12_a_hot_maps_neighbours_move_to_another_real_thread() {
    let (script, log) = (Script::default(), Log::watch("map=1202"));
    let shard = crowded(&script, 1202);
    script.trap("scene@1202 tick", usize::MAX, || {
        std::thread::sleep(300 * MS);
        Ok(())
    });
    wait_until("an overrun in the log", || log.has(&["took longer than its period", "siege"]));
    let before = shard.stats().maps[&MapId(1202)].clone();
    await_neighbours(&shard, 60);
    // At their own rate they make 15 ticks to each of its own; behind it they would make one.
    let after = shard.stats().maps[&MapId(1202)].clone();
    assert!(after.overruns > before.overruns && after.ticks - before.ticks <= 15, "{before:?} {after:?}");
    wait_until("the hot map to have a thread of its own", || {
        let maps = shard.stats().maps;
        (0..6).all(|map| maps[&MapId(map)].thread != maps[&MapId(1202)].thread)
    });
}

#[test]
fn f12_the_watchdog_names_a_stuck_map_and_its_hook_while_the_others_play_on() {
    let (script, log, gate) = (Script::default(), Log::watch("map=1203"), Arc::new(Mutex::new(())));
    let shard = crowded(&script, 1203);
    let (mut ann, mut bob) = (dial(&shard, "ann", 1203), dial(&shard, "bob", 0));
    let (closed, shared) = (gate.lock().unwrap(), gate.clone());
    ann.send(script.cue(move |_, _| drop(shared.lock()))).unwrap();
    wait_until("the watchdog", || log.has(&["ERROR", "a map is stuck", "siege", "Player::on_message"]));
    let stuck_at = ticks(&shard, 1203);
    await_neighbours(&shard, 10);
    for map in 1..6 {
        bob.send(format!("go {map}")).unwrap();
        assert_eq!(bob.recv::<String>().unwrap(), format!("in {map}"));
    }
    assert_eq!(ticks(&shard, 1203), stuck_at);
    drop(closed);
    ann.send("free").unwrap();
    assert_eq!(ann.recv::<String>().unwrap(), "free");
}
