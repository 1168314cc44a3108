//! Nothing is lost, and nobody is orphaned, between two maps.

use crate::support::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const ROUNDS: usize = 120;

/// What the traveller sends in a round, and what its friend does.
fn round(number: usize) -> ([String; 3], [String; 2]) {
    let own = [format!("echo {number}"), format!("go {}", (number + 1) % 4), format!("whisper bob back {number}")];
    (own, [format!("whisper ann whisper {number}"), format!("publish news topic {number}")])
}

fn numbered(kind: &str) -> Vec<String> {
    (0..ROUNDS).map(|number| format!("{kind} {number}")).collect()
}

/// Checks all that the two have heard: `4 * ROUNDS` lines and `ROUNDS`.
#[track_caller]
fn assert_once_and_in_order(traveller: &[String], friend: &[String]) {
    let only = |kinds: &[&str]| -> Vec<_> {
        traveller.iter().filter(|line| kinds.iter().any(|kind| line.starts_with(kind))).cloned().collect()
    };
    let own = (0..ROUNDS).flat_map(|number| [format!("echo {number}"), format!("in {}", (number + 1) % 4)]);
    assert_eq!(only(&["echo", "in"]), own.collect::<Vec<_>>());
    assert_eq!((only(&["whisper"]), only(&["topic"])), (numbered("whisper"), numbered("topic")));
    assert_eq!((traveller.len(), friend), (4 * ROUNDS, &numbered("back")[..]));
}

#[test]
fn f8_numbered_messages_arrive_once_and_in_order_while_a_player_bounces() {
    for seed in 0..20 {
        let mut world = World::of(usual_maps, "maps.1.tick = '30ms'\nmaps.2.tick = '250ms'", seed);
        let (ann, bob) = (world.join("ann", 0), world.join("bob", 1));
        world.send_all(ann, &["join news", "ready"]);
        world.expect(ann, &["ready"]);
        world.set_jitter([5, 60, 300][seed as usize % 3] * MS);
        for (own, friends) in (0..ROUNDS).map(round) {
            own.iter().for_each(|line| world.send(ann, line));
            friends.iter().for_each(|line| world.send(bob, line));
            world.run_for(seed as u32 * 11 * MS);
        }
        let [mut traveller, mut friend] = [(ann, 4 * ROUNDS), (bob, ROUNDS)]
            .map(|(client, count)| (0..count).map(|_| world.recv(client)).collect::<Vec<String>>());
        traveller.extend(world.drain(ann));
        friend.extend(world.drain(bob));
        assert_once_and_in_order(&traveller, &friend);
    }
}

#[test]
fn f8_holds_on_real_threads_and_sockets() {
    let script = Script::default();
    let threads = Arc::new(std::sync::Mutex::new(std::collections::HashSet::new()));
    let seen = threads.clone();
    script.trap("ann@", usize::MAX, move || {
        seen.lock().unwrap().insert(std::thread::current().id());
        Ok(())
    });
    let shard = serve(usual_maps(&script), "maps.default.tick = '5ms'");
    let (mut ann, mut bob) = (dial(&shard, "ann", 0), dial(&shard, "bob", 1));
    ["join news", "ready"].iter().for_each(|line| ann.send(line).unwrap());
    assert_eq!(ann.recv::<String>().unwrap(), "ready");
    let mut traveller = Vec::<String>::new();
    for (number, (own, friends)) in (0..ROUNDS).map(round).enumerate() {
        own.iter().for_each(|line| ann.send(line).unwrap());
        friends.iter().for_each(|line| bob.send(line).unwrap());
        // Staying a little ahead keeps messages arriving at every stage of a move.
        while traveller.len() + 6 < 4 * number {
            traveller.push(ann.recv().unwrap());
        }
    }
    traveller.extend((traveller.len()..4 * ROUNDS).map(|_| ann.recv::<String>().unwrap()));
    let friend: Vec<String> = (0..ROUNDS).map(|_| bob.recv().unwrap()).collect();
    assert_once_and_in_order(&traveller, &friend);
    shard.stop().unwrap();
    assert_eq!([ann, bob].map(|mut client| client.recv::<String>().unwrap()), ["bye shutdown"; 2]);
    assert_eq!(threads.lock().unwrap().len(), 2);
}

/// Has each of the player's last leave hooks start a job that counts.
fn save_on_leaving(me: &mut Actor, saves: Arc<AtomicUsize>) {
    me.parting = Some(Box::new(move |me, cx, why| {
        if let Leave::Ended(_) = why {
            cx.job(move || Ok(saves.fetch_add(1, Ordering::Relaxed)), |_| note("saved"));
        } else {
            save_on_leaving(me, saves);
        }
    }));
}

/// Has ann lead bob to `place`, and calls `upset` after each number of steps in turn, until the move was over first.
/// Gives each world a while later, with its two clients and how often ann was saved.
fn at_each_step(place: u32, upset: impl Fn(&mut World, Client)) -> Vec<(World, [Client; 2], usize)> {
    let (mut outcomes, mut over) = (Vec::new(), false);
    while !over {
        let (mut world, saves) = (World::new(), Arc::new(AtomicUsize::new(0)));
        let (clients, counter) = (["ann", "bob"].map(|name| world.join(name, 1)), saves.clone());
        let party = ["ann", "bob"].map(|name| world.script.id(name));
        world.act(clients[0], |me, _| save_on_leaving(me, counter));
        world.cue(clients[0], move |_, cx| cx.travel_together(party, place));
        (0..outcomes.len()).for_each(|_| assert!(world.step()));
        over = world.has_message(clients[1]);
        upset(&mut world, clients[0]);
        world.run_for(2 * SECOND);
        for name in ["ann", "bob"] {
            let hooks = world.script.lines(name);
            let visits: Vec<_> = hooks.iter().filter(|line| line.contains("enter") || line.contains("leave")).collect();
            let pairs_up = |visit: &[&String]| visit[visit.len() - 1].starts_with(visit[0].trim_end_matches("enter"));
            assert!(visits.iter().step_by(2).all(|line| line.ends_with("enter")), "{visits:?}");
            assert!(visits.chunks(2).all(pairs_up), "{visits:?}");
        }
        outcomes.push((world, clients, saves.load(Ordering::Relaxed)));
    }
    outcomes
}

#[test]
fn f9_a_player_who_disconnects_at_any_step_of_a_move_is_offline_and_saved_once() {
    let mut endings = std::collections::BTreeSet::new();
    for (mut world, [_, bob], saves) in at_each_step(30, |world, ann| world.disconnect(ann)) {
        assert_eq!((saves, world.script.count("leave ended"), world.stats().players), (1, 1, 1));
        assert!(world.script.lines("ann").last().unwrap().ends_with("leave ended disconnected"));
        let heard = world.drain(bob).join("");
        assert_eq!(world.script.count("ann@30 enter"), world.script.count("bob@30 enter"));
        assert_eq!(world.ask(bob, "go 2"), "in 2");
        let _seats_and_name_are_free = [world.join("ann", 30), world.join("cat", 30)];
        endings.insert(heard);
    }
    assert_eq!(Vec::from_iter(endings), ["in 30", "refused PartyBroken"]);
}

#[test]
fn f9_a_player_who_disconnects_on_the_way_to_a_map_that_fills_is_saved_once() {
    let upset = |world: &mut World, ann| {
        world.knock("cat", 30);
        world.disconnect(ann);
    };
    for (world, _, saves) in at_each_step(30, upset) {
        assert_eq!((saves, world.script.count("leave ended")), (1, 1));
        assert!(world.map(30).unwrap().players <= 2);
    }
}

#[test]
fn f9_a_party_that_aims_at_a_map_as_it_fills_ends_on_one_map() {
    let mut endings = std::collections::BTreeSet::new();
    for (mut world, clients, _) in at_each_step(30, |world, _| _ = world.knock("cat", 30)) {
        let [ann, bob] = clients.map(|client| world.drain(client).join(""));
        let expected = if ann == "in 30" { [0, 2] } else { [2, 1] };
        assert_eq!((&ann, [1, 30].map(|map| world.map(map).unwrap().players)), (&bob, expected));
        endings.insert(ann);
    }
    assert_eq!(Vec::from_iter(endings), ["in 30", "refused Full"]);
}

#[test]
fn f9_a_party_that_aims_at_a_map_as_it_closes_ends_on_one_map() {
    let close = |world: &mut World, _| {
        // Off the origin's phase, and late enough to find the destination in each state.
        world.stall(10, 150 * MS);
        world.cue_scene(2, |_, cx, _| _ = cx.close_map(10));
    };
    let mut endings = std::collections::BTreeSet::new();
    for (mut world, clients, saves) in at_each_step(10, close) {
        let [ann, bob] = clients.map(|client| world.drain(client).join(", "));
        let home = if ann.starts_with("refused") { 1 } else { 0 };
        assert_eq!((&ann, saves, world.map(home).unwrap().players), (&bob, 0, 2));
        assert!(world.map(10).is_none());
        endings.insert(ann);
    }
    assert_eq!(Vec::from_iter(endings), ["in 10, in 0", "refused Closing", "refused UnknownMap"]);
}

#[test]
fn f9_a_shutdown_at_any_step_of_a_move_saves_each_player_once() {
    for (mut world, clients, saves) in at_each_step(2, |world, _| world.stop().unwrap()) {
        assert_eq!((saves, world.script.count("leave ended shutdown")), (1, 2));
        assert_eq!(clients.map(|client| world.drain(client).pop().unwrap()), ["bye shutdown"; 2]);
    }
}

#[test]
fn whole_frames_before_a_disconnect_are_handled_across_moves() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.send_all(ann, &["go 1", "go 2", "last"]);
    world.disconnect(ann);
    world.await_line("leave ended");
    assert!(
        world.script.lines("ann@2").ends_with(&["ann@2 message last".into(), "ann@2 leave ended disconnected".into()])
    );
}
