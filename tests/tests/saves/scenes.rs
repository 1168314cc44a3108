//! Scenes whose state is stored.

use crate::support::square::Square;
use crate::support::*;

#[test]
fn a_scene_and_what_is_dropped_on_it_are_saved_together_and_outlive_a_crash() {
    let mut sim = start(NO_AUTOSAVE);
    let [a] = sim.crowd();
    sim.act(a, [Act::Drop, commit(1)]);
    sim.act(a, [Act::Drop]);
    let sim = start_on(&sim.crash(), "");
    assert_eq!(sim.scene::<Square>(0).unwrap().ground.items, [2]);
    assert_eq!(sim.scene::<Square>(1).unwrap().ground.items, NONE);
    assert_eq!(sim.stored("p0"), [0, 1]);
}

#[test]
fn a_scene_restarts_from_its_last_commit_after_a_panic() {
    let mut sim = start(NO_AUTOSAVE);
    let [a, linked] = sim.crowd();
    sim.allow_panics();
    sim.act(a, [Act::Drop, commit(1)]);
    sim.act(linked, [Act::Drop]);
    sim.act(a, [trap("Scene::on_tick")]);
    assert_eq!([a, linked].map(|client| sim.close_reason(client)), [None, Some(Reason::Panic)]);
    assert_eq!(sim.scene::<Square>(0).unwrap().ground.items, [2]);
    assert_eq!(sim.join_with_bag("p1", 0).1, [10, 11, 12]);
}

#[test]
fn an_instance_is_stored_by_its_key_even_if_it_reopens_before_its_save_has_landed() {
    let mut sim = start(NO_AUTOSAVE);
    let (a, b) = (sim.join("p0", 3), sim.join("p1", 0));
    sim.slow_store(SECOND);
    sim.send(a, Act::Drop);
    sim.act(a, [Act::CloseMap]);
    sim.act(b, [travel(3), Act::Pick, travel(4), Act::Pick, Act::Drop, Act::Drop, commit(1)]);
    assert_eq!(sim.recv::<Reply>(b), Reply::Durable(1));
    assert_eq!([sim.ground("cave:3"), sim.ground("cave:4")], [vec![], vec![2, 12]]);
}

#[test]
fn a_closing_instance_does_not_wait_for_a_traveller_to_its_own_next_opening() {
    let mut sim = start(NO_AUTOSAVE);
    let a = sim.join("p0", 3);
    sim.act(a, [Act::Drop, Act::CloseMap, travel(3)]);
    assert_eq!(sim.heard(a), [Reply::Told("the map is closing".into())]);
    sim.act(a, [travel(3), Act::Pick, Act::Show]);
    assert!(sim.run_until(SECOND, |sim| sim.has_message(a)));
    assert_eq!(sim.heard(a), [Reply::Bag { items: vec![0, 1, 2], notes: vec![] }]);
}

#[test]
fn an_instance_that_is_slow_to_close_keeps_its_save_from_the_next() {
    let mut sim = start(NO_AUTOSAVE);
    let (a, b) = (sim.join("p0", 3), sim.join("p1", 1));
    sim.stall(0, 2 * SECOND);
    sim.knock("p3", 0);
    sim.run_for(MOMENT);
    sim.act(a, [Act::Drop, Act::CloseMap]);
    sim.act(b, [travel(3), Act::Pick, Act::Show]);
    assert_eq!(sim.recv::<Reply>(b), Reply::Bag { items: vec![10, 11, 12, 2], notes: vec![] });
}

#[test]
fn a_sleeping_map_wakes_to_save_its_scene() {
    use mapbound::prelude::*;
    struct Mine(Saved<Bag>);
    impl Scene for Mine {
        type Player = crate::mistakes::Forgetful;

        fn saved(&mut self) -> Option<&mut dyn AnySaved> {
            Some(&mut self.0)
        }

        fn on_open(&mut self, _: &mut SceneContext<Self>) -> Result {
            self.0.items.push(5);
            Ok(())
        }
    }

    let mine = Blueprint::saved("mine", |_, saved| Ok(Mine(saved))).maps([0]).sleep_when_empty();
    let mut sim = Sim::new(Game::new(|_| unreachable!()).blueprint(mine), 1);
    sim.run_for(30 * SECOND + MOMENT);
    assert_eq!((sim.ground("mine/0"), sim.stats().maps[&MapId(0)].ticks), (vec![5], 2));
    assert!(!sim.step(), "it sleeps again");
}
