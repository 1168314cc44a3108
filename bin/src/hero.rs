//! The demo's player, and what it can do on any map.

use crate::messages::{Reply, Request};
use mapbound::prelude::*;

/// The demo's player.
#[derive(Debug)]
pub struct Hero {
    /// What other clients know this player by.
    pub(crate) number: i32,
}

impl Hero {
    fn welcome(&self, cx: &mut PlayerContext<Self>) -> Result {
        let map = cx.map().0.cast_signed();
        cx.reply(Reply::Welcome { number: self.number, map });
        Ok(())
    }
}

impl Player for Hero {
    type Message<'a> = Request<'a>;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.welcome(cx)
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        let (me, from) = (cx.id(), self.number);
        match request {
            Request::Say(text) => cx.broadcast(Reply::Said { from, text }),
            Request::Emote(text) => cx.broadcast(Reply::Emoted { from, text }),
            Request::Announce(text) => cx.broadcast_except(me, Reply::Said { from, text }),
            Request::Login { .. } => cx.kick(me, "you are logged in already"),
        }
        Ok(())
    }

    fn on_map_restart(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.welcome(cx)
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Reply::Refused(reason.to_string().into()));
    }
}
