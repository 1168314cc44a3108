//! The player: how it logs in, what it carries between maps, and the rules that hold on all of them.

use crate::MINE;
use crate::messages::{Login, Reply, Request};
use mapbound::prelude::*;
use serde::{Deserialize, Serialize};

const SAY_CHARS_MAX: usize = 200;

// In a cluster, serde carries it from shard to shard.
#[derive(Serialize, Deserialize)]
pub struct Hero {
    pub name: Name,
    pub gold: u64,
}

/// Turns a client's first message into a player on a map. It runs on a login thread, so it may block.
pub fn login(cx: &mut LoginContext) -> Result<Step<Hero>> {
    let Login { name } = cx.message()?;
    let name = match Name::new(&name) {
        Ok(name) => name,
        Err(why) => return Ok(Step::refuse(why)),
    };
    // Anyone may take any name, but not one that is online.
    cx.claim_name(&name);
    Ok(Step::enter(MINE, Hero { name, gold: 0 }))
}

impl Player for Hero {
    type Message<'a> = Request;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        let map = cx.map().0;
        cx.reply(Reply::Entered { map });
        Ok(())
    }

    // Gets the messages that the scene passes on.
    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        match request {
            Request::Say { text } if text.chars().count() > SAY_CHARS_MAX => {
                cx.reply(Reply::Refused { reason: format!("say at most {SAY_CHARS_MAX} characters") });
            }
            Request::Say { text } => cx.broadcast(Reply::Said { name: self.name.to_string(), text }),
            Request::Dig => cx.reply(Reply::Refused { reason: "there is nothing to dig here".into() }),
        }
        Ok(())
    }

    fn announcement(text: &str, out: &mut Farewell) {
        out.send(Reply::Notice { text: text.into() });
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Reply::Goodbye { reason: reason.to_string() });
    }
}
