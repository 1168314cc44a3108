//! The scene service, in the test kit, under many orders of events.

use crate::depot::{self, SharedJournal};
use crate::wire::*;
use mapbound::Rng;
use mapbound::testing::{Client, Sim};
use std::time::Duration;

/// A depot with a player on map 1 and a Linda client.
struct Run {
    sim: Sim,
    ann: Client,
    tool: Client,
    rng: Rng,
    journal: SharedJournal,
}

fn for_each_seed(test: impl Fn(&mut Run)) {
    for seed in 0..100 {
        println!("seed {seed}");
        let journal = SharedJournal::default();
        let mut sim = depot::sim(seed, &[], &journal);
        sim.set_jitter(Duration::from_millis([5, 50, 250][seed as usize % 3]));
        let (ann, tool) = (depot::join(&mut sim, 1), sim.connect_linda());
        let mut run = Run { sim, ann, tool, rng: Rng::with_seed(seed), journal };
        test(&mut run);
        run.settle();
        assert_eq!(run.sim.stats().tuple_waiters, 0);
    }
}

impl Run {
    fn order(&mut self, orders: &str) {
        self.sim.send(self.ann, orders);
    }

    #[track_caller]
    fn hear(&mut self, expected: &[&str]) {
        expected.iter().for_each(|&text| assert_eq!(self.sim.recv::<String>(self.ann), text));
    }

    fn tool(&mut self) -> SimLine<'_> {
        self.sim.line(self.tool)
    }

    /// Lets a few events pass.
    fn dither(&mut self) {
        (0..self.rng.u32(0..16) >> self.rng.u32(0..3)).for_each(|_| _ = self.sim.step());
    }

    fn settle(&mut self) {
        self.sim.run_for(Duration::from_secs(3));
    }

    fn received(&self) -> Vec<String> {
        self.journal.lock().unwrap().received.clone()
    }
}

#[test]
fn hooks_take_read_and_read_next_in_the_order_that_they_ask() {
    for_each_seed(|run| {
        run.order("out box a; out box b; next box; read box; take box; take box 0; take box 0; take box; out box c");
        run.hear(&["a on 1", "a on 1", "b on 1", "TimedOut", "c on 1", "c on 1"]);
        assert_eq!(run.sim.stats().tuples, 0);
    });
}

#[test]
fn hooks_can_replace_a_value_or_let_it_expire() {
    for_each_seed(|run| {
        run.order("out 1 a; out 1 b; replace 1 c; lend 1 brief 2000; lend 1 lasting 9000");
        run.settle();
        assert_eq!(run.tool().take_all(1), ["c", "lasting"]);
    });
}

#[test]
fn an_answer_follows_a_traveller() {
    for_each_seed(|run| {
        run.order("take 1; take 1; take 2 150; travel 2");
        ["travel 3", "travel 3", "travel 0"].into_iter().for_each(|order| run.order(order));
        for tuple in ["a", "b"] {
            run.dither();
            run.tool().store(1, [tuple]);
        }
        run.sim.run_for(Duration::from_secs(10));
        let (mut map, mut answers) = ("1".to_owned(), Vec::new());
        while let Some(text) = run.sim.try_recv::<String>(run.ann) {
            match text.strip_prefix("entered ") {
                Some(next) => map = next.into(),
                None => answers.push(text.replace(&format!(" on {map}"), "")),
            }
        }
        answers.sort();
        assert_eq!((&*map, answers.join(" "), run.received().join(" ")), ("0", "TimedOut a b".into(), "a b".into()));
    });
}

/// Has an asker give up at about the time that its tuple comes. Whichever is first, the tuple is received or is
/// back at the head, and never both.
fn race(ask: &str, give_up: impl Fn(&mut Run)) {
    let outcomes = std::cell::Cell::new([0; 2]);
    for_each_seed(|run| {
        run.sim.allow_panics();
        run.order(ask);
        run.sim.run_until(Duration::from_secs(3), |sim| sim.stats().tuple_waiters == 1);
        let tuple_first = run.rng.bool();
        for tuple_now in [tuple_first, !tuple_first] {
            if tuple_now {
                run.tool().store(1, ["a", "b"])
            } else {
                give_up(run)
            }
            run.dither();
        }
        run.settle();
        let (received, mut counts) = (run.received(), outcomes.get());
        counts[received.len()] += 1;
        outcomes.set(counts);
        assert_eq!([received, run.tool().take_all(1)].concat(), ["a", "b"]);
    });
    assert!(outcomes.get().iter().all(|&count| count > 0), "one side always won: {outcomes:?}");
}

#[test]
fn a_tuple_goes_back_when_its_asker_has_left() {
    race("take 1", |run| run.sim.disconnect(run.ann));
    race("take 1; travel 2", |run| run.sim.disconnect(run.ann));
    race("take 1", |run| run.order("quit"));
}

#[test]
fn a_tuple_goes_back_when_its_asker_has_cancelled() {
    race("take 1", |run| run.order("cancel"));
    race("take 1; travel 2", |run| run.order("cancel"));
    race("scene take 1", |run| run.order("scene cancel"));
}

#[test]
fn a_tuple_goes_back_when_its_asker_has_panicked() {
    race("take 1", |run| run.order("panic"));
    race("take 1", |run| run.order("cancel; panic"));
}

#[test]
fn a_tuple_goes_back_when_the_scene_that_asked_has_closed_or_restarted() {
    race("scene take 1", |run| run.order("close 1"));
    race("scene take 1", |run| run.order("scene panic"));
}

#[test]
fn an_asker_that_gives_up_leaves_no_waiter_behind() {
    let by_players = ["cancel", "quit", "panic", "cancel; panic"].map(|give_up| ("take 1; read 1; travel 2", give_up));
    let by_scenes = ["scene cancel", "scene panic", "close 1"].map(|give_up| ("scene take 1; take 1", give_up));
    for (ask, give_up) in by_players.into_iter().chain(by_scenes) {
        for_each_seed(|run| {
            run.sim.allow_panics();
            run.order(ask);
            assert!(run.sim.run_until(Duration::from_secs(3), |sim| sim.stats().tuple_waiters == 2));
            run.order(give_up);
            run.settle();
            assert_eq!(run.sim.stats().tuple_waiters, 0, "{give_up}");
        });
    }
}

#[test]
fn a_stored_tuple_goes_back_ahead_of_later_ones_when_the_asking_hook_itself_gives_up() {
    for orders in ["take 1; take 1; cancel", "take 1; take 1; quit", "take 1; panic", "scene take 1; panic"] {
        for_each_seed(|run| {
            run.sim.allow_panics();
            run.tool().store(1, ["a", "b", "c"]);
            run.order(orders);
            run.settle();
            assert_eq!(run.tool().take_all(1), ["a", "b", "c"], "{orders}");
        });
    }
}

#[test]
fn a_tuple_that_goes_back_reaches_the_next_waiter() {
    for_each_seed(|run| {
        run.order("out 2 a; take 2; cancel; take 2");
        run.hear(&["a on 1"]);
    });
}

#[test]
fn a_players_request_outlives_its_map_and_its_maps_scene() {
    for (orders, answer) in [("close 1", &["entered 0", "a on 0"][..]), ("scene panic", &["a on 1"])] {
        for_each_seed(|run| {
            run.sim.allow_panics();
            let bob = depot::join(&mut run.sim, 1);
            run.order("take 1; echo asked");
            run.hear(&["asked"]);
            run.sim.send(bob, orders);
            run.settle();
            run.tool().store(1, ["a"]);
            run.hear(answer);
        });
    }
}

#[test]
fn a_sleeping_map_wakes_for_its_scenes_answer() {
    for_each_seed(|run| {
        run.order("scene take 1");
        run.sim.disconnect(run.ann);
        run.settle();
        run.tool().store(1, ["a"]);
        run.settle();
        assert_eq!(run.received(), ["a"]);
    });
}

#[test]
fn a_panic_withdraws_the_hooks_writes_and_loses_only_a_tuple_that_it_was_given() {
    for_each_seed(|run| {
        run.sim.allow_panics();
        let bob = depot::join(&mut run.sim, 2);
        run.tool().store(1, ["bomb", "a", "b"]);
        run.sim.send(bob, "out 1 c; replace 1 d; panic");
        run.order("take 1; take 1");
        run.settle();
        assert_eq!((run.sim.stats().hook_panics, run.tool().take_all(1).join(" ")), (2, "a b".into()));
    });
}

#[test]
fn held_input_waits_for_the_answer_or_the_timeout_on_any_map() {
    for_each_seed(|run| {
        for orders in ["take 1; hold; travel 2", "echo first", "take 1 500; hold", "echo second"] {
            run.order(orders);
        }
        run.settle();
        run.tool().store(1, ["a"]);
        run.hear(&["entered 2", "a on 2", "first", "TimedOut", "second"]);
    });
}

#[test]
fn a_typed_value_is_its_encoding_to_hooks_and_clients() {
    for_each_seed(|run| {
        run.tool().put(packet('i', 1, 1, ""));
        run.order("pack 1 tea; take 2");
        run.tool().expect(packet('a', 1, 1, b"\x01\x02\x84tea"));
        run.tool().store(2, [b"\0\x07\x85salt"]);
        run.hear(&["salt of 7 g on 1"]);
    });
}

#[test]
fn a_bad_key_fails_as_an_event() {
    for_each_seed(|run| {
        run.order(&format!("out 65535 a; take 65535; out {0} a; read {0}", "n".repeat(257)));
        run.hear(&["Tuple(BadKey)", "BadKey", "Tuple(BadKey)", "BadKey"]);
    });
}

#[test]
fn no_id_reaches_a_name() {
    let (mut sim, [eve]) = depot::sim_with(&[]);
    let ann = depot::join(&mut sim, 0);
    sim.send(ann, "out mail/ann letter; out a letter; take mail/bob; echo done");
    assert_eq!(sim.recv::<String>(ann), "done");
    for id in 0..65_535 {
        sim.line(eve).put(timed('I', id, 0, 0, ""));
        sim.line(eve).put(timed('P', id, 0, 1, "mail/bob"));
    }
    (0..65_535).for_each(|id| sim.line(eve).expect(packet('N', id, 0, "")));
    sim.send(ann, "take mail/ann; take a");
    assert_eq!([sim.recv::<String>(ann), sim.recv(ann)], ["letter on 0"; 2]);
}
