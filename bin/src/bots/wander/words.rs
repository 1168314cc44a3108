//! What the bots are called, and what they say.

use fastrand::Rng;

const GIVEN: [&str; 37] = [
    "Ada", "Alden", "Bram", "Bree", "Cora", "Cyril", "Dara", "Edda", "Emil", "Fenn", "Freya", "Gil", "Greta", "Hana",
    "Hugo", "Ida", "Ivo", "Juno", "Kai", "Kira", "Lev", "Lumi", "Mara", "Milo", "Nell", "Niko", "Odo", "Orla", "Pia",
    "Quin", "Rafe", "Rin", "Sana", "Tam", "Una", "Wren", "Yuki",
];
const STEMS: [&str; 17] = [
    "Ash", "Birch", "Black", "Cold", "Elm", "Fair", "Fox", "Green", "Hart", "Haw", "Moss", "Oak", "Red", "Rush",
    "Stone", "Thorn", "Wil",
];
const ENDINGS: [&str; 11] = ["by", "brook", "dale", "den", "field", "ford", "ley", "more", "well", "wick", "wood"];

/// The lists' lengths have no common factor, so counting through all three at once gives every combination.
pub(super) const NAMES: usize = GIVEN.len() * STEMS.len() * ENDINGS.len();

const REMARKS: [&str; 14] = [
    "Lovely day for a walk.",
    "Hello there!",
    "Busy today, isn't it?",
    "They say the dungeon caves in every so often.",
    "The road north leads to the dungeon.",
    "Nothing out east but grass.",
    "My feet are killing me.",
    "Sign in with a password and you get 1,000 gold.",
    "Can anyone spare some gold?",
    "I'm sure I've passed this tree before.",
    "Mind the pond.",
    "brb, kettle's on",
    "Who built all these walls?",
    "Good to see a new face.",
];
const FOLK: [&str; 7] = ["Warden", "Baker", "Smith", "Fisher", "Hermit", "Shepherd", "Pedlar"];
const PLACES: [&str; 6] = ["the pond", "the square", "the old ruin", "the woods", "the north gate", "the smithy"];
const THINGS: [&str; 6] = ["hat", "boots", "lantern", "goat", "map", "lunch"];

/// No two numbers have the same name.
pub(super) fn name(number: usize) -> String {
    let pick = |words: &[&'static str]| words[number % words.len()];
    let name = format!("{} {}{}", pick(&GIVEN), pick(&STEMS), pick(&ENDINGS));
    // A run starts anywhere in the first round, and its names should be plain until it has used them all.
    match number / NAMES {
        0 => name,
        1 => name + "s",
        round => format!("{name} {round}"),
    }
}

pub(super) fn line(rng: &mut Rng) -> String {
    let [remark, folk, place, thing] = [&REMARKS[..], &FOLK, &PLACES, &THINGS].map(|all| all[rng.usize(..all.len())]);
    match rng.u8(..10) {
        0 => format!("Has anyone seen the {folk}?"),
        1 => format!("Meet me at {place}."),
        2 => format!("I left my {thing} at {place}."),
        3 => format!("The {folk} still has my {thing}."),
        4 => format!("Race you to {place}!"),
        _ => remark.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn no_two_bots_have_the_same_name() {
        let count = 3 * super::NAMES + 5;
        assert_eq!((0..count).map(super::name).collect::<BTreeSet<_>>().len(), count);
    }
}
