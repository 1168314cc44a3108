//! `store backup`, `store export` and `store import`.

use super::*;
use serde_json::json;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};

fn back_up(to: &Folder) -> String {
    format!("store backup {}", to.path("store.db").display())
}

pub fn import(folder: &Folder, text: impl AsRef<[u8]>) -> String {
    format!("store import {}", folder.write("in.json", text))
}

fn ann(state: &str) -> String {
    format!(r#"{{"name": "Ann", "account": "name:ann", "version": 1, "state": {state}}}"#)
}

#[test]
fn a_backup_taken_amid_trades_is_one_moment_of_the_store() {
    let (folder, copy, done) = (Folder::new(), Folder::new(), AtomicBool::new(false));
    let shard = folder.serve();
    let (mut ann, _bob) = (enter(&shard, "Ann"), enter(&shard, "Bob"));
    let mut trade = |gold| {
        give(&mut ann, "Bob", 1);
        assert_eq!(ann.hear(), Heard::Gold(gold));
    };
    trade(999);
    std::thread::scope(|scope| {
        scope.spawn(|| (0..999).rev().take_while(|_| !done.load(Ordering::Relaxed)).for_each(trade));
        folder.run(&back_up(&copy));
        done.store(true, Ordering::Relaxed);
    });
    assert_eq!(copy.names(), ["store.db"]);
    assert_eq!(copy.path("store.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let left = copy.export("Ann")["state"]["gold"].as_i64().unwrap();
    assert!(left <= 999);
    assert_gold(&copy.serve(), "Bob", 2000 - left);
}

#[test]
fn a_backup_overwrites_nothing_and_leaves_nothing_when_it_fails() {
    let (folder, copy) = (Folder::with_fixture(), Folder::new());
    folder.execute("INSERT INTO tuples (key, value) VALUES ('ballast', zeroblob(500000))");
    let mut failing = cramped(128, &format!("{} --store {}", back_up(&copy), folder.url()));
    assert_eq!((failing.wait(), copy.names()), (1, vec![]));
    assert_mentions(&failing.log(), &["cannot back up"]);
    copy.write("store.db", "");
    folder.assert_fails(&back_up(&copy), &["it exists"]);
    assert_eq!(copy.read("store.db"), b"");
}

#[test]
fn no_command_makes_a_store_that_is_missing() {
    let (folder, other) = (Folder::new(), Folder::new());
    for line in [back_up(&folder), "store export Ann".into(), import(&other, ann("{}"))] {
        folder.assert_fails(&line, &["there is no store at", "store.db"]);
    }
    assert_eq!(folder.names(), [""; 0]);
}

#[test]
fn the_environment_names_the_store_as_it_does_for_serve() {
    let folder = Folder::with_fixture();
    for variable in ["MAPBOUND_STORE", "MAPBOUND_STORE__URL"] {
        let mut process = Process::spawn(command(support::CHAT, "store export bob").env(variable, folder.url()));
        assert_eq!(process.wait(), 0);
        assert_mentions(&process.stdout(), &["token:u-7"]);
    }
    folder.assert_fails("store export Nobody", &["no character named \"Nobody\""]);
}

#[test]
fn an_edited_export_is_imported_once_the_shard_has_stopped() {
    let folder = Folder::used();
    let mut shard = folder.serve();
    assert_eq!(
        folder.export("ANN"),
        json!({"name": "Ann", "account": "name:ann", "version": 1, "state": {"gold": 1000}})
    );
    let edit = import(&folder, folder.run("store export Ann").replace("1000", "77"));
    folder.assert_fails(&edit, &["another shard has it open"]);
    assert_gold(&shard, "Ann", 1000);
    shard.stop();
    let fence: i64 = folder.select("SELECT fence FROM characters");
    assert_mentions(&folder.run(&edit), &["replaced \"Ann\""]);
    assert_eq!(folder.select::<i64>("SELECT fence FROM characters"), fence + 1);
    folder.execute("DELETE FROM characters");
    assert_mentions(&folder.run(&edit), &["created \"Ann\""]);
    assert_gold(&folder.serve(), "Ann", 77);
}

#[test]
fn export_and_import_give_back_the_same_bytes() {
    let folder = Folder::with_fixture();
    let state = || folder.select::<Vec<u8>>("SELECT state FROM characters WHERE key = 'ann'");
    let deepest = format!("{}00", "A101".repeat(128));
    for next in [&deepest, "A2616100616101", "A1612400", "F6"] {
        let (before, text) = (state(), folder.run("store export Ann"));
        folder.execute("UPDATE characters SET state = x''");
        folder.run(&import(&folder, text));
        assert_eq!(state(), before);
        folder.execute(&format!("UPDATE characters SET state = x'{next}'"));
    }
}

#[test]
fn json_is_read_as_people_save_it() {
    let folder = Folder::with_fixture();
    let text = |gold| format!("\u{FEFF}{}\r\n", ann(&format!("{{\r\n\t\"gold\": {gold}}}")));
    let utf16 = text(1).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let recased = text(2).replace("\"name\"", "\"Name\"").replace("name:ann", "name:ANN");
    for (gold, bytes) in [text(0).into_bytes(), utf16, recased.into()].into_iter().enumerate() {
        folder.run(&import(&folder, bytes));
        assert_eq!(folder.export("Ann")["state"], json!({"gold": gold}));
    }
    let line = format!("{} --store {}", import(&folder, ann(r#"{"Gold": 3}"#)), folder.url());
    assert_mentions(&finished(&line, 0).log(), &["warning: \"Gold\" was \"gold\""]);
}

#[test]
fn a_bad_import_names_its_fault_and_changes_nothing() {
    let folder = Folder::with_fixture();
    let saves =
        || folder.select::<String>("SELECT group_concat(name || fence || version || hex(state)) FROM characters");
    let (before, good) = (saves(), ann("{}"));
    for (text, words) in [
        (ann("{,}"), "line 1 column"),
        (format!("{good} {good}"), "trailing characters"),
        (ann(&"[".repeat(100_000)), "too deep"),
        (ann(r#"{"bag": {"gold": 1, "gold": 2}}"#), "in \"bag\": the key \"gold\" is there twice"),
        (ann(r#"{"$f32": "12"}"#), "$f32"),
        (ann(r#"{"$map": [[1]]}"#), "[KEY, VALUE]"),
        (good.replace("\"version\": 1,", ""), "lacks \"version\""),
        (good.replace("state", "stat"), "\"stat\" is not one of"),
        (good.replace(": 1", ": -1"), "\"version\" must be"),
        (good.replace("name:ann", "name:zed"), "no account \"name:zed\""),
        (good.replace("name:ann", "token:u-7"), "another account"),
    ] {
        folder.assert_fails(&import(&folder, text), &["in.json", words]);
    }
    folder.assert_fails(&format!("{} --set store.save_bytes_max=2", import(&folder, ann("1000"))), &["save_bytes_max"]);
    assert_eq!(saves(), before);
}
