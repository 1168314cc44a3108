//! What is on its way between maps when the shard stops.

use crate::support::*;

#[test]
fn what_the_last_input_sends_to_other_maps_is_delivered() {
    for seed in 0..60 {
        let mut world = World::of(usual_maps, "", seed);
        let (ann, bob) = (world.join("ann", 0), world.join("bob", 1));
        world.send(bob, "join news");
        world.run_for(SECOND);
        world.set_jitter(seed as u32 % 3 * 20 * MS);
        world.send_all(ann, &["whisper bob psst", "publish news extra"]);
        world.cue(ann, |_, cx| {
            cx.tell(name("bob"), note("gift"));
            cx.tell_map::<Stage, _>(20, note("wake up"));
            let receipt = cx.tell(name("nobody"), note("gift"));
            cx.on_failure(receipt, failed);
        });
        (0..seed / 3).for_each(|_| _ = world.step());
        world.stop().unwrap();
        assert_eq!(world.drain(bob), ["psst", "extra", "gift", "bye shutdown"], "seed {seed}");
        assert_eq!(world.drain(ann), ["failed Offline", "bye shutdown"], "seed {seed}");
        assert_eq!(world.script.count("scene@20 note wake up"), 1, "seed {seed}");
    }
}

#[test]
fn the_last_input_of_a_traveller_goes_along() {
    let mut arrived = 0;
    for seed in 0..60 {
        let mut world = World::of(usual_maps, "", seed);
        let (ann, bob) = (world.join("ann", 0), world.join("bob", 0));
        world.set_jitter(20 * MS);
        world.act(ann, |_, cx| cx.travel(1));
        (0..seed / 3).for_each(|_| _ = world.step());
        world.send(ann, "whisper bob last words");
        world.stop().unwrap();
        if world.drain(ann).iter().any(|line| line == "in 1") {
            arrived += 1;
            assert_eq!(world.drain(bob), ["last words", "bye shutdown"], "seed {seed}");
        }
    }
    assert!(arrived > 0);
}

#[test]
fn a_scene_closes_only_after_what_leave_hooks_have_told_it() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.act(ann, |ann, _| ann.parting = Some(Box::new(|_, cx, _| _ = cx.tell_map::<Stage, _>(20, note("will")))));
    let began = world.now();
    world.stop().unwrap();
    assert!(world.script.lines("scene@20").ends_with(&["scene@20 note will".into(), "scene@20 close".into()]));
    assert!(world.script.times("scene@20 close")[0] < began + TICK);
}

struct Ball(u32);

impl SceneEvent<Ball> for Stage {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Actor>, Ball(map): Ball) -> Result {
        cx.tell_map::<Stage, _>(map, Ball(1 - map));
        Ok(())
    }
}

#[test]
fn maps_that_answer_each_other_for_ever_do_not_fail_the_stop() {
    let mut world = World::new();
    world.set_jitter(5 * MS);
    let ann = world.join("ann", 0);
    world.act(ann, |_, cx| _ = cx.tell_map::<Stage, _>(1, Ball(0)));
    world.stop().unwrap();
    assert_eq!(world.drain(ann), ["bye shutdown"]);
}
