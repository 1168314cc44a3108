//! A game that sends each message back, in the way that its first two bytes ask for: the kind, then the lane.

use mapbound::prelude::*;
use mapbound::protocol::{Delivery, Lane, Rest};

struct Caller;

impl Player for Caller {
    type Message<'a> = Rest<'a>;

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, message: Rest) -> Result {
        let (delivery, lane) = match *message.0 {
            [0, lane, ..] => (Delivery::RELIABLE, lane),
            [1, lane, ..] => (Delivery::DROPPABLE, lane),
            [2, lane, ..] => (Delivery::UNSEQUENCED, lane),
            _ => anyhow::bail!("the message names no kind and lane"),
        };
        cx.reply(message.with_delivery(delivery.in_lane(Lane(lane))));
        Ok(())
    }
}

struct Cave;

impl Scene for Cave {
    type Player = Caller;
}

fn main() -> std::process::ExitCode {
    // A client's first message logs it in, whatever it holds.
    Game::new(|_| Ok(Step::enter(0, Caller))).map(0, || Cave).main()
}
