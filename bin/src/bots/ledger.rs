//! Proves that every bot heard every line of its map once and in order, with a few words of memory for each bot.
//!
//! Each line has a 64-bit mark. The count and sum of the marks that a bot heard must equal those of the lines sent
//! to it, which rules out loss and duplication.
//!
//! Only the server knows the order of a map's lines, so the map's first bot acts as its *witness*. It checks that
//! each sender's lines come in sequence, and the others must have heard the same order as it did. They compare
//! *chains*: the sum of a hash of each line with the one before it.
//!
//! When senders are skipped, the witness also works out how each bot's chain differs for lack of its own lines. The
//! witness's lines then stay out of the chains, and each listener checks their sequence directly.

use std::cmp::Ordering;

use mapbound::client::bot::Stamp;
use mapbound::protocol::{Decode, Encode};

pub(super) const LOSS: &str = "loss";
pub(super) const DUPLICATION: &str = "duplication";
pub(super) const ORDER: &str = "order";

/// The start of every payload.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub(super) struct Line {
    /// The sender's index, then its sequence number. As two fields they stall on their way through the stack.
    id: u64,
    stamp: Stamp,
}

impl Line {
    pub(super) const BYTES: usize = 12;

    pub(super) fn sender(self) -> usize {
        (self.id >> 32) as usize
    }

    fn sequence(self) -> u32 {
        self.id as u32
    }

    pub(super) fn stamp(self) -> Stamp {
        self.stamp
    }

    fn mark(self) -> u64 {
        scramble(self.id).wrapping_add(self.stamp.0.into())
    }
}

/// A bijection under which sums of different sets of inputs are all but sure to differ.
fn scramble(value: u64) -> u64 {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    let value = value.wrapping_add(ODD);
    let value = (value ^ value >> 31).wrapping_mul(ODD);
    let value = (value ^ value >> 29).wrapping_mul(ODD);
    value ^ value >> 32
}

/// What the mark `next` adds to a chain when it directly follows `previous`.
fn link(previous: u64, next: u64) -> u64 {
    (previous.rotate_left(29) | 1).wrapping_mul(next)
}

/// Some lines, regardless of their order.
#[derive(Clone, Copy, Default, PartialEq)]
struct Bag {
    count: u64,
    sum: u64,
}

impl Bag {
    fn add(&mut self, mark: u64) {
        self.count += 1;
        self.sum = self.sum.wrapping_add(mark);
    }
}

#[derive(Clone, Default)]
struct Account {
    /// The map's place in `Ledger::maps`, which is also the index of its witness.
    map: usize,
    heard: Bag,
    chain: u64,
    last_mark: u64,
    /// Whether it heard a line that came before an earlier one of the same sender.
    heard_backwards: bool,
    /// The sequence number of the latest line that it heard from the witness.
    witness_sequence: u32,
    said: Bag,
    /// The sequence number of its latest line that the witness heard.
    witnessed_sequence: u32,
    /// What its own lines add to the witness's chain.
    own_links: u64,
}

#[derive(Clone, Default)]
struct Map {
    said: Bag,
    /// Whom the witness heard last, and the mark that came before that sender's present run of lines.
    speaker: Option<(usize, u64)>,
}

pub(super) struct Ledger {
    accounts: Vec<Account>,
    maps: Vec<Map>,
    except_sender: bool,
}

impl Ledger {
    /// Bot `n` is on map `n % maps`.
    pub(super) fn new(players: usize, maps: usize, except_sender: bool) -> Self {
        let accounts = (0..players).map(|bot| Account { map: bot % maps, ..Account::default() }).collect();
        Self { accounts, maps: vec![Map::default(); maps], except_sender }
    }

    /// Makes the sender's next line, which its map is then owed.
    pub(super) fn say(&mut self, sender: usize, stamp: Stamp) -> Line {
        let account = &mut self.accounts[sender];
        let line = Line { id: (sender as u64) << 32 | u64::from(account.said.count as u32), stamp };
        account.said.add(line.mark());
        self.maps[account.map].said.add(line.mark());
        line
    }

    /// Records a delivery. The line's sender must be one of the bots.
    #[inline]
    pub(super) fn hear(&mut self, listener: usize, line: Line) {
        let (account, mark) = (&mut self.accounts[listener], line.mark());
        account.heard.add(mark);
        if self.except_sender && line.sender() == account.map {
            account.heard_backwards |=
                line.sequence() < std::mem::replace(&mut account.witness_sequence, line.sequence());
            return;
        }
        let previous = std::mem::replace(&mut account.last_mark, mark);
        account.chain = account.chain.wrapping_add(link(previous, mark));
        if listener == account.map {
            self.witness(listener, line, previous);
        }
    }

    fn witness(&mut self, map: usize, line: Line, previous: u64) {
        let (sender, added) = (&mut self.accounts[line.sender()], link(previous, line.mark()));
        sender.own_links = sender.own_links.wrapping_add(added);
        let backwards = line.sequence() < std::mem::replace(&mut sender.witnessed_sequence, line.sequence());
        self.accounts[map].heard_backwards |= backwards;

        let speaker = &mut self.maps[map].speaker;
        if speaker.is_none_or(|(speaker, _)| speaker != line.sender())
            && let Some((finished, before_run)) = speaker.replace((line.sender(), previous))
        {
            // The bot that has finished speaking hears this line directly after the one before its own.
            let own_links = &mut self.accounts[finished].own_links;
            *own_links = own_links.wrapping_add(added).wrapping_sub(link(before_run, line.mark()));
        }
    }

    fn owed(&self, account: &Account) -> Bag {
        let all = self.maps[account.map].said;
        let skipped = if self.except_sender { account.said } else { Bag::default() };
        Bag { count: all.count - skipped.count, sum: all.sum.wrapping_sub(skipped.sum) }
    }

    /// Whether every bot has heard as many lines as it is owed.
    pub(super) fn is_settled(&self) -> bool {
        self.accounts.iter().all(|account| account.heard.count >= self.owed(account).count)
    }

    /// Calls `fail` with a check's name and a cause for each bot that heard something wrong.
    pub(super) fn audit(&self, mut fail: impl FnMut(&'static str, String)) {
        for (bot, account) in self.accounts.iter().enumerate() {
            let (heard, owed) = (account.heard, self.owed(account));
            let counts = || format!("bot {bot} heard {} messages and was owed {}", heard.count, owed.count);
            match heard.count.cmp(&owed.count) {
                Ordering::Less => fail(LOSS, counts()),
                Ordering::Greater => fail(DUPLICATION, counts()),
                Ordering::Equal if heard != owed => {
                    for check in [LOSS, DUPLICATION] {
                        fail(check, format!("bot {bot} heard as many messages as it was owed, but not the same ones"));
                    }
                }
                Ordering::Equal if account.heard_backwards => {
                    fail(ORDER, format!("bot {bot} heard one sender's messages out of sequence"));
                }
                Ordering::Equal if self.disagrees_with_witness(account) => {
                    fail(ORDER, format!("bots {bot} and {} heard their map in different orders", account.map));
                }
                Ordering::Equal => {}
            }
        }
    }

    /// A witness that did not hear the right lines has failed a check already, and says nothing about order.
    fn disagrees_with_witness(&self, account: &Account) -> bool {
        let witness = &self.accounts[account.map];
        let skipped = if self.except_sender { account.own_links } else { 0 };
        witness.heard == self.owed(witness) && account.chain != witness.chain.wrapping_sub(skipped)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const PLAYERS: usize = 9;
    const MAPS: usize = 2;
    /// Who speaks, in the server's order: runs of one sender at the start, in the middle and at the end.
    const SPEAKERS: [usize; 20] = [2, 2, 0, 4, 1, 3, 6, 0, 0, 6, 6, 5, 1, 2, 4, 0, 4, 3, 3, 4];

    /// The checks that fail when `tamper` has changed what each listener hears.
    fn failed(except_sender: bool, tamper: impl Fn(usize, &mut Vec<Line>)) -> Vec<&'static str> {
        let mut ledger = Ledger::new(PLAYERS, MAPS, except_sender);
        let lines = SPEAKERS.map(|sender| ledger.say(sender, Stamp(0)));
        for listener in 0..PLAYERS {
            let mut heard = lines.to_vec();
            heard.retain(|line| {
                line.sender() % MAPS == listener % MAPS && !(except_sender && line.sender() == listener)
            });
            tamper(listener, &mut heard);
            heard.into_iter().for_each(|line| ledger.hear(listener, line));
        }
        let mut failed = BTreeSet::new();
        ledger.audit(|check, _| _ = failed.insert(check));
        failed.into_iter().collect()
    }

    /// Applies `fault` to each pair of places in each listener's stream, one at a time, wherever it agrees to act.
    fn assert_always_caught(expected: &[&str], fault: impl Fn(&mut Vec<Line>, usize, usize, bool) -> bool) {
        let places = || (0..SPEAKERS.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let mut faults = 0;
        for (except_sender, victim) in (0..PLAYERS).flat_map(|victim| [(false, victim), (true, victim)]) {
            for (earlier, later) in places() {
                let acted = std::cell::Cell::new(false);
                let failed = failed(except_sender, |listener, heard| {
                    if listener == victim && later < heard.len() {
                        acted.set(fault(heard, earlier, later, except_sender));
                    }
                });
                let expected = if acted.get() { expected } else { &[] };
                assert_eq!(failed, expected, "bot {victim}, places {earlier} and {later}, skipping: {except_sender}");
                faults += usize::from(acted.get());
            }
        }
        assert!(faults > 100);
    }

    #[test]
    fn any_bot_catches_any_lost_line() {
        assert_always_caught(&[LOSS], |heard, earlier, later, _| {
            heard.remove(if earlier == 0 { later } else { earlier - 1 });
            true
        });
    }

    #[test]
    fn any_bot_catches_any_repeated_line() {
        assert_always_caught(&[DUPLICATION], |heard, earlier, later, _| {
            heard.insert(later, heard[earlier]);
            true
        });
    }

    #[test]
    fn a_repeat_cannot_make_up_for_a_loss() {
        assert_always_caught(&[DUPLICATION, LOSS], |heard, earlier, later, _| {
            heard[later] = heard[earlier];
            true
        });
    }

    #[test]
    fn any_bot_catches_any_swap() {
        assert_always_caught(&[ORDER], |heard, earlier, later, except_sender| {
            // Where senders are skipped, the place of a witness's line among those of others is not checked.
            let (first, second) = (heard[earlier].sender(), heard[later].sender());
            let checked = !except_sender || first == second || first.min(second) >= MAPS;
            if checked {
                heard.swap(earlier, later);
            }
            checked
        });
    }

    #[test]
    fn a_sender_reversed_for_everyone_alike_is_out_of_order() {
        for except_sender in [false, true] {
            assert_eq!(failed(except_sender, |_, heard| heard.reverse()), [ORDER]);
        }
    }
}
