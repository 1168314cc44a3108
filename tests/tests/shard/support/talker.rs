//! What a test expects a client to hear, whatever carries its messages.

use mapbound::Reason;
use mapbound::protocol::{Encode, Rest, decode};
use mapbound_cli::messages::{Reply, Request};
use mapbound_tests::line;

/// A [`Reply`] that owns its bytes, or the end of the stream.
#[derive(Debug, PartialEq, Eq)]
pub enum Heard {
    Refused(String),
    Welcome { number: i32, map: i32 },
    Said(i32, Vec<u8>),
    Emoted(i32, Vec<u8>),
    Gold(i64),
    Whispered(String, Vec<u8>),
    Notice(String),
    End,
}

pub trait Talker {
    fn send(&mut self, message: impl Encode);

    /// The next message, or `None` if the connection ends between messages.
    fn body(&mut self) -> Option<Vec<u8>>;

    /// Takes the number in a WELCOME.
    fn set_number(&mut self, number: i32);

    #[track_caller]
    fn say(&mut self, text: &[u8]) {
        self.send(Request::Say(Rest(text)));
    }

    #[track_caller]
    fn hear(&mut self) -> Heard {
        let Some(body) = self.body() else { return Heard::End };
        match decode(&body).unwrap() {
            Reply::Refused(reason) => Heard::Refused(reason.into()),
            Reply::Welcome { number, map } => Heard::Welcome { number, map },
            Reply::Said { from, text } => Heard::Said(from, text.0.into()),
            Reply::Emoted { from, text } => Heard::Emoted(from, text.0.into()),
            Reply::Notice(text) => Heard::Notice(text.into()),
            Reply::Gold(gold) => Heard::Gold(gold),
            other @ (Reply::View(_) | Reply::Queued { .. }) => panic!("a player on a plaza was sent {other:?}"),
            Reply::Whispered { from, text } => Heard::Whispered(from.into(), text.0.into()),
        }
    }

    #[track_caller]
    fn expect_welcome(&mut self, expected: i32) {
        match self.hear() {
            Heard::Welcome { number, map } if map == expected => self.set_number(number),
            other => panic!("expected a welcome to map {expected}, heard {}", brief(&other)),
        }
    }

    #[track_caller]
    fn expect_said(&mut self, expected: &[u8]) {
        let heard = self.hear();
        let matches = matches!(&heard, Heard::Said(_, text) if text == expected);
        assert!(matches, "expected {}, heard {}", brief(&expected), brief(&heard));
    }

    /// Expects the numbered lines from 0 up.
    #[track_caller]
    fn expect_lines(&mut self, count: u32, bytes: usize) {
        for number in 0..count {
            self.expect_said(&line(number, bytes));
        }
    }

    /// Expects REFUSED and then the end of the stream, and gives the reason.
    #[track_caller]
    fn farewell(&mut self) -> String {
        match self.hear() {
            Heard::Refused(reason) => {
                assert_eq!(self.hear(), Heard::End);
                reason
            }
            other => panic!("expected a farewell, heard {}", brief(&other)),
        }
    }

    #[track_caller]
    fn expect_farewell(&mut self, reason: Reason) {
        assert_eq!(self.farewell(), reason.to_string());
    }

    /// Like `expect_farewell`, after any number of SAID.
    #[track_caller]
    fn expect_talk_then_farewell(&mut self, reason: Reason) {
        let last = std::iter::repeat_with(|| self.hear()).find(|heard| !matches!(heard, Heard::Said(..)));
        assert_eq!((last, self.hear()), (Some(Heard::Refused(reason.to_string())), Heard::End));
    }

    /// Says something and hears it back, with nothing before it.
    #[track_caller]
    fn round_trip(&mut self) {
        self.say(b"anyone there?");
        self.expect_said(b"anyone there?");
    }
}

fn brief(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}").chars().take(200).collect()
}
