//! Judges the numbered whispers that the bots hear.
//!
//! On one shard each comes once and in order. Between shards each comes at most once. A run may learn that it spans
//! shards only after a whisper has gone astray, so the stricter judgement waits for its end.

use std::collections::BTreeSet;

use mapbound::client::bot::{Context, Tally};

pub(super) const WHISPERS: &str = "whispers";

/// A whisper that is later than this many others is taken for a repeat.
const MISSING_MAX: usize = 1024;

/// What one bot has heard.
#[derive(Default)]
pub(super) struct Ear {
    pub(super) next: u32,
    heard: u32,
    /// The numbers below `next` that have not come.
    missing: BTreeSet<u32>,
}

#[derive(Default)]
pub(super) struct Whispers {
    pub(super) spans_shards: bool,
    /// How many came out of turn, and the first of them.
    strays: u64,
    first_stray: Option<String>,
}

impl Whispers {
    pub(super) fn hear(&mut self, ear: &mut Ear, number: u32, cx: &mut Context<'_>) {
        let cause = || format!("expected number {}, got {number}", ear.next);
        if number < ear.next && !ear.missing.contains(&number) {
            return cx.fail(WHISPERS, cause());
        } else if number != ear.next {
            self.strays += 1;
            self.first_stray.get_or_insert_with(|| format!("bot {}: {}", cx.index(), cause()));
        }
        ear.missing.remove(&number).then(|| cx.count("whispers_late", 1));
        ear.missing.extend((ear.next..number).rev().take(MISSING_MAX));
        while ear.missing.len() > MISSING_MAX {
            ear.missing.pop_first();
        }
        (ear.next, ear.heard) = (ear.next.max(number.saturating_add(1)), ear.heard + 1);
    }

    pub(super) fn judge<'a>(&self, sent: u64, ears: impl Iterator<Item = &'a Ear>, tally: &mut Tally) {
        let heard: u64 = ears.map(|ear| u64::from(ear.heard)).sum();
        match &self.first_stray {
            _ if self.spans_shards && heard == 0 && sent > 0 => tally.fail(WHISPERS, "not one arrived"),
            _ if self.spans_shards => tally.count("whispers_lost", sent.saturating_sub(heard)),
            Some(cause) => (0..self.strays).for_each(|_| tally.fail(WHISPERS, cause)),
            None => {}
        }
    }
}
