//! NPCs, and what they cost when nobody looks.

use crate::support::*;
use mapbound::MapId;
use mapbound::testing::Sim;
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);

/// The room at the top right is walled in.
const YARD: [&str; 7] = ["S.....#..", ".###..#..", ".#....###", ".#.N#....", ".####.#1.", "......#..", "........."];

/// The NPC has kept to its speed, to open tiles, and to the lines between the centers of neighbouring tiles.
fn check_trail(visitor: &Visitor) {
    for &(_, [x, y]) in &visitor.trail {
        let is_open = |x: f32, y: f32| !b"#1".contains(&YARD[y as usize / 8].as_bytes()[x as usize / 8]);
        assert!([-3.0, 3.0].iter().all(|dx| is_open(x + dx, y - 3.0) && is_open(x + dx, y + 3.0)), "at {x}, {y}");
        let [across, down] = [x, y].map(|axis| (axis % 8.0 - 4.0).abs());
        assert!(across.min(down) == 0.0 || (across - down).abs() < 0.1, "it left its path at {x}, {y}");
    }
    for &[(before, from), (tick, to)] in visitor.trail.array_windows() {
        let distance = (to[0] - from[0]).hypot(to[1] - from[1]);
        assert!(distance <= 0.6 * (tick - before) as f32 + 0.1, "it jumped from {from:?} to {to:?}");
    }
}

fn has_wandered(visitor: &Visitor) -> bool {
    visitor.trail.iter().any(|(_, at)| *at != visitor.trail[0].1)
}

fn await_search(sim: &mut Sim) {
    assert!(sim.run_until(MINUTE, |sim| sim.stats().jobs > 0), "no search began");
}

#[test]
fn a_watched_npc_wanders_around_walls_and_portals() {
    for seed in 0..5 {
        let mut sim = start(seed, &YARD);
        let mut ann = Visitor::enter(&mut sim, "ann");
        ann.watch(&mut sim, 3 * MINUTE);
        check_trail(&ann);
        assert!(ann.trail.iter().any(|(_, [x, y])| *x < 8.0 || *y > 40.0), "it never got behind the wall");
        assert_eq!(sim.last_error(), None);
    }
}

#[test]
fn an_npc_searches_and_moves_only_while_it_is_in_view() {
    let mut sim = start(1, &["S..............................N......"]);
    let mut ann = Visitor::enter(&mut sim, "ann");
    for _ in 0..2 {
        assert_eq!(ann.names(), ["ann"]);
        assert!(!sim.run_until(MINUTE, |sim| sim.stats().jobs > 0));
        let last_seen = ann.trail.pop().map_or(252.0, |(_, at)| at[0]);
        ann.trail.clear();
        ann.walk(&mut sim, [240.0, 4.0]);
        assert!((ann.trail[0].1[0] - last_seen).abs() < 0.7, "it was at {last_seen}, and is at {:?}", ann.trail[0]);
        ann.watch(&mut sim, MINUTE);
        assert!(has_wandered(&ann));
        ann.walk(&mut sim, [4.0, 4.0]);
    }
}

#[test]
fn a_failed_search_is_logged_and_the_npc_tries_again() {
    let mut sim = start(1, &YARD);
    sim.fail_next_job();
    let mut ann = Visitor::enter(&mut sim, "ann");
    ann.watch(&mut sim, MINUTE);
    assert!(sim.last_error().unwrap().contains("search for a path failed"));
    assert!(has_wandered(&ann));
}

#[test]
fn an_npc_waits_for_a_slow_search_and_starts_no_other() {
    let mut sim = start(1, &YARD);
    sim.stall_next_job(MINUTE);
    let mut ann = Visitor::enter(&mut sim, "ann");
    assert!(!sim.run_until(MINUTE, |sim| sim.stats().jobs > 1));
    ann.watch(&mut sim, Duration::ZERO);
    assert!(!has_wandered(&ann));
    ann.watch(&mut sim, MINUTE);
    assert!(has_wandered(&ann));
}

#[test]
fn a_path_from_before_the_npc_was_left_alone_is_not_followed() {
    for seed in 0..8 {
        let mut sim = start(seed, &YARD);
        sim.stall_next_job(MINUTE);
        let mut ann = Visitor::enter(&mut sim, "ann");
        await_search(&mut sim);
        ann.travel(&mut sim, 0);
        ann.travel(&mut sim, FIELD);
        ann.watch(&mut sim, 50 * SECOND);
        assert!(has_wandered(&ann));
        ann.watch(&mut sim, 30 * SECOND);
        check_trail(&ann);
    }
}

#[test]
fn the_empty_field_sleeps_and_its_npcs_go_on_from_where_they_stood() {
    let ticks = |sim: &Sim| sim.stats().maps[&MapId(FIELD as u32)].ticks;
    for seed in 0..8 {
        let mut sim = start(seed, &YARD);
        let mut ann = Visitor::enter(&mut sim, "ann");
        ann.watch(&mut sim, 10 * SECOND);
        ann.travel(&mut sim, 0);
        ann.watch(&mut sim, SECOND);
        let (asleep_at, seen) = (ticks(&sim), ann.trail.len());
        sim.run_for(10 * MINUTE);
        assert_eq!(ticks(&sim), asleep_at);
        ann.travel(&mut sim, FIELD);
        assert_eq!(ann.trail[seen].1, ann.trail[seen - 1].1);
        ann.watch(&mut sim, 20 * SECOND);
        check_trail(&ann);
    }
}
