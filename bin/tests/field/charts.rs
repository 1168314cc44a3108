//! What a client that draws is told: the ground, and who is who.

use crate::support::*;
use mapbound::testing::Sim;
use mapbound_cli::messages::{Chart, Reply, Request};

const DUNGEON: i32 = 100_001;
const STEPPE: i32 = 100_004;

fn look(sim: &mut Sim, visitor: &mut Visitor, block: [u8; 2]) -> Option<Chart> {
    sim.send(visitor.client, Request::Look { block });
    visitor.watch(sim, SECOND);
    visitor.charts.pop()
}

#[test]
fn a_chart_shows_one_block_of_a_custom_map_with_wall_beyond_its_edge() {
    let rows = ["S#..", "..2#"].map(|end| format!("{}{end}", ".".repeat(32)));
    let mut sim = start(1, &[&rows[0], &rows[1]]);
    let mut ann = Visitor::enter(&mut sim, "ann");
    let mut tiles = vec![4; 1024];
    [0, 2, 3, 32, 33, 34].into_iter().for_each(|open| tiles[open] = 0);
    let expected = Chart { size: [36, 2], block: [1, 0], tiles, portals: vec![(34, 2)] };
    assert_eq!(look(&mut sim, &mut ann, [1, 0]), Some(expected));
    assert_eq!(look(&mut sim, &mut ann, [255, 255]).unwrap().tiles, [4; 1024]);
}

#[test]
fn a_tiles_class_changes_its_look_but_never_whether_it_blocks() {
    for (class, code) in [("Water", 6), ("tree", 5), ("road", 4), ("lava", 4)] {
        let map = tmx(&["S#"]).replace("</tileset>", &format!(r#"<tile id="0" type="{class}"/></tileset>"#));
        let mut sim = try_start(1, &map, &[]).unwrap();
        let mut ann = Visitor::enter(&mut sim, "ann");
        assert_eq!(look(&mut sim, &mut ann, [0, 0]).unwrap().tiles[..2], [0, code], "{class}");
    }
    let mut sim = start_built_in(1);
    let mut ann = Visitor::enter(&mut sim, "ann");
    let tiles = look(&mut sim, &mut ann, [0, 0]).unwrap().tiles;
    assert!((0..7).all(|code| tiles.contains(&code)));
}

#[test]
fn the_dungeon_has_ground_for_those_who_look_and_a_portal_back() {
    let mut sim = start_built_in(1);
    let mut ann = Visitor::enter(&mut sim, "ann");
    ann.travel(&mut sim, DUNGEON);
    assert!(ann.names().is_empty());
    assert_eq!(look(&mut sim, &mut ann, [0, 0]).unwrap().portals[0].1, FIELD);
    assert!(ann.names().contains(&"Ghoul".into()) && ann.can_step(&mut sim, [132.0, 120.0]));
    look(&mut sim, &mut ann, [1, 0]);
    assert_eq!(ann.at(), [132.0, 120.0]);
    ann.step(&mut sim, [132.0, 140.0]);
    assert_eq!(ann.news, [FIELD.to_string()]);
}

#[test]
fn only_maps_with_ground_answer_and_only_about_their_own_players() {
    for (map, has_ground) in [(FIELD, true), (DUNGEON, true), (STEPPE, true), (0, false)] {
        let mut sim = start_built_in(1);
        let [mut ann, mut bob, mut cat] = ["ann", "bob", "cat"].map(|name| Visitor::enter(&mut sim, name));
        [&mut ann, &mut bob, &mut cat].into_iter().for_each(|it| it.travel(&mut sim, map));
        cat.travel(&mut sim, 1);
        assert_eq!(look(&mut sim, &mut ann, [0, 0]).is_some(), has_ground);
        (2..5).for_each(|number| sim.send(ann.client, Request::Who { number }));
        sim.run_for(SECOND);
        let mut named = Vec::new();
        while let Some(reply) = sim.try_recv(ann.client) {
            if let Reply::Named { number, name } = reply {
                named.push(format!("{number} {name}"));
            }
        }
        assert_eq!(named, ["2 bob"][..usize::from(has_ground)], "map {map}");
    }
}
