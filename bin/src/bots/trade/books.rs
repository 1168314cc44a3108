//! Keeps what each character should own, its mail included, and compares that with what the server says.
//!
//! A character whose gift went unanswered gives no more until the next audit. With one doubt at most for each, an
//! audit can tell exactly whether any outcome of the doubts explains the balances.

use crate::Purse;

pub(super) const GOLD: &str = "gold";
pub(super) const BALANCES: &str = "balances";

#[derive(Clone, Copy)]
pub(super) struct Gift {
    pub(super) to: usize,
    pub(super) amount: i64,
}

pub(super) struct Books {
    /// Wide enough that no balance which a server may report overflows a sum.
    owns: Vec<i128>,
    /// Each character's gift that has had no answer.
    open: Vec<Option<Gift>>,
}

impl Books {
    pub(super) fn new(characters: usize) -> Self {
        Self { owns: vec![Purse::NEW.gold.into(); characters], open: vec![None; characters] }
    }

    pub(super) fn may_give(&self, from: usize) -> bool {
        self.open[from].is_none()
    }

    pub(super) fn offer(&mut self, from: usize, gift: Gift) {
        self.open[from] = Some(gift);
    }

    /// Books the open gift of `from`, and tells who got it.
    pub(super) fn confirm(&mut self, from: usize) -> Option<usize> {
        let Gift { to, amount } = self.open[from].take()?;
        self.owns[from] -= i128::from(amount);
        self.owns[to] += i128::from(amount);
        Some(to)
    }

    /// Judges balances that were counted with no gift under way, and starts afresh from them. Gives the number of open
    /// gifts that must have happened.
    pub(super) fn audit(&mut self, counted: &[i64], mut fail: impl FnMut(&'static str, String)) -> u64 {
        let counted: Vec<_> = counted.iter().copied().map(i128::from).collect();
        let mut happened = 0;
        for first in 0..counted.len() {
            // Only its own gift can explain a character that is short, and booking that may leave the recipient short.
            let mut at = first;
            while counted[at] < self.owns[at]
                && let Some(to) = self.confirm(at)
            {
                (at, happened) = (to, happened + 1);
            }
        }
        let (total, due) = (counted.iter().sum::<i128>(), self.owns.iter().sum::<i128>());
        if total != due {
            let fate = if total > due { "made" } else { "lost" };
            fail(GOLD, format!("{} gold was {fate}: there is {total}, not {due}", total.abs_diff(due)));
        }
        for (who, (has, due)) in counted.iter().zip(&self.owns).enumerate().filter(|(_, (has, due))| has != due) {
            fail(BALANCES, format!("character {who} has {has} gold, and its gifts leave it {due}"));
        }
        self.owns = counted;
        self.open.fill(None);
        happened
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHARACTERS: usize = 5;

    #[test]
    fn an_audit_passes_exactly_the_balances_that_whole_gifts_explain() {
        let (mut rng, mut verdicts) = (fastrand::Rng::with_seed(1), [0; 2]);
        for _ in 0..2000 {
            let gift = |from| Gift { to: (from + rng.usize(1..CHARACTERS)) % CHARACTERS, amount: rng.i64(1..4) };
            let gifts: Vec<_> = (0..CHARACTERS).map(gift).collect();
            let outcome = |happened: u32| {
                let mut gold = [Purse::NEW.gold; CHARACTERS];
                for (from, gift) in gifts.iter().enumerate().filter(|(from, _)| happened >> from & 1 == 1) {
                    (gold[from], gold[gift.to]) = (gold[from] - gift.amount, gold[gift.to] + gift.amount);
                }
                gold
            };
            let mut counted = outcome(rng.u32(..));
            counted[rng.usize(..CHARACTERS)] -= rng.i64(0..2);
            counted[rng.usize(..CHARACTERS)] += rng.i64(0..2);

            let (mut books, mut passed) = (Books::new(CHARACTERS), true);
            gifts.iter().enumerate().for_each(|(from, gift)| books.offer(from, *gift));
            books.audit(&counted, |_, _| passed = false);
            assert_eq!(passed, (0..1 << CHARACTERS).any(|happened| outcome(happened) == counted), "{counted:?}");
            verdicts[usize::from(passed)] += 1;
        }
        assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
    }
}
