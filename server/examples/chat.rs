//! A chat server.

use mapbound::prelude::*;

#[derive(Encode)]
#[message(op = 1)]
struct Said<'a>(&'a str, &'a str);

struct Chatter(String);

impl Player for Chatter {
    type Message<'a> = String;

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, text: String) -> Result {
        cx.broadcast(Said(&self.0, &text));
        Ok(())
    }
}

struct Room;

impl Scene for Room {
    type Player = Chatter;
}

fn main() -> std::process::ExitCode {
    // A client's first message is its name.
    Game::new(|login| Ok(Step::enter(0, Chatter(login.message()?)))).map(0, || Room).main()
}
