//! Where a store lives, and who may open and write it.

use super::*;
use std::os::unix::fs::{PermissionsExt, symlink};

#[test]
fn the_default_store_is_beside_the_config_and_private_and_logged() {
    let folder = Folder::new();
    let config = folder.write("shard.toml", "");
    let shard = serve(DEMO, &format!("--config {config}"));
    assert_mentions(&shard.await_log("opened the store"), &[folder.path("mapbound.db").to_str().unwrap()]);
    enter(&shard, "Ann");
    for name in ["mapbound.db", "mapbound.db-wal", "mapbound.db-shm"] {
        assert_eq!(folder.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
    assert_mentions(&finished(&format!("store --config {config} export ann"), 0).stdout(), &["Ann"]);
}

#[test]
fn a_second_process_is_refused_by_any_name_of_the_file() {
    let (folder, soft, hard) = (Folder::new(), Folder::new(), Folder::new());
    let mut shard = folder.serve();
    folder.assert_fails(SERVE, &["store.db", "another shard has it open"]);
    symlink(folder.path("store.db"), soft.path("store.db")).unwrap();
    soft.assert_fails(SERVE, &["another shard has it open"]);
    std::fs::hard_link(folder.path("store.db"), hard.path("store.db")).unwrap();
    hard.assert_fails(SERVE, &["hard link"]);
    assert_gold(&shard, "Ann", 1000);
    shard.stop();
}

/// Has Ann give to Bob after `usurp`, which must keep that from the disk.
fn assert_goes_stale<T>(usurp: impl FnOnce(&Folder) -> T, claimed: &str) {
    let folder = Folder::new();
    let mut shard = folder.serve();
    let (mut ann, _bob) = (enter(&shard, "Ann"), enter(&shard, "Bob"));
    let _usurper = usurp(&folder);
    give(&mut ann, "Bob", 5);
    ann.farewell();
    assert_eq!(shard.wait(), 1);
    assert_mentions(&shard.await_log("not saved"), &[&format!("{claimed} has been claimed"), "Ann", "Bob"]);
    assert_eq!(["Ann", "Bob"].map(|name| folder.export(name)["state"]["gold"].as_i64()), [Some(1000); 2]);
}

#[test]
fn a_shard_whose_lock_was_deleted_and_taken_writes_nothing() {
    let usurp = |folder: &Folder| {
        std::fs::remove_file(folder.path("store.db.lock")).unwrap();
        folder.serve()
    };
    assert_goes_stale(usurp, "the store");
}

#[test]
fn a_trade_with_a_character_that_was_claimed_writes_neither_side() {
    assert_goes_stale(
        |it| it.execute("UPDATE characters SET fence = fence + 1 WHERE key = 'bob'"),
        "character \"Bob\"",
    );
}

#[test]
fn a_newer_or_foreign_or_damaged_file_is_refused_untouched() {
    fn damage(folder: &Folder) {
        let page: usize = folder.select::<u32>("SELECT rootpage FROM sqlite_schema WHERE name = 'characters'") as usize;
        let mut bytes = folder.read("store.db");
        bytes[(page - 1) * 4096..][..16].fill(0xFF);
        folder.write("store.db", bytes);
    }
    let assert_refused = |spoil: fn(&Folder), words| {
        let folder = Folder::with_fixture();
        spoil(&folder);
        let before = folder.read("store.db");
        folder.assert_fails(SERVE, &["store.db", words]);
        folder.assert_fails(&format!("store backup {}", folder.path("copy.db").display()), &[]);
        assert!(folder.read("store.db") == before && !folder.path("copy.db").exists(), "{words}");
    };
    assert_refused(|it| it.execute("PRAGMA user_version = 99"), "a newer mapbound");
    assert_refused(|it| it.execute("PRAGMA application_id = 0; PRAGMA user_version = 0"), "another program");
    assert_refused(|it| _ = it.write("store.db", "[net]\nlisten = []\n"), "not a database");
    assert_refused(|it| _ = it.write("store.db", &it.read("store.db")[..10_000]), "malformed");
    assert_refused(damage, "damaged");
}

#[test]
fn a_guest_writes_nothing_to_disk() {
    let folder = Folder::new();
    let shard = folder.serve();
    let files = || ["store.db", "store.db-wal"].map(|name| folder.read(name));
    let before = files();
    for _ in 0..3 {
        let mut guest = shard.join(0, "Guest");
        guest.round_trip();
        guest.finish();
        assert_eq!(guest.hear(), Heard::End);
    }
    assert!(files() == before);
    enter(&shard, "Ann");
    assert!(files() != before);
}
