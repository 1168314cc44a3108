//! What a panic costs, and how a map comes back from one.

use crate::support::*;

const NAMES: [&str; 4] = ["ann", "bob", "cat", "dan"];

/// Four players on the hall, whose scene holds one gold.
fn company() -> (World, [Client; 4]) {
    let mut world = World::new();
    world.allow_panics();
    let clients = NAMES.map(|name| world.join(name, 10));
    world.direct(10, |stage, _| stage.gold = 1);
    world.script.clear_journal();
    (world, clients)
}

/// What each client has heard, and the scene's gold.
fn aftermath(world: &mut World, clients: [Client; 4]) -> ([String; 4], i32) {
    (clients.map(|client| world.drain(client).join(", ")), world.scene::<Stage>(10).unwrap().gold)
}

#[test]
fn a_players_panic_taints_exactly_what_its_hook_borrowed_mutably() {
    const BYE: &str = "bye panic";
    type Borrow = fn(&mut PlayerContext<Actor>, [PlayerId; 4]);
    let cases: [(Borrow, _, _); 7] = [
        (|_, _| {}, [BYE, "", "", ""], 1),
        (
            |cx, ids| _ = (cx.others()[ids[1]].gold, cx.others().iter().count(), cx.scene::<Stage>()),
            [BYE, "", "", ""],
            1,
        ),
        (|cx, ids| cx.others()[ids[1]].gold += 1, [BYE, BYE, "", ""], 1),
        (|cx, ids| _ = cx.split().1.pair_mut(ids[1], ids[3]), [BYE, BYE, "", BYE], 1),
        (|cx, _| cx.others().iter_mut().for_each(drop), [BYE; 4], 1),
        (|cx, _| _ = cx.scene_mut::<Stage>(), [BYE, "restart", "restart", "restart"], 0),
        (
            |cx, ids| _ = (cx.scene_mut::<Stage>().is_some(), cx.others().get_mut(ids[2])),
            [BYE, "restart", BYE, "restart"],
            0,
        ),
    ];
    for (borrow, heard, gold) in cases {
        let (mut world, clients) = company();
        let ids = NAMES.map(|name| world.script.id(name));
        // An earlier hook's borrows are forgotten.
        world.cue(clients[0], |_, cx| _ = (cx.others().iter_mut().count(), cx.scene_mut::<Stage>()));
        world.cue(clients[0], move |_, cx| {
            borrow(cx, ids);
            crash();
        });
        assert_eq!(aftermath(&mut world, clients), (heard.map(String::from), gold));
        assert_eq!((world.script.count("leave ended"), world.stats().hook_panics), (0, 1));
    }
}

#[test]
fn a_scene_that_survives_sees_a_tainted_player_leave_without_its_state() {
    let (mut world, clients) = company();
    world.cue(clients[0], |_, _| crash());
    world.run_for(SECOND);
    assert_eq!(world.script.lines(""), ["scene@10 leave tainted ann"]);
    world.join("ann", 10);
}

#[test]
fn f11_a_map_that_panics_restarts_tells_its_players_and_saves_nothing_half_changed() {
    let (mut world, clients) = company();
    let (bob, neighbour) = (world.script.id("bob"), world.join("eve", 0));
    world.act(clients[0], |_, cx| cx.after(500 * MS, note("still set")));
    world.script.clear_journal();
    world.cue_scene(10, move |stage, _, players| {
        (stage.gold, players[bob].gold) = (50, 50);
        crash();
    });
    let heard = ["restart, still set", "bye panic", "restart", "restart"];
    assert_eq!(aftermath(&mut world, clients), (heard.map(String::from), 0));
    assert_eq!(world.script.lines("bob"), NOTHING, "a leave hook would have saved it");
    let mut scene = world.script.lines("scene");
    scene[1..].sort();
    assert_eq!(scene, ["scene@10 open", "scene@10 enter ann", "scene@10 enter cat", "scene@10 enter dan"]);
    assert_eq!((world.ask(clients[0], "on"), world.ask(neighbour, "on")), ("on".into(), "on".into()));
    let due = (world.now().as_millis() / 100) as u64;
    assert!((0..4).all(|map| world.map(map).unwrap().ticks.abs_diff(due) <= 1));
}

#[test]
fn f11_the_other_maps_of_a_real_thread_keep_ticking_and_the_log_names_map_and_hook() {
    let (script, log) = (Script::default(), Log::watch("map=1101"));
    let game = script.game().blueprint(script.blueprint("room").maps([0, 1101]).tick(5 * MS));
    let config = mapbound::Config::parse("net.listen = '127.0.0.1:0'\nshard.scene_threads = 1").unwrap();
    let shard = game.start(&config).unwrap();
    let (mut ann, mut bob) = (dial(&shard, "ann", 1101), dial(&shard, "bob", 0));
    script.panic_at("scene@1101 tick", 1);
    assert_eq!(ann.recv::<String>().unwrap(), "restart");
    bob.send("go 1101").unwrap();
    assert_eq!(bob.recv::<String>().unwrap(), "in 1101");
    assert!(log.has(&["a hook panicked", "Scene::on_tick", "as scripted"]));
}

#[test]
fn a_scenes_panic_also_ends_the_session_that_the_hook_was_about() {
    for hook in ["scene@10 enter eve", "scene@10 leave eve"] {
        let (mut world, clients) = company();
        let eve = world.join("eve", 0);
        world.script.panic_at(hook, 1);
        world.send_all(eve, &["go 10", "go 0"]);
        assert_eq!(world.drain(eve).last().unwrap(), "bye panic", "{hook}");
        assert_eq!(aftermath(&mut world, clients), (["restart"; 4].map(String::from), 0), "{hook}");
    }
}

#[test]
fn a_client_that_only_asks_for_hooks_that_panic_is_shut_out_untainted_and_the_map_stays_open() {
    type Ask = fn(&mut Actor, &mut PlayerContext<Actor>);
    let asks: [(_, Ask); 2] = [
        ("scene@10 admit", |_, cx| cx.travel(10)),
        ("scene@10 note", |_, cx| _ = cx.tell_map::<Stage, _>(10, note("poison"))),
    ];
    for (hook, ask) in asks {
        let (mut world, clients) = company();
        let eve = world.join("eve", 0);
        world.script.panic_at(hook, 3);
        for strikes in 1..=3 {
            world.cue(eve, ask);
            world.drain(eve);
            assert_eq!(world.close_reason(eve), (strikes == 3).then_some(Reason::ShutOut), "{hook}");
        }
        assert_eq!(world.script.count("eve@0 leave"), 1, "{:?}", world.script.lines(""));
        assert_eq!(aftermath(&mut world, clients).0, ["restart, restart, restart"; 4], "{hook}");
    }
}

struct Trapper;
struct Trap;
struct Snare;

impl Player for Trapper {
    type Message<'a> = String;
}

impl Scene for Trap {
    type Player = Trapper;

    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        _: &mut Players<Trapper>,
        _: PlayerId,
        _: String,
    ) -> Result<Flow> {
        cx.after(Duration::from_millis(200), Snare);
        Ok(Flow::Done)
    }
}

impl SceneEvent<Snare> for Trap {
    fn on_event(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Trapper>, _: Snare) -> Result {
        crash()
    }
}

#[test]
fn a_scenes_timer_that_a_client_set_off_counts_against_the_client_and_not_the_map() {
    let mut sim = Sim::new(Game::new(|_| Ok(Step::enter(0, Trapper))).map(0, || Trap), 1);
    sim.allow_panics();
    let [bystander, offender] = [sim.connect(), sim.connect()];
    [bystander, offender].into_iter().for_each(|client| sim.send(client, "login"));
    for _ in 0..5 {
        sim.send(offender, "step on it");
        sim.run_for(Duration::from_secs(1));
    }
    assert_eq!([sim.close_reason(bystander), sim.close_reason(offender)], [None, Some(Reason::ShutOut)]);
    assert_eq!(sim.stats().hook_panics, 3);
}

#[test]
fn what_a_panicking_hook_asked_of_the_shard_is_withdrawn() {
    let (mut world, clients) = company();
    let (eve, ids) = (world.join("eve", 0), ["bob", "cat", "eve"].map(|name| world.script.id(name)));
    world.send(eve, "join news");
    world.run_for(SECOND);
    world.send(clients[0], "whisper eve before");
    world.cue(clients[0], move |_, cx| {
        let _receipts = [cx.send_anywhere(ids[2], "gift"), cx.tell(ids[2], note("gift")), cx.close_map(1)];
        let _receipts = [cx.tell_map::<Stage, _>(0, note("gift")), cx.open_map(7, "room")];
        cx.publish("news", "gift");
        cx.job(|| -> Result { anyhow::bail!("it ran") }, |_| note("gift"));
        cx.travel_together([ids[0]], 2);
        cx.travel_together([ids[1], ids[2]], 2);
        crash();
    });
    assert_eq!(world.drain(eve), ["before"]);
    assert_eq!([1, 2].map(|index| world.ask(clients[index], "free")), ["free"; 2]);
    assert_eq!((world.script.count("gift"), world.stats().failed_jobs), (0, 0));
    assert!(world.map(1).is_some() && world.map(7).is_none());
}

#[test]
fn an_error_costs_nothing_and_withdraws_nothing() {
    let mut world = World::new();
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 1));
    world.script.trap("ann@", 8, || anyhow::bail!("oops"));
    world.send_all(ann, &["whisper bob gift", "go 2", "on"]);
    assert_eq!((world.drain(ann).join(", "), world.drain(bob).join("")), ("in 2, on".into(), "gift".into()));
    assert_eq!(world.stats().hook_errors, 8);
}

#[test]
fn a_traveller_whose_leave_hook_panics_ends_there_and_frees_its_seat() {
    let (mut world, clients) = company();
    let party = ["ann", "bob"].map(|name| world.script.id(name));
    world.script.panic_at("ann@10 leave", 1);
    world.direct(10, move |_, cx| cx.travel_together(party, 30));
    assert_eq!(aftermath(&mut world, clients), (["bye panic", "in 30", "", ""].map(String::from), 1));
    world.join("ann", 30);
}

#[test]
fn a_map_that_panics_by_itself_again_and_again_stays_closed() {
    let failures: [fn(&Script); 3] = [
        |script| script.panic_at("scene@10 tick", usize::MAX),
        |script| script.panic_at("scene@10 open", usize::MAX),
        |script| script.trap("create 10", usize::MAX, || anyhow::bail!("no map file")),
    ];
    for fail in failures {
        let (mut world, clients) = company();
        world.script.panic_at("scene@10 tick", 1);
        fail(&world.script);
        assert_eq!(clients.map(|client| world.drain(client).pop().unwrap()), ["in 0"; 4]);
        world.run_for(600 * SECOND);
        assert_eq!(world.ask(clients[0], "go 10"), "refused UnknownMap");
        assert_eq!((world.script.count("create 10"), world.script.count("scene@10 close")), (2, 0));
    }
}

#[test]
fn a_map_that_panics_only_now_and_then_stays_open() {
    let (mut world, clients) = company();
    for _ in 0..10 {
        world.script.panic_at("scene@10 tick", 1);
        world.expect(clients[0], &["restart"]);
        world.run_for(31 * SECOND);
    }
    assert_eq!(world.map(10).unwrap().players, 4);
}
