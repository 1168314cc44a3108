//! The page that plays the demo in a browser. Its files are in the binary, so the shard serves it with no build step.

use crate::{Hero, messages};
use mapbound::{Game, Result};
use std::sync::OnceLock;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_bytes!(concat!("../web/", $name)))),*] };
}

const FILES: &[(&str, &[u8])] = &files![
    "index.html",
    "style.css",
    "icon.svg",
    "atlas.js",
    "chat.js",
    "dom.js",
    "figures.js",
    "hud.js",
    "input.js",
    "labels.js",
    "main.js",
    "pixels.js",
    "places.js",
    "purse.js",
    "session.js",
    "stage.js",
    "tiles.js",
    "walker.js",
];

/// A process may make the game many times, and needs them once.
static BINDINGS: OnceLock<String> = OnceLock::new();

/// Where the page's bindings find the JavaScript client.
const CLIENT: &str = "./mapbound/index.js";

/// Adds the page, the JavaScript client, and bindings that are made from the messages as they are now.
pub(crate) fn add_page(mut game: Game<Hero>) -> Result<Game<Hero>> {
    for (name, bytes) in FILES {
        game = game.file(name, bytes);
    }
    for (name, bytes) in mapbound::JAVASCRIPT {
        game = game.file(&format!("mapbound/{name}"), bytes);
    }
    let bindings = messages::bindings().javascript(CLIENT)?;
    Ok(game.file("messages.js", BINDINGS.get_or_init(|| bindings).as_bytes()))
}
