//! A store that is locked, full or gone, and saves that cannot be read.

use super::*;
use mapbound::Reason;

/// While the store is broken a login is refused and a gift waits. Afterwards both go through.
fn assert_recovers<T>(spoil: impl FnOnce(&Folder) -> T, mend: impl FnOnce(&Folder, T), cause: &str) {
    let folder = Folder::new();
    let mut shard = folder.serve();
    let (mut ann, mut bob) = (enter(&shard, "Ann"), enter(&shard, "Bob"));
    let fault = spoil(&folder);
    give(&mut ann, "Bob", 5);
    assert_mentions(&shard.await_log("the store is failing"), &[cause]);
    knock(&shard, "Cy").expect_farewell(Reason::StoreDown);
    bob.round_trip();
    ann.expect_said(b"anyone there?");
    mend(&folder, fault);
    assert_eq!(ann.hear(), Heard::Gold(995));
    assert_gold(&shard, "Cy", 1000);
    drop((ann, bob));
    shard.stop();
    assert_eq!(folder.export("Bob")["state"]["gold"], 1005);
}

#[test]
fn a_locked_store_refuses_logins_and_recovers() {
    let lock = |folder: &Folder| {
        let connection = folder.connection();
        connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        connection
    };
    assert_recovers(lock, |_, connection| drop(connection), "locked");
}

#[test]
fn nothing_is_acknowledged_while_the_file_is_gone() {
    let rename = |folder: &Folder, from, to| std::fs::rename(folder.path(from), folder.path(to)).unwrap();
    assert_recovers(|it| rename(it, "store.db", "away"), |it, ()| rename(it, "away", "store.db"), "is gone");
}

#[test]
fn a_full_disk_refuses_logins_and_recovers() {
    let folder = Folder::new();
    let mut shard = cramped(256, &format!("{SERVE} --set maps.default.tick=10ms --store {}", folder.url()));
    let (mut ann, mut bob) = (enter(&shard, "Ann"), enter(&shard, "Bob"));
    // Each gift adds two pages to the write-ahead log.
    let mut given = 0;
    support::wait_for("the log to reach the limit", || {
        give(&mut ann, "Bob", 1);
        given += 1;
        let is_answered = || {
            ann.socket().set_nonblocking(true).unwrap();
            let is_answered = ann.socket().peek(&mut [0]).is_ok();
            ann.socket().set_nonblocking(false).unwrap();
            is_answered
        };
        let is_failing = || !shard.logged("the store is failing").is_empty();
        if support::wait_for("an answer", || (is_answered() || is_failing()).then(is_failing)) {
            return Some(());
        }
        assert_eq!(ann.hear(), Heard::Gold(1000 - given));
        None
    });
    knock(&shard, "Cy").expect_farewell(Reason::StoreDown);
    bob.round_trip();
    ann.expect_said(b"anyone there?");
    support::wait_for("room", || (folder.select::<i32>("PRAGMA wal_checkpoint(TRUNCATE)") == 0).then_some(()));
    assert_eq!(ann.hear(), Heard::Gold(1000 - given));
    assert_gold(&shard, "Cy", 1000);
    drop((ann, bob));
    shard.stop();
    assert_eq!(folder.export("Bob")["state"]["gold"], 1000 + given);
}

#[test]
fn a_save_that_cannot_be_read_refuses_its_login_and_is_kept() {
    let changes = [
        ("Damaged", "state = x'A164676F'", "damaged"),
        ("Newer", "version = 2", "version 2"),
        ("Wider", "state = x'A264676F6C640163676D7302'", "`gms`"),
    ];
    let folder = Folder::new();
    let mut shard = folder.serve();
    let saves = || folder.select::<String>("SELECT group_concat(version || hex(state)) FROM characters");
    for (name, change, cause) in changes {
        drop(enter(&shard, name));
        folder.execute(&format!("UPDATE characters SET {change} WHERE name = '{name}'"));
        let before = saves();
        knock(&shard, name).expect_farewell(Reason::UnreadableSave);
        assert_mentions(&shard.await_log(&format!("\"{name}\" cannot be read")), &[cause]);
        assert_eq!(saves(), before);
    }
    let before = saves();
    shard.stop();
    assert_eq!(saves(), before);
}
