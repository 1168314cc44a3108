//! What the metrics and the read-only API show.

use crate::demo;
use crate::http::Port;
use crate::support::*;
use mapbound::prelude::*;
use mapbound_cli::messages::Request;
use serde_json::json;
use std::time::Duration;

const HOT: u32 = 777;

/// The hot one overruns, and closes on a message.
struct Cell;
struct Inmate;

impl Scene for Cell {
    type Player = Inmate;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        let number = cx.map().0;
        cx.out(format!("cell/{number}"), Rest(&vec![0; number as usize]));
        Ok(())
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Inmate>) -> Result {
        if cx.map().0 == HOT {
            std::thread::sleep(Duration::from_millis(30));
        }
        Ok(())
    }
}

impl Player for Inmate {
    type Message<'a> = Rest<'a>;

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, _: Rest) -> Result {
        cx.close_map(HOT);
        Ok(())
    }
}

fn cells() -> (Server, Port) {
    let cells = Blueprint::new("a \"cell\"", |_| Ok(Cell)).maps(0..1000).tick(Duration::from_millis(200));
    let game = Game::new(|_| Ok(Step::enter(0, Inmate))).blueprint(cells);
    let shard = Server::start(game, &quick(&["admin.listen=127.0.0.1:0", "maps.777.tick=20ms"]));
    shard.await_stats("overruns", |stats| stats.maps[&MapId(HOT)].overruns >= 5 && stats.tuples == 1000);
    let port = Port::of(&shard);
    (shard, port)
}

#[test]
fn a_hot_map_is_named_among_a_thousand_and_no_counter_falls_when_it_closes() {
    let (shard, port) = cells();
    let status =
        wait_for("the hot map to lead", || Some(port.json("/api/status")).filter(|it| it["maps"][0]["map"] == HOT));
    let on_threads: u64 = status["threads"].as_array().unwrap().iter().map(|it| it["maps"].as_u64().unwrap()).sum();
    assert_eq!((&status["maps_open"], on_threads), (&json!(1000), 1000));
    assert!((64..=96).contains(&status["maps"].as_array().unwrap().len()));
    assert!((0.01..=1.1).contains(&status["maps"][0]["load"].as_f64().unwrap()), "{status}");

    let (before, label) = (port.metrics(), r#"blueprint="a \"cell\"""#);
    assert!(before.len() < 600, "{} series", before.len());
    assert!(before[&format!("map_tick_overruns_total{{map=\"777\",{label}}}")] >= 5.0);
    let ticks = |le| before[&format!("tick_duration_seconds_bucket{{le=\"{le}\",{label}}}")];
    assert_eq!(ticks("+Inf"), before[&format!("tick_duration_seconds_count{{{label}}}")]);
    assert!(ticks("+Inf") - ticks("0.025") >= 5.0 && before["reactor_busy_seconds_total"] > 0.0);

    let mut peer = shard.connect();
    (0..2).for_each(|_| peer.send(Rest(b"go")));
    shard.await_stats("the map to close", |stats| stats.maps.len() == 999);
    let after = port.metrics();
    let is_counter = |name: &str| !name.starts_with("map_") && (name.contains("_total") || name.starts_with("tick_"));
    before.iter().filter(|(name, _)| is_counter(name)).for_each(|(name, old)| assert!(after[name] >= *old, "{name}"));
    assert_eq!(after[&format!("maps{{{label}}}")], 999.0);
}

#[test]
fn the_largest_keys_of_the_tuple_space_come_first() {
    let (shard, port) = cells();
    let top = port.json("/api/tuples?limit=2");
    assert_eq!(
        [&top["keys"][0]["key"], &top["keys"][1]["key"], &top["more"]],
        [&json!("cell/999"), &json!("cell/998"), &json!(true)]
    );
    let all = shard.0.operator().tuple_keys(5000).unwrap();
    assert_eq!((all.len(), all.iter().map(|key| key.bytes).sum()), (1000, shard.stats().tuple_bytes));
}

#[test]
fn players_are_counted_and_found_but_no_label_has_their_text() {
    let (shard, port) = demo(&[]);
    let (_ann, _other, mut bob) = (shard.join(0, "Joanna Ä"), shard.join(1, "Ann"), shard.join(1, "Bob"));
    bob.send(Request::Travel { map: 100_001 });
    bob.expect_welcome(100_001);
    let names = |query: &str| {
        let found = port.json(&format!("/api/players?{query}"));
        let names = found["players"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
        format!("{} {}", names.collect::<Vec<_>>().join(","), found["more"])
    };
    assert_eq!(
        [names("q=ANN"), names("q=a+%C3%A4"), names("q=zed")],
        ["Ann,Joanna Ä false", "Joanna Ä false", " false"]
    );
    assert_eq!(names("q=127.0.0.1&limit=2"), "Joanna Ä,Ann true");

    shard.0.operator().kick("Ann", "words of Joanna").unwrap();
    shard.await_stats("the kick", |stats| stats.players == 2);
    let metrics = port.metrics();
    for (name, value) in
        [("players", 2.0), (r#"disconnects_total{reason="kicked"}"#, 1.0), ("moves_total", 1.0), ("ready", 1.0)]
    {
        assert_eq!(metrics[name], value, "{name}");
    }
    assert_eq!(metrics[r#"blueprint_players{blueprint="dungeon"}"#], 1.0);
    assert!(metrics["sent_bytes_total"] > 0.0 && !metrics.keys().any(|name| name.contains("Joanna")));
}
