//! F7, drift: ticks lie on a fixed grid, at each map's own period.

use crate::support::*;
use mapbound::prelude::*;
use mapbound_tests::{Lab, Subject};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const MS: Duration = Duration::from_millis(1);
const PERIOD: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
struct Beat {
    map: MapId,
    tick: u64,
    now: Duration,
    dt: Duration,
    began: Instant,
}

/// A scene that records its ticks, and spends `work(tick)` on each.
#[derive(Clone)]
struct Clock {
    beats: Arc<Mutex<Vec<Beat>>>,
    work: fn(u64) -> Duration,
}

impl Scene for Clock {
    type Player = Subject;

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Subject>) -> Result {
        let beat = Beat { map: cx.map(), tick: cx.tick(), now: cx.now(), dt: cx.dt(), began: Instant::now() };
        self.beats.lock().unwrap().push(beat);
        std::thread::sleep((self.work)(beat.tick));
        Ok(())
    }
}

impl Clock {
    fn new(work: fn(u64) -> Duration) -> Self {
        Self { beats: Arc::default(), work }
    }

    fn blueprint(&self, name: &str) -> Blueprint<Subject> {
        let clock = self.clone();
        Blueprint::new(name, move |_| Ok(clock.clone()))
    }

    /// A shard on which this is map 5, with a period of 50 ms.
    fn start(&self) -> Server {
        Server::start(Lab::default().game().blueprint(self.blueprint("clock").maps([5]).tick(PERIOD)), &defaults(&[]))
    }

    fn beats(&self, map: u32) -> Vec<Beat> {
        self.beats.lock().unwrap().iter().filter(|beat| beat.map == MapId(map)).copied().collect()
    }

    #[track_caller]
    fn await_beats(&self, map: u32, count: usize) -> Vec<Beat> {
        wait_for("the map to tick", || Some(self.beats(map)).filter(|beats| beats.len() >= count))
    }
}

/// Checks that game time moves in whole periods, with none lost.
#[track_caller]
fn assert_on_grid(beats: &[Beat], period: Duration) {
    assert_eq!((beats[0].tick, beats[0].dt), (0, period));
    for [last, next] in beats.array_windows() {
        assert_eq!((next.tick, next.now), (last.tick + 1, last.now + next.dt));
        assert!(next.dt >= period && next.dt.as_nanos() % period.as_nanos() == 0, "{next:?} is off the grid");
    }
}

#[test]
fn f7_a_50_ms_tick_with_20_ms_of_work_ticks_20_times_a_second() {
    let (clock, start) = (Clock::new(|_| 20 * MS), Instant::now());
    let _server = clock.start();
    // A busy machine can spoil any one second, but a map that drifts has no good one.
    let is_good_second = |[first, .., last]: &[Beat; 21]| {
        last.now - first.now == 1000 * MS && (last.began - first.began).abs_diff(1000 * MS) < PERIOD / 2
    };
    let beats = wait_for("20 ticks in a second", || {
        Some(clock.beats(5)).filter(|beats| beats.array_windows().any(is_good_second))
    });
    assert_on_grid(&beats, PERIOD);
    assert!(beats.iter().all(|beat| beat.began >= start + beat.now), "a tick ran before it was due");
}

#[test]
fn f7_catching_up_after_a_2_s_stall_is_bounded_and_counted() {
    let clock = Clock::new(|tick| if tick == 2 { 2000 * MS } else { 20 * MS });
    let server = clock.start();
    let beats = clock.await_beats(5, 12);
    let stats = server.stats().maps[&MapId(5)].clone();
    assert_on_grid(&beats, PERIOD);
    // Of the 39 or more ticks that fell due in the stall, only the last few are made up for.
    let skipped = (beats[3].dt.as_nanos() / PERIOD.as_nanos()) as u64 - 1;
    assert!(skipped >= 35, "{:?}", beats[3]);
    assert!(stats.skipped >= skipped && stats.overruns >= 1 && stats.busy >= 2000 * MS, "{stats:?}");
    let passed = clock.await_beats(5, stats.ticks as usize + 1).last().unwrap().now - beats[0].now;
    assert!(PERIOD * (stats.ticks + stats.skipped) as u32 <= passed, "{stats:?} is more than {passed:?} holds");
}

#[test]
fn f7_a_2_s_stall_is_logged_with_its_map() {
    let shard = serve(LAB, "--set maps.1.tick=50ms --log-format json");
    shard.join(1, "slow").round_trip();
    let entries = |text| shard.logged(text).into_iter().map(|line| line.parse::<serde_json::Value>().unwrap());
    wait_for("the overrun in the log", || entries("longer than its period").find(|entry| entry["map"] == 1));
    wait_for("the skipped ticks in the log", || {
        entries("skipped ticks").find(|entry| entry["map"] == 1 && entry["skipped"].as_u64() >= Some(35))
    });
}

#[test]
fn a_maps_period_comes_from_its_most_specific_setting() {
    let clock = Clock::new(|_| Duration::ZERO);
    let game = (Lab::default().game())
        .blueprint(clock.blueprint("plain").maps([2]))
        .blueprint(clock.blueprint("coded").maps([3]).tick(20 * MS))
        .blueprint(clock.blueprint("Tuned").maps([4, 5]).tick(20 * MS));
    let _server =
        Server::start(game, &defaults(&["maps.default.tick=70ms", "maps.tuned.tick=30ms", "maps.5.tick=7ms"]));
    for (map, period) in [(2, 70), (3, 20), (4, 30), (5, 7)] {
        assert_on_grid(&clock.await_beats(map, 4), period * MS);
    }
}

#[test]
fn maps_tick_every_100_ms_by_default_staggered_across_the_period() {
    let clock = Clock::new(|_| Duration::ZERO);
    let game = Game::new(|_| Ok(Step::refuse("closed"))).blueprint(clock.blueprint("clock").maps(0..10));
    let _server = Server::start(game, &defaults(&[]));
    let offset = |map| {
        let beats = clock.await_beats(map, 2);
        assert_on_grid(&beats, 100 * MS);
        beats[0].now.as_millis() % 100
    };
    let mut offsets: Vec<_> = (0..10).map(offset).collect();
    offsets.sort_unstable();
    assert_eq!(offsets, [0, 10, 20, 30, 40, 50, 60, 70, 80, 90]);
}

#[test]
fn an_empty_map_can_sleep_and_wakes_on_its_grid() {
    let clock = Clock::new(|_| Duration::ZERO);
    let game = (Lab::default().game())
        .blueprint(clock.blueprint("sleeper").maps([5]).sleep_when_empty())
        .blueprint(clock.blueprint("waker").maps([6]));
    let server = Server::start(game, &quick(&[]));
    clock.await_beats(5, 1);
    clock.await_beats(6, clock.beats(6).len() + 10);
    assert_eq!(clock.beats(5).len(), 1);
    server.join(5, "ann").round_trip();
    let beats = clock.beats(5);
    assert_on_grid(&beats, 10 * MS);
    assert!(beats[1].dt > 10 * MS, "{beats:?}");
}
