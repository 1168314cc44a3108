//! Opening and closing maps, their sleep, their settings, and output between slow ticks.

use crate::support::*;
use mapbound::Config;

#[test]
fn a_map_can_be_opened_and_travelled_to_in_one_hook() {
    let mut world = World::with("maps.7.players_max = 1");
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 0));
    world.cue(ann, |_, cx| {
        cx.open_map(7, "Room");
        cx.travel(7);
    });
    world.expect(ann, &["in 7"]);
    assert_eq!(world.script.lines("scene@7"), ["scene@7 open", "scene@7 admit from 0 ann", "scene@7 enter ann"]);
    assert_eq!(world.ask(bob, "go 7"), "refused Full");
}

#[test]
fn a_request_to_open_or_close_a_map_tells_why_it_failed() {
    let mut world = World::with("limits.maps_max = 8");
    let ann = world.join("ann", 0);
    world.cue(ann, |_, cx| {
        let opened = [(7, "castle"), (1, "room"), (7, "room"), (8, "room")].map(|(map, name)| cx.open_map(map, name));
        for receipt in opened.into_iter().chain([cx.close_map(99), cx.close_map(1), cx.close_map(1)]) {
            cx.on_failure(receipt, failed);
        }
    });
    let failures = ["UnknownBlueprint", "MapExists", "TooManyMaps", "UnknownMap"];
    assert_eq!(world.drain(ann), failures.map(|why| format!("failed {why}")));
    assert_eq!(world.stats().failed_requests, 4);
}

#[test]
fn a_closed_maps_players_go_to_its_exit_with_their_input_before_its_scene_closes() {
    let mut world = World::new();
    let ann = world.join("ann", 10);
    world.act(ann, |_, cx| _ = cx.close_map(10));
    world.script.clear_journal();
    world.send(ann, "next");
    world.expect(ann, &["in 0", "next"]);
    assert_eq!(world.script.lines("scene@10"), ["scene@10 leave ann", "scene@10 close"]);
    assert_eq!(world.ask(ann, "go 10"), "refused UnknownMap");
}

#[test]
fn without_an_exit_that_takes_them_a_closed_maps_sessions_end() {
    type Upset = fn(&mut World);
    let upsets: [(u32, Upset); 5] = [
        (1, |_| {}),
        (10, |world| world.direct(0, |stage, _| stage.password = Some("swordfish"))),
        (10, |world| world.direct(0, |_, cx| _ = cx.close_map(0))),
        (10, |world| _ = world.join("bob", 0)),
        (10, |world| world.freeze(0, 10 * SECOND)),
    ];
    for (map, upset) in upsets {
        let mut world = World::with("maps.0.players_max = 1");
        let ann = world.join("ann", map);
        upset(&mut world);
        world.cue(ann, move |_, cx| _ = cx.close_map(map));
        world.expect(ann, &["bye map_closed"]);
        world.await_line(&format!("scene@{map} close"));
        assert!(world.map(map).is_none() && world.script.count("leave ended map_closed") == 1);
    }
}

#[test]
fn a_closed_maps_number_can_be_opened_again_and_old_answers_pass_it_by() {
    let mut world = World::new();
    world.set_jitter(SECOND);
    world.direct(1, |stage, cx| {
        stage.gold = 5;
        (0..100).for_each(|_| _ = cx.job(|| Ok(()), |_| note("late")));
        cx.close_map(1);
    });
    world.await_line("scene@1 close");
    world.direct(0, |_, cx| _ = cx.open_map(1, "room"));
    world.script.clear_journal();
    assert!(world.stats().jobs > 0 && world.run_until(PATIENCE, |sim| sim.stats().jobs == 0));
    assert_eq!((world.direct(1, |stage, _| stage.gold), world.script.count("late")), (0, 0));
}

#[test]
fn a_shard_of_sleeping_maps_has_nothing_to_do() {
    let game = |script: &Script| script.game().blueprint(script.blueprint("den").maps(0..100).sleep_when_empty());
    let mut world = World::of(game, "", 0);
    let ann = world.join("ann", 5);
    world.disconnect(ann);
    assert!((0..1000).any(|_| !world.step()), "the shard never comes to rest");
    assert_eq!((world.script.count(" open"), world.map(6).unwrap().ticks), (100, 1));
}

#[test]
fn a_sleeping_map_ticks_only_while_someone_is_on_it() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    let ticks_in_a_second = |world: &mut World| {
        world.run_for(SECOND + TICK / 2);
        let before = world.map(20).unwrap().ticks;
        world.run_for(SECOND);
        world.map(20).unwrap().ticks - before
    };
    assert_eq!(ticks_in_a_second(&mut world), 0);
    world.run_for(60 * SECOND);
    world.cue_scene(20, |stage, cx, _| stage.gold = cx.dt().as_millis() as i32);
    world.ask(ann, "go 20");
    assert!((9..=11).contains(&ticks_in_a_second(&mut world)));
    let slept = world.scene::<Stage>(20).unwrap().gold;
    assert!(slept > 60_000 && slept % 100 == 0, "{slept}");
    world.ask(ann, "go 0");
    assert_eq!((ticks_in_a_second(&mut world), world.map(20).unwrap().skipped), (0, 0));
}

#[test]
fn an_event_or_a_timer_wakes_a_sleeping_map_for_one_tick() {
    let mut world = World::new();
    world.run_for(SECOND);
    world.cue_scene(20, |_, cx, _| _ = cx.every(10 * SECOND, note("alarm")));
    world.direct(0, |_, cx| _ = cx.tell_map::<Stage, _>(20, note("knock")));
    world.run_for(35 * SECOND);
    let knocked = world.script.times("scene@20 note knock")[0];
    assert_eq!(world.script.times("alarm"), [10, 20, 30].map(|seconds| knocked + seconds * SECOND));
    assert_eq!(world.map(20).unwrap().ticks, 5);
}

#[test]
fn output_for_a_slow_ticking_map_leaves_within_the_flush_interval() {
    let mut world = World::with("maps.1.tick = '1h'\nnet.flush_interval = '40ms'");
    let soon = |world: &mut World, client, line: &str| {
        let start = world.now();
        world.expect(client, &[line]);
        assert!(world.now() - start <= 55 * MS, "`{line}` took {:?}", world.now() - start);
    };
    let (bob, ann) = (world.join("bob", 0), world.knock("ann", 1));
    soon(&mut world, ann, "in 1");
    let id = world.script.id("ann");
    world.act(bob, move |_, cx| _ = cx.send_anywhere(id, "whisper"));
    soon(&mut world, ann, "whisper");
    world.act(bob, move |_, cx| _ = cx.tell(id, note("event")));
    soon(&mut world, ann, "event");
    world.act(bob, move |_, cx| {
        cx.subscribe(id, "news");
        cx.publish("news", "topic");
    });
    soon(&mut world, ann, "topic");
    world.act(bob, move |_, cx| {
        cx.travel(1);
    });
    soon(&mut world, bob, "in 1");
    world.direct(0, move |_, cx| cx.kick(id, "out"));
    soon(&mut world, ann, "bye kicked");
    assert_eq!(world.map(1).unwrap().ticks, 0);
}

#[test]
fn what_a_leave_hook_says_between_slow_ticks_reaches_those_who_stay_within_the_flush_interval() {
    let mut world = World::with("maps.1.tick = '10s'");
    let (ann, bob) = (world.join("ann", 1), world.join("bob", 1));
    world.act(ann, |me, cx| {
        me.parting = Some(Box::new(|_, cx, _| cx.broadcast("goodbye")));
        cx.travel(0);
    });
    let start = world.now();
    world.expect(bob, &["goodbye"]);
    assert!(world.now() - start <= TICK + 20 * MS);
}

#[derive(serde::Deserialize)]
struct Arena {
    rounds: u32,
}

#[derive(Clone, serde::Deserialize)]
struct Market {
    wares: Vec<String>,
}

impl Scene for Arena {
    type Player = Actor;
}

impl Scene for Market {
    type Player = Actor;
}

fn town(script: &Script, config: &str) -> Result<Sim> {
    let config = Config::parse(config)?;
    let (Arena { rounds }, market) = (config.section("arena")?, config.section::<Market>("market")?);
    let arena = Blueprint::new("arena", move |_| Ok(Arena { rounds })).maps([0]).tick(20 * MS);
    let market = Blueprint::new("market", move |_| Ok(market.clone())).maps([1, 2]).tick(20 * MS);
    Sim::with_config(script.game().blueprint(arena).blueprint(market), &config, 0)
}

#[test]
fn several_scene_types_run_in_one_shard_each_with_its_own_settings() {
    let config = "game.arena.rounds = 3\ngame.market.wares = ['fish']\nmaps.market.tick = '50ms'\nmaps.2.tick = '1s'";
    let mut sim = town(&Script::default(), config).unwrap();
    sim.run_for(10 * SECOND - MS);
    assert_eq!(sim.stats().maps.values().map(|map| map.ticks).collect::<Vec<_>>(), [500, 200, 10]);
    assert_eq!((sim.scene::<Arena>(0).unwrap().rounds, &sim.scene::<Market>(1).unwrap().wares[0][..]), (3, "fish"));
    assert!(sim.scene::<Market>(0).is_none());
    let ann = sim.connect();
    ["ann 0", "go 1"].iter().for_each(|line| sim.send(ann, line));
    assert_eq!([(); 2].map(|()| sim.recv::<String>(ann)), ["in 0", "in 1"]);
}

#[test]
fn a_scenes_bad_setting_stops_the_start_and_is_named() {
    for (more, key) in [
        ("game.arena.rounds = 'many'", "game.arena.rounds"),
        ("game.arena = { rounds = 3, ronuds = 4 }", "game.arena.ronuds"),
        ("game.arena.rounds = 3\ngame.castle.moat = 1", "game.castle"),
        ("game.arena.rounds = 3\nmaps.castle.tick = '1s'", "maps.castle"),
    ] {
        let error = town(&Script::default(), &format!("game.market.wares = []\n{more}")).err().unwrap().to_string();
        assert!(error.contains(key), "{error}");
    }
}

#[test]
fn a_login_that_claims_a_character_for_an_unknown_map_takes_nobody_over() {
    let mut world = World::new();
    let (first, second) = (world.join("ann", 0), world.knock("ann", 99));
    assert_eq!(world.drain(second), ["bye unknown_map"]);
    assert_eq!(world.ask(first, "still here"), "still here");
}
