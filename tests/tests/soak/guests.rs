//! Clients that keep to the protocol, and have the shard restart maps and open and close instances.

use crate::prelude::*;
use crate::stage::{COMMONS, TRANSPORTS};
use crate::wire::Wire;
use mapbound_tests::soak::spell;

const DUNGEON: i32 = 100_001;
const ARENA: i32 = 100_002;

pub const ACTS: &[Act] = &[
    Act { name: "panic", places: TRANSPORTS, pause_millis: 2000, variants: 3, play: panic },
    Act { name: "doomed map", places: TRANSPORTS, pause_millis: 4000, variants: 1, play: doom },
    Act { name: "instances", places: &["any"], pause_millis: 1000, variants: 5, play: instances },
];

/// One guest causes a panic, on a map that is this transport's own. Another is there, and plays on.
fn panic(turn: &mut Turn) {
    let map = COMMONS[1] + 1 + turn.lane as i32;
    let (mut witness, mut culprit) = (turn.join(map), turn.join(map));
    let spell = [spell::PANIC_SCENE, spell::PANIC_PLAYER, spell::PANIC_LEAVE][turn.variant];
    culprit.say(spell);
    turn.expect_close(
        culprit,
        if spell == spell::PANIC_LEAVE { Reason::Kicked("cursed".into()) } else { Reason::Panic },
    );
    if spell != spell::PANIC_PLAYER {
        witness.expect_welcome(map);
    }
    witness.round_trip();
}

/// A guest outlives a map that is closed for its panics.
fn doom(turn: &mut Turn) {
    let (mut guest, _) = turn.mingle();
    guest.say(spell::DOOM);
    loop {
        match guest.hear_past_talk() {
            Heard::Welcome { map: 0, .. } => return,
            // The demo calls every instance but an arena that.
            Heard::Welcome { map: DUNGEON, .. } => {}
            other => panic!("a guest of a doomed map heard {other:?}"),
        }
    }
}

/// Two guests on different transports are matched, and go on to a dungeon.
fn instances(turn: &mut Turn) {
    let mut pair = [0, 1].map(|offset| {
        Wire::dial(turn.stage, TRANSPORTS[(turn.variant + offset) % TRANSPORTS.len()]).enter(1, &turn.name())
    });
    pair.iter_mut().for_each(|guest| guest.send(Request::Match));
    pair.iter_mut().for_each(|guest| guest.expect_welcome(ARENA));
    for guest in &mut pair {
        guest.send(Request::Travel { map: DUNGEON });
    }
    for guest in &mut pair {
        // The arena may have closed behind the first, and sent the second to the plaza.
        while !matches!(guest.hear(), Heard::Welcome { map: DUNGEON, .. }) {}
    }
}
