//! Judges what the bots receive: how much, in what order and how late. It touches no socket or clock.

use super::workload::{Audience, Workload};
use crate::wire::{REFUSED, SAID, WELCOME, ints};
use anyhow::{Result, ensure};

/// Every bot counts its deliveries, but only one in this many follows each sender's numbering, so
/// that one core can take in ten million messages a second.
const SEATS_PER_ORDER_CHECK: usize = 50;

/// What all the bots together have seen.
#[derive(Default)]
pub(super) struct Tally {
    pub welcomed: usize,
    pub owed: u64,
    pub delivered: u64,
    /// Deliveries that were out of sequence, cut short, or meant for someone else.
    pub disordered: u64,
    pub closed: usize,
    pub first_refusal: Option<String>,
    pub latencies_us: Vec<u32>,
}

impl Tally {
    /// Fails unless exactly what was owed arrived, in order, on connections that stayed open.
    pub fn verdict(&self) -> Result<()> {
        let Self { owed, delivered, disordered, closed, .. } = *self;
        let refusal = self.first_refusal.as_ref().map_or_default(|why| format!("; the server said: {why}"));
        ensure!(
            delivered == owed && disordered == 0 && closed == 0 && refusal.is_empty(),
            "{} missing, {} surplus, {disordered} disordered, {closed} closed, of {owed} deliveries owed{refusal}",
            owed.saturating_sub(delivered),
            delivered.saturating_sub(owed),
        );
        Ok(())
    }
}

/// Checks the messages that reach one bot.
pub(super) struct Checker {
    workload: Workload,
    map: usize,
    /// The one sender whose messages this bot times, so that each message is timed once.
    timed_sender: usize,
    /// The bot itself, when it must not hear its own messages.
    unheard_sender: Option<usize>,
    /// The next sequence number due from each seat; empty unless this bot checks order.
    due: Vec<u32>,
}

impl Checker {
    pub fn new(workload: Workload, audience: Audience, me: usize) -> Self {
        let checks_order = workload.seat_of(me).is_multiple_of(SEATS_PER_ORDER_CHECK);
        let (timed_sender, unheard_sender) = match audience {
            Audience::Everyone => (me, None),
            Audience::Others => (workload.neighbour_of(me), Some(me)),
        };
        let due = vec![0; if checks_order { workload.company_of(me) } else { 0 }];
        Self { workload, map: workload.map_of(me), timed_sender, unheard_sender, due }
    }

    /// Enters one message in `tally`. `now_us` is asked for the time only if the message is timed here.
    #[inline]
    pub fn handle_message(&mut self, op: u16, fields: &[u8], tally: &mut Tally, now_us: impl FnOnce() -> u32) {
        match op {
            SAID => self.handle_said(fields, tally, now_us),
            WELCOME => tally.welcomed += 1,
            REFUSED => {
                tally.first_refusal.get_or_insert_with(|| printable(fields));
            }
            _ => {}
        }
    }

    #[inline]
    fn handle_said(&mut self, fields: &[u8], tally: &mut Tally, now_us: impl FnOnce() -> u32) {
        tally.delivered += 1;
        let Some([_number, sender, sequence, sent_us]) = ints(fields) else {
            tally.disordered += 1;
            return;
        };
        let sender = sender as usize;
        if Some(sender) == self.unheard_sender || !(self.due.is_empty() || self.advance(sender, sequence)) {
            tally.disordered += 1;
        }
        if sender == self.timed_sender {
            tally.latencies_us.push(now_us().wrapping_sub(sent_us));
        }
    }

    /// Moves `sender`'s numbering past `sequence`, and says whether that was the message due.
    fn advance(&mut self, sender: usize, sequence: u32) -> bool {
        match self.due.get_mut(self.workload.seat_of(sender)) {
            Some(due) if self.workload.map_of(sender) == self.map => {
                std::mem::replace(due, sequence.wrapping_add(1)) == sequence
            }
            _ => false,
        }
    }
}

/// The text of a short `utf` field. The length before it takes one byte if its top bit is set, and else two.
fn printable(utf: &[u8]) -> String {
    let length_bytes = if utf.first().is_some_and(|first| first & 0x80 != 0) { 1 } else { 2 };
    String::from_utf8_lossy(utf.get(length_bytes..).unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Players 0, 2 and 4 share map 0; players 1 and 3 share map 1.
    const FIVE: Workload = Workload { players: 5, maps: 2, rate: 1.0, payload: 16 };

    /// What `me` makes, at time 130, of messages `(sender, sequence)` sent at time 100.
    fn hear(audience: Audience, me: usize, messages: &[(u32, u32)]) -> Tally {
        let mut tally = Tally { owed: messages.len() as u64, ..Tally::default() };
        let mut checker = Checker::new(FIVE, audience, me);
        for &(sender, sequence) in messages {
            let fields = [7, sender, sequence, 100].map(u32::to_be_bytes);
            checker.handle_message(SAID, fields.as_flattened(), &mut tally, || 130);
        }
        tally
    }

    #[test]
    fn interleaved_senders_pass_and_only_the_echo_is_timed() {
        let tally = hear(Audience::Everyone, 0, &[(2, 0), (0, 0), (4, 0), (2, 1)]);
        tally.verdict().unwrap();
        assert_eq!(tally.latencies_us, [30]);
    }

    #[test]
    fn gaps_swaps_repeats_and_strangers_fail() {
        for messages in [[(2, 0), (2, 2)], [(2, 1), (2, 0)], [(2, 0), (2, 0)], [(2, 0), (1, 0)], [(2, 0), (6, 0)]] {
            assert!(hear(Audience::Everyone, 0, &messages).verdict().is_err(), "{messages:?}");
        }
    }

    #[test]
    fn a_message_cut_short_fails() {
        let mut tally = Tally { owed: 1, ..Tally::default() };
        Checker::new(FIVE, Audience::Everyone, 0).handle_message(SAID, &[0; 15], &mut tally, || 0);
        assert!(tally.verdict().is_err());
    }

    #[test]
    fn loss_surplus_and_a_close_fail() {
        for (delivered, closed, cause) in [(1, 0, "1 missing"), (3, 0, "1 surplus"), (2, 1, "1 closed")] {
            let error = Tally { owed: 2, delivered, closed, ..Tally::default() }.verdict().unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn a_refusal_fails_with_the_servers_reason() {
        let mut tally = Tally::default();
        Checker::new(FIVE, Audience::Everyone, 0).handle_message(REFUSED, b"\x85full", &mut tally, || 0);
        assert!(tally.verdict().unwrap_err().to_string().ends_with("the server said: full"));
    }

    #[test]
    fn an_announcement_that_reaches_its_sender_fails() {
        for me in 0..FIVE.players {
            assert!(hear(Audience::Others, me, &[(me as u32, 0)]).verdict().is_err(), "player {me}");
        }
    }

    #[test]
    fn an_announcement_is_owed_to_the_others_on_its_map_and_timed_by_one() {
        for sender in 0..FIVE.players {
            let others = (0..FIVE.players).filter(|&other| other != sender && other % 2 == sender % 2);
            let tallies: Vec<_> = others.map(|me| hear(Audience::Others, me, &[(sender as u32, 0)])).collect();
            assert_eq!(tallies.len(), FIVE.recipients(sender, Audience::Others));
            assert!(tallies.iter().all(|tally| tally.verdict().is_ok()));
            assert_eq!(tallies.iter().map(|tally| tally.latencies_us.len()).sum::<usize>(), 1);
        }
    }
}
