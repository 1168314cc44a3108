//! The forms in which Tiled saves a map, and what is said of files that will not do.

use crate::support::*;
use base64::prelude::*;
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use mapbound::Config;
use std::io::Read;

const ROOM: [&str; 3] = ["....", ".S#N", ".1.."];
const SPAWN: &str = r#"<object id="5" x="8" y="8" width="8" height="8"/>"#;
const PORTAL: &str = r#"x="8" y="16" width="8" height="8">"#;

/// The room's map with each text replaced.
fn room(changes: &[(&str, &str)]) -> String {
    changes.iter().fold(tmx(&ROOM), |map, (old, new)| {
        assert!(map.contains(old), "{old} is not in {map}");
        map.replace(old, new)
    })
}

#[track_caller]
fn assert_is_the_room(map: &str, others: &[(&str, &str)]) {
    println!("{map}");
    let mut sim = try_start(1, map, others).unwrap();
    let mut ann = Visitor::enter(&mut sim, "ann");
    assert_eq!((ann.at(), ann.trail[0].1), ([12.0, 12.0], [28.0, 12.0]));
    assert_eq!(ann.names(), ["Ned", "ann"]);
    assert!(!ann.can_step(&mut sim, [20.0, 12.0]));
    for to in [[4.0, 12.0], [4.0, 20.0]] {
        assert!(ann.can_step(&mut sim, to));
    }
    ann.step(&mut sim, [9.0, 20.0]);
    assert_eq!(ann.news, ["1"]);
}

#[test]
fn every_layer_format_gives_the_same_map() {
    let bytes: Vec<_> = gids(&ROOM).into_iter().flat_map(u32::to_le_bytes).collect();
    let formats: [(_, Box<dyn Read>); 4] = [
        ("", Box::new(&bytes[..])),
        (r#" compression="zlib""#, Box::new(ZlibEncoder::new(&bytes[..], Compression::default()))),
        (r#" compression="gzip""#, Box::new(GzEncoder::new(&bytes[..], Compression::default()))),
        (r#" compression="zstd""#, Box::new(zstd::stream::read::Encoder::new(&bytes[..], 0).unwrap())),
    ];
    for (compression, mut encoder) in formats {
        let mut packed = Vec::new();
        encoder.read_to_end(&mut packed).unwrap();
        let data = format!("<data encoding=\"base64\"{compression}>\n   {}\n  </data>", BASE64_STANDARD.encode(packed));
        assert_is_the_room(&room(&[(&csv(&ROOM), &data)]), &[]);
    }
}

#[test]
fn tilesets_and_templates_may_be_other_files_and_any_may_come_from_windows() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let map = room(&[
        (TILESET, r#"<tileset firstgid="1" source="t.tsx"/>"#),
        (SPAWN, r#"<object id="5" template="spawn.tx" x="12" y="12"/>"#),
    ]);
    let tileset = windows(&TILESET.replace(r#" firstgid="1""#, ""));
    let template = windows("<template>\n<object><point/></object>\n</template>");
    assert_is_the_room(&windows(&map), &[("t.tsx", &tileset), ("spawn.tx", &template)]);
}

#[test]
fn layers_are_found_in_any_letter_case_and_in_groups_with_offsets() {
    assert_is_the_room(&room(&[("walls", "Walls"), ("npcs", "NPCs"), ("spawns", "SPAWNS "), ("\"map", "\"Map")]), &[]);
    let grouped = room(&[
        (&csv(&ROOM), &csv(&["....", ".#..", "...."])),
        ("<layer ", r#"<group offsetx="5"><group><layer visible="0" offsetx="3" "#),
        ("</layer>", r#"</layer></group></group><group offsety="-8">"#),
        (SPAWN, r#"<object x="8" y="16"><point/></object></objectgroup></group><objectgroup>"#),
    ]);
    assert_is_the_room(&grouped, &[]);
}

#[test]
fn a_tile_is_eight_units_whatever_its_pixels() {
    let map =
        room(&[(r#"tilewidth="8""#, r#"tilewidth="32""#), (r#" x="8""#, r#" x="32""#), (r#" x="24""#, r#" x="96""#)]);
    assert_is_the_room(&map, &[]);
}

#[test]
fn a_portal_may_have_any_shape() {
    for shape in [
        r#"x="9" y="17"><point/>"#,
        r#"x="7" y="16" width="20" height="8"><ellipse/>"#,
        r#"x="8" y="16"><polygon points="0,0 24,0 0,8"/>"#,
        r#"x="32" y="16" width="8" height="24" rotation="90">"#,
        r#"gid="1" x="8" y="24" width="8" height="8">"#,
    ] {
        assert_is_the_room(&room(&[(PORTAL, shape), (r#" type="int""#, "")]), &[]);
    }
}

#[test]
fn a_map_that_will_not_do_stops_the_start_with_its_file_and_the_cause() {
    let external = |name| room(&[(TILESET, &format!(r#"<tileset firstgid="1" source="{name}"/>"#))]);
    for (map, cause) in [
        (String::new(), "not XML"),
        (r#"{"type": "map"}"#.into(), "save maps as TMX"),
        (room(&[("</map>", "")]), "ended"),
        (room(&[("orthogonal", "isometric")]), "is isometric, and must be orthogonal"),
        (room(&[(r#"infinite="0""#, r#"infinite="1""#), (&csv(&ROOM), "")]), "is infinite"),
        (room(&[(r#"width="4""#, r#"width="5000""#)]), "5000 by 3"),
        (room(&[(r#"tileheight="8" inf"#, r#"tileheight="0" inf"#)]), "no size"),
        (room(&[(",0\n", "\n")]), "\"walls\" does not hold the map's 4 by 3 tiles"),
        (room(&[(",0\n", ",x\n")]), "tile layer's data is damaged"),
        (room(&[(&csv(&ROOM), "<data><tile/></data>")]), "Tile Layer Format"),
        (room(&[("walls", "rocks")]), "named \"walls\", even if it is empty; it has [\"rocks\""),
        (room(&[("npcs", "walls")]), "\"walls\" must be a tile layer"),
        (room(&[(SPAWN, "")]), "no spawn point"),
        (
            room(&[(SPAWN, r#"<object id="5" x="20" y="12"/>"#)]),
            "object 5 in layer \"spawns\": its tile (2, 1) is in a wall",
        ),
        (room(&[(SPAWN, r#"<object x="12" y="20"/>"#)]), "is in a portal"),
        (room(&[(SPAWN, r#"<object x="NaN"/>"#)]), "not a finite number"),
        (room(&[(r#" x="24""#, r#" x="1e9""#)]), "object 7 in layer \"npcs\""),
        (room(&[(PORTAL, r#"x="-50">"#)]), "nobody can step into it"),
        (room(&[("\"map", "\"to")]), "object 9 in layer \"portals\": it needs a property named \"map\""),
        (room(&[(r#"type="int" value="1""#, r#"value="town""#)]), "\"town\""),
        (room(&[(r#"type="int" value="1""#, r#"type="color" value="""#)]), "color property is unset"),
        (external("lost.tsx"), "lost.tsx"),
        (external("cut.tsx"), "cut.tsx"),
    ] {
        let error = try_start(1, &map, &[("cut.tsx", "<tileset>")]).err().expect(cause).to_string();
        assert!(error.contains("mine.tmx") && error.contains(cause), "{error:?} should mention {cause:?}");
    }
    let error = mapbound_cli::game(&Config::parse("game.field.map = 'lost.tmx'").unwrap()).err().unwrap().to_string();
    assert!(error.contains("game.field.map") && error.contains("lost.tmx"), "{error}");
}
