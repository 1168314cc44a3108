//! `mapbound new`. The example `new-game` tests the game itself, and `tests/interop/install` builds it as a user does.

use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::tempdir;

/// Standard error, as an `Err` if the command fails.
fn new(inside: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_mapbound")).arg("new").args(arguments).current_dir(inside).output();
    let output = output.unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    if output.status.success() { Ok(said) } else { Err(said) }
}

fn manifest(game: &Path) -> toml::Table {
    fs::read_to_string(game.join("Cargo.toml")).unwrap().parse().unwrap()
}

#[test]
fn a_game_has_every_source_file_and_is_apart_from_the_workspace_around_it() {
    let outer = tempdir().unwrap();
    fs::write(outer.path().join("Cargo.toml"), "[workspace]").unwrap();
    assert!(new(outer.path(), &["my-game"]).unwrap().contains("a workspace of its own"));

    let game = outer.path().join("my-game");
    assert_eq!(manifest(&game)["package"]["name"].as_str(), Some("my-game"));
    assert!(manifest(&game).contains_key("workspace"));
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/template/src")).unwrap().map(Result::unwrap) {
        assert_eq!(fs::read(game.join("src").join(file.file_name())).unwrap(), fs::read(file.path()).unwrap());
    }
}

#[test]
fn a_relative_source_with_any_characters_is_found_from_the_game() {
    let folder = tempdir().unwrap();
    let server = folder.path().join("it's a \"copy\" \\ {name}/server");
    fs::create_dir_all(&server).unwrap();
    fs::write(server.join("Cargo.toml"), "package.name = 'mapbound'").unwrap();
    for (game, source) in [("a", "it's a \"copy\" \\ {name}"), ("b", "it's a \"copy\" \\ {name}/server")] {
        new(folder.path(), &[game, "--source", source]).unwrap();
        let path = &manifest(&folder.path().join(game))["dependencies"]["mapbound"]["path"];
        assert_eq!(path.as_str(), server.canonicalize().unwrap().to_str());
    }
}

#[test]
fn a_git_source_keeps_its_revision() {
    let folder = tempdir().unwrap();
    new(folder.path(), &["game", "--source", "https://example.com/mapbound#v1"]).unwrap();
    let dependency = &manifest(&folder.path().join("game"))["dependencies"]["mapbound"];
    assert_eq!(dependency["git"].as_str(), Some("https://example.com/mapbound"));
    assert_eq!(dependency["rev"].as_str(), Some("v1"));
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("taken"), "mine").unwrap();
    for (arguments, cause) in [
        (&["9lives"][..], "start with a letter"),
        (&["my game"], "only ASCII letters"),
        (&[".."], "cannot name a game"),
        (&[&"a".repeat(65)], "at most 64"),
        (&["match"], "a Rust keyword"),
        (&["test"], "comes with Rust"),
        (&["deps"], "Cargo builds in"),
        (&["mapbound-scene"], "the game needs"),
        (&["taken"], "already exists"),
        (&["missing/game"], "cannot make the folder"),
        (&["game", "--source", "missing"], "cannot open the folder"),
        (&["game", "--source", "."], "no checkout of mapbound"),
        (&["game", "--source", "file:///gone"], "no repository at /gone"),
        (&["game", "--source", "git@example.com:me/mapbound"], "ssh://git@example.com/me/mapbound"),
    ] {
        let error = new(folder.path(), arguments).unwrap_err();
        assert!(error.contains(cause), "{arguments:?}: {error}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(folder.path().join("taken")).unwrap(), "mine");
}
