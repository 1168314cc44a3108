//! One kind of raw client for all five transports.

use crate::prelude::*;
use crate::stage::{COMMONS, Stage};
use crate::{enet, paths, streams};
use mapbound::protocol::Encode;
use mapbound::protocol::enet::{Mode, Settings};
use socket2::SockRef;

pub enum Wire {
    Stream(Client),
    Enet(enet::Client),
}

impl Wire {
    /// A client that has done its transport's handshakes. A stream's unread output soon backs up into the shard.
    pub fn dial(stage: &Stage, scheme: &str) -> Self {
        let address = stage.address(scheme);
        match scheme {
            "enet" => Self::Enet(enet::Client::connect(address, Settings::default(), paths::clear())),
            _ => Self::Stream(streams::shake(&stage.certificate, scheme, streams::open(address, Some(64 << 10)))),
        }
    }

    #[track_caller]
    pub fn enter(mut self, map: i32, name: &str) -> Self {
        self.send(login(map, name));
        self.expect_welcome(map);
        self
    }

    /// Sends messages in one write.
    pub fn send_all<M: Encode>(&mut self, messages: impl IntoIterator<Item = M>) {
        match self {
            Self::Stream(client) => client.write(&messages.into_iter().map(frame).collect::<Vec<_>>().concat()),
            Self::Enet(client) => client.send_on(0, Mode::Reliable, messages),
        }
    }

    /// Goes at once, with a reset.
    pub fn abort(self) {
        if let Self::Stream(client) = &self {
            SockRef::from(&client.socket).set_linger(Some(Duration::ZERO)).unwrap();
        }
    }

    /// Stops reading. A stream does so just by not being asked.
    pub fn freeze(&self) {
        if let Self::Enet(client) = self {
            client.freeze(true);
        }
    }

    /// The next thing that is not talk.
    #[track_caller]
    pub fn hear_past_talk(&mut self) -> Heard {
        std::iter::repeat_with(|| self.hear()).find(|heard| !matches!(heard, Heard::Said(..))).unwrap()
    }
}

impl Talker for Wire {
    fn send(&mut self, message: impl Encode) {
        self.send_all([message]);
    }

    #[track_caller]
    fn body(&mut self) -> Option<Vec<u8>> {
        match self {
            Self::Stream(client) => client.body(),
            Self::Enet(client) => client.body(),
        }
    }

    fn set_number(&mut self, _: i32) {}
}

impl Turn<'_> {
    pub fn dial(&self) -> Wire {
        Wire::dial(self.stage, self.place)
    }

    /// A new guest on `map`.
    #[track_caller]
    pub fn join(&mut self, map: i32) -> Wire {
        self.dial().enter(map, &self.name())
    }

    /// A new guest among the bots, and its name.
    #[track_caller]
    pub fn mingle(&mut self) -> (Wire, String) {
        let name = self.name();
        (self.dial().enter(COMMONS[self.rng.usize(..2)], &name), name)
    }

    /// Expects the shard to close `wire` for `reason`, and to count that.
    #[track_caller]
    pub fn expect_close(&self, mut wire: Wire, reason: Reason) {
        self.owe_close(reason.label());
        wire.expect_talk_then_farewell(reason);
    }
}
