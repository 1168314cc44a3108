//! Maps drawn as text, and clients that keep a mirror.

use mapbound::protocol::view::{Change, Entity, Mirror};
use mapbound::testing::{Client, Sim};
use mapbound::{Config, Result};
use mapbound_cli::messages::{Chart, Reply, Request};
use std::assert_matches;
use std::time::Duration;

pub const FIELD: i32 = 100_000;
pub const SECOND: Duration = Duration::from_secs(1);

pub const TILESET: &str = r#"<tileset firstgid="1" name="t" tilewidth="8" tileheight="8" tilecount="1" columns="1">
 <image source="t.png" width="8" height="8"/>
</tileset>"#;

/// The tiles of a drawing's walls.
pub fn gids(rows: &[&str]) -> Vec<u32> {
    rows.concat().chars().map(|tile| u32::from(tile == '#')).collect()
}

pub fn csv(rows: &[&str]) -> String {
    let gids: Vec<_> = gids(rows).iter().map(u32::to_string).collect();
    format!("<data encoding=\"csv\">\n{}\n</data>", gids.join(","))
}

/// A map with walls at `#`, spawn points at `S`, NPCs at `N`, and at each digit a portal to that map.
pub fn tmx(rows: &[&str]) -> String {
    let (mut spawns, mut npcs, mut portals) = (String::new(), String::new(), String::new());
    let (width, height) = (rows[0].len(), rows.len());
    for (id, tile) in rows.concat().chars().enumerate() {
        let object = format!(r#"<object id="{id}" x="{}" y="{}" width="8" height="8""#, id % width * 8, id / width * 8);
        let property = format!(r#"<properties><property name="map" type="int" value="{tile}"/></properties>"#);
        match tile {
            'S' => spawns += &format!("{object}/>"),
            'N' => npcs += &format!("{object} name=\"Ned\"/>"),
            '0'..='9' => portals += &format!("{object}>{property}</object>"),
            _ => {}
        }
    }
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<map version="1.10" orientation="orthogonal" width="{width}" height="{height}" tilewidth="8" tileheight="8" infinite="0">
{TILESET}
<layer name="walls" width="{width}" height="{height}">{}</layer>
<objectgroup name="spawns">{spawns}</objectgroup>
<objectgroup name="npcs">{npcs}</objectgroup>
<objectgroup name="portals">{portals}</objectgroup>
</map>
"#,
        csv(rows)
    )
}

/// The demo with `map` as its field, in a folder with `others`. The files are gone before the shard starts.
pub fn try_start(seed: u64, map: &str, others: &[(&str, &str)]) -> Result<Sim> {
    println!("seed {seed}");
    let folder = tempfile::tempdir()?;
    for (name, text) in others.iter().chain(&[("mine.tmx", map)]) {
        std::fs::write(folder.path().join(name), text)?;
    }
    let mut config = Config::default();
    config.set("game.field.map", folder.path().join("mine.tmx").to_str().unwrap())?;
    let game = mapbound_cli::game(&config)?;
    folder.close()?;
    Sim::with_config(game, &config, seed)
}

pub fn start(seed: u64, rows: &[&str]) -> Sim {
    try_start(seed, &tmx(rows), &[]).unwrap()
}

pub fn start_built_in(seed: u64) -> Sim {
    Sim::new(mapbound_cli::game(&Config::default()).unwrap(), seed)
}

pub fn place(entity: &Entity) -> [f32; 2] {
    [entity.position()[0], entity.position()[1]]
}

fn is_npc(entity: &Entity) -> bool {
    entity.field::<u8>(0) == Some(Ok(1))
}

pub struct Visitor {
    pub client: Client,
    pub mirror: Mirror,
    /// The number of each map entered since the first, and the text of each refusal.
    pub news: Vec<String>,
    /// Each place that an NPC was seen in, with the tick.
    pub trail: Vec<(u32, [f32; 2])>,
    pub charts: Vec<Chart>,
    moves: u32,
}

impl Visitor {
    /// Logs in to the field, and returns before any NPC has ended its first rest.
    pub fn enter(sim: &mut Sim, name: &str) -> Self {
        let client = sim.connect();
        sim.send(client, Request::Login { map: FIELD, name: name.into(), password: None });
        assert_matches!(sim.recv(client), Reply::Welcome { map: FIELD, .. });
        let mut visitor = Self {
            client,
            mirror: Mirror::default(),
            news: Vec::new(),
            trail: Vec::new(),
            charts: Vec::new(),
            moves: 0,
        };
        visitor.watch(sim, SECOND / 5);
        visitor
    }

    /// Lets time pass, and reads all that has come.
    pub fn watch(&mut self, sim: &mut Sim, time: Duration) {
        sim.run_for(time);
        while let Some(reply) = sim.try_recv(self.client) {
            let note = |change, entity: &Entity| {
                if is_npc(entity) && change != Change::Despawned {
                    self.trail.push((entity.tick(), place(entity)));
                }
            };
            match reply {
                Reply::View(view) => self.mirror.apply(view.0, note).unwrap(),
                Reply::Welcome { map, .. } => self.news.push(map.to_string()),
                Reply::Refused(reason) => self.news.push(reason.into()),
                Reply::Chart(chart) => self.charts.push(chart),
                other => panic!("heard {other:?}"),
            }
        }
    }

    pub fn travel(&mut self, sim: &mut Sim, map: i32) {
        sim.send(self.client, Request::Travel { map });
        self.watch(sim, SECOND * 2 / 5);
        assert_eq!(self.news.pop(), Some(map.to_string()));
    }

    /// Sends a MOVE, and waits long enough to have paid for any.
    pub fn step(&mut self, sim: &mut Sim, to: [f32; 2]) {
        self.moves += 1;
        sim.send(self.client, Request::Move { number: self.moves, to });
        self.watch(sim, 3 * SECOND);
    }

    /// Whether the server takes the step. If it does not, the player must have stayed put.
    pub fn can_step(&mut self, sim: &mut Sim, to: [f32; 2]) -> bool {
        let from = self.at();
        self.step(sim, to);
        assert_eq!(self.mirror.last_input(), self.moves);
        assert!([from, to].contains(&self.at()), "a step from {from:?} to {to:?} ended at {:?}", self.at());
        self.at() == to
    }

    /// Walks in a straight line, in steps that are short enough.
    pub fn walk(&mut self, sim: &mut Sim, to: [f32; 2]) {
        let from = self.at();
        let steps = ((to[0] - from[0]).hypot(to[1] - from[1]) / 30.0).ceil();
        for step in 1..=steps as u32 {
            self.step(sim, [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * step as f32 / steps));
        }
    }

    pub fn at(&self) -> [f32; 2] {
        place(self.mirror.own().expect("the player is on the field"))
    }

    pub fn names(&self) -> Vec<String> {
        self.mirror.entities().iter().map(|entity| entity.field(1).unwrap().unwrap()).collect()
    }
}
