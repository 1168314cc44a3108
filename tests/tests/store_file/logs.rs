//! A write-ahead log that is deleted, or is left beside another file.

use super::*;

/// Has Ann give Bob 5 after `meddle`, and kills the shard once that is acknowledged.
fn crash_after_gift(folder: &Folder, meddle: impl FnOnce()) {
    let shard = folder.serve();
    let (mut ann, _bob) = (enter(&shard, "Ann"), enter(&shard, "Bob"));
    meddle();
    give(&mut ann, "Bob", 5);
    assert_eq!(ann.hear(), Heard::Gold(995));
    // A process is killed when it is dropped.
    drop(shard);
}

#[test]
fn what_is_acknowledged_after_the_log_was_deleted_survives_a_crash() {
    for names in [&["store.db-wal"][..], &["store.db-shm"], &["store.db-wal", "store.db-shm"]] {
        let folder = Folder::new();
        crash_after_gift(&folder, || names.iter().for_each(|name| std::fs::remove_file(folder.path(name)).unwrap()));
        assert_gold(&folder.serve(), "Bob", 1005);
    }
}

#[test]
fn a_log_is_neither_applied_to_a_backup_nor_deleted_for_want_of_its_file() {
    let (folder, rename) = (Folder::used(), |it: &Folder, from, to| std::fs::rename(it.path(from), it.path(to)));
    folder.run(&format!("store backup {}", folder.path("backup.db").display()));
    crash_after_gift(&folder, || ());
    let (log, backup) = (folder.read("store.db-wal"), folder.read("backup.db"));
    rename(&folder, "store.db", "old.db").unwrap();
    folder.assert_fails(SERVE, &["store.db-wal", "another file"]);
    assert!(!folder.path("store.db").exists());

    rename(&folder, "backup.db", "store.db").unwrap();
    [SERVE, "store export Ann"].iter().for_each(|line| folder.assert_fails(line, &["store.db-wal", "another file"]));
    assert!(folder.read("store.db") == backup && folder.read("store.db-wal") == log);

    rename(&folder, "old.db", "store.db").unwrap();
    assert_gold(&folder.serve(), "Bob", 1005);
}

#[test]
fn a_file_that_is_refused_does_not_have_its_log_written_into_it() {
    let folder = Folder::new();
    crash_after_gift(&folder, || folder.execute("PRAGMA user_version = 99"));
    let files = || ["store.db", "store.db-wal"].map(|name| folder.read(name));
    let before = files();
    [SERVE, "store export Ann"].iter().for_each(|line| folder.assert_fails(line, &["a newer mapbound"]));
    assert!(files() == before);
}
