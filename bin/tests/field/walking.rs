//! Spawn points, walls and portals.

use crate::support::*;
use std::collections::BTreeSet;

#[test]
fn players_appear_at_the_spawn_points_and_see_each_other_until_they_leave() {
    let mut sim = start(1, &["S..", "..S"]);
    let mut all: Vec<_> = (0..12).map(|number| Visitor::enter(&mut sim, &format!("p{number}"))).collect();
    let places: BTreeSet<_> = all.iter().map(|it| format!("{:?}", it.at())).collect();
    assert_eq!(Vec::from_iter(places), ["[20.0, 12.0]", "[4.0, 4.0]"]);
    all[2..].iter().for_each(|it| sim.disconnect(it.client));
    assert!(all[1].can_step(&mut sim, [10.5, 7.25]));
    all[0].watch(&mut sim, SECOND);
    assert_eq!(all[0].names(), ["p0", "p1"]);
    assert_eq!(place(&all[0].mirror.entities()[1]), [10.5, 7.25]);
}

#[test]
fn a_step_is_refused_if_any_of_it_touches_a_wall_or_the_edge() {
    let mut sim = start(1, &["....#....", "..#......", ".S#......", "..#......", ".#......."]);
    for (to, why) in [
        ([20.0, 20.0], "into a wall"),
        ([28.0, 20.0], "through a wall"),
        ([16.0, 20.0], "up against a wall"),
        ([20.0, 4.0], "across a wall's corner"),
        ([-1.0, 20.0], "off the map"),
        ([f32::NAN, 20.0], "to no place"),
        ([f32::MAX, f32::INFINITY], "out of the world"),
    ] {
        assert!(!Visitor::enter(&mut sim, why).can_step(&mut sim, to), "{why}");
    }
    let mut ann = Visitor::enter(&mut sim, "ann");
    assert!(ann.can_step(&mut sim, [12.0, 28.0]));
    assert!(!ann.can_step(&mut sim, [20.0, 36.0]), "between two walls that meet at a corner");
    for to in [[15.9375, 28.0], [15.9375, 4.0], [28.0, 4.0], [28.0, 20.0]] {
        assert!(ann.can_step(&mut sim, to), "around the wall, at {to:?}");
    }
    assert!(!ann.can_step(&mut sim, [68.0, 20.0]), "too far at once");
}

#[test]
fn a_step_into_or_across_portals_takes_the_first_and_empties_the_view() {
    for (to, map) in [([20.0, 4.0], "2"), ([4.0, 4.0], "2"), ([44.0, 4.0], "3")] {
        let mut sim = start(1, &[".12S3."]);
        let mut ann = Visitor::enter(&mut sim, "ann");
        ann.step(&mut sim, to);
        assert_eq!(ann.news, [map]);
        assert!(ann.names().is_empty());
        ann.travel(&mut sim, FIELD);
        assert_eq!(ann.at(), [28.0, 4.0]);
    }
}

#[test]
fn a_refused_step_enters_no_portal() {
    let mut sim = start(1, &["S#1"]);
    let mut ann = Visitor::enter(&mut sim, "ann");
    assert!(!ann.can_step(&mut sim, [20.0, 4.0]) && ann.news.is_empty());
}

#[test]
fn a_portal_that_leads_nowhere_refuses_once_for_each_entry() {
    let mut sim = start(1, &["S99"]);
    let mut ann = Visitor::enter(&mut sim, "ann");
    for (x, refusals) in [(12.0, 1), (20.0, 1), (4.0, 1), (12.0, 2)] {
        assert!(ann.can_step(&mut sim, [x, 4.0]));
        assert_eq!(ann.news, vec!["there is no such map"; refusals]);
    }
}

#[test]
fn the_built_in_roads_lead_to_the_plaza_the_dungeon_and_the_steppe() {
    for (seed, portal, map) in [(1, [12.0, 188.0], "0"), (2, [252.0, 28.0], "100001"), (3, [500.0, 188.0], "100004")] {
        let mut sim = start_built_in(seed);
        let mut ann = Visitor::enter(&mut sim, "ann");
        assert!(ann.names().contains(&"Warden".into()) && !ann.names().contains(&"Hermit".into()));
        ann.walk(&mut sim, [252.0, 188.0]);
        ann.walk(&mut sim, portal);
        assert_eq!(ann.news, [map]);
    }
}
