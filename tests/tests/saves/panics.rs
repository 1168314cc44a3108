//! What a panic, or a save that cannot be made, takes back.

use crate::support::*;

fn start_allowing_panics(config: &str) -> Sim {
    let mut sim = start(&format!("{NO_AUTOSAVE}{config}"));
    sim.allow_panics();
    sim
}

#[test]
fn a_panic_rolls_back_exactly_those_linked_since_their_last_commit() {
    let faults = [trap("Player::on_tick"), Act::Spoil("bag".into(), true), Act::Spoil("bag".into(), false)];
    for fault in faults {
        let mut sim = start_allowing_panics("");
        let all @ [a, b, c, earlier, bystander] = sim.crowd();
        sim.act(earlier, [Act::Commit(1, "p0".into())]);
        sim.act(bystander, [Act::Drop]);
        sim.act(a, [give("p1")]);
        sim.act(b, [give("p2")]);
        sim.act(c, [fault, Act::Show, travel(1)]);
        assert_eq!(all.map(|it| sim.close_reason(it) == Some(Reason::Panic)), [true, true, true, false, false]);
        sim.stop().unwrap();
        let bags = ["p0", "p1", "p2", "p3", "p4"].map(|name| sim.stored(name));
        assert_eq!(bags, [&[0, 1, 2, 32][..], &[10, 11, 12], &[20, 21, 22], &[30, 31], &[40, 41]]);
        assert_eq!(sim.ground("town/0"), [42]);
    }
}

#[test]
fn a_commit_and_a_tuple_that_a_panic_overtakes_in_their_tick_never_happen() {
    let mut sim = start_allowing_panics("");
    let [a] = sim.crowd();
    sim.act(a, [commit(1), post("mail"), trap("Player::on_message"), Act::Note(2)]);
    assert_eq!(sim.heard(a), [told(Reason::Panic)]);
    assert_eq!((sim.stored("p0"), sim.posted("")), (vec![0, 1, 2], vec![]));
}

#[test]
fn a_character_that_outgrows_its_save_cannot_close_a_map() {
    let mut sim = start_allowing_panics("store.save_bytes_max = 1000");
    let [bystander] = sim.crowd();
    for _ in 0..3 {
        let client = sim.join("p1", 0);
        sim.act(client, [Act::Drop, Act::Mint(1000), commit(1)]);
        assert_eq!(sim.heard(client), [told(Reason::Panic)]);
    }
    assert_eq!((sim.close_reason(bystander), sim.stored("p1")), (None, vec![10, 11, 12]));
}
