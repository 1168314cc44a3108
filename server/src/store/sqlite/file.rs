//! Keeps a store's file to one process, and notices when it is no longer where it was opened.

use crate::Result;
use anyhow::{bail, ensure};
use std::fs::{File, Metadata, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// A device and an inode.
pub(super) type Identity = (u64, u64);

pub(super) struct OwnedFile {
    /// Without symbolic links, so that all who use the file find the same lock.
    path: PathBuf,
    identity: Identity,
    /// A file of its own, because closing any descriptor of the database would drop SQLite's locks.
    _lock: File,
}

impl OwnedFile {
    /// Makes the file if there is none.
    pub(super) fn lock(path: &Path) -> Result<Self> {
        // It holds password hashes, so only its owner may read it. SQLite's other files get the same permissions.
        let open = |path: &Path| File::options().append(true).create(true).mode(0o600).open(path);
        if !path.try_exists()? {
            super::log::find(path)?;
            open(path)?;
        }
        let (path, metadata) = (path.canonicalize()?, path.metadata()?);
        ensure!(metadata.is_file(), "it is not a file");
        // Each name would have its own lock and its own write-ahead log.
        ensure!(metadata.nlink() == 1, "it has another hard link, through which it could be corrupted; remove that");
        let lock = open(&path.with_added_extension("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another shard has it open; stop that one, or name another with --store")
            }
            locked => Ok(locked.map(|()| Self { path, identity: identity(&metadata), _lock: lock })?),
        }
    }

    /// With a write-ahead log, SQLite goes on committing to a file that has been deleted.
    pub(super) fn check(&self) -> Result<(), String> {
        match self.path.metadata() {
            Ok(metadata) if identity(&metadata) == self.identity => Ok(()),
            Ok(_) => Err(format!("{} has been replaced by another file; put it back", self.path.display())),
            Err(error) => Err(format!("{} is gone ({error}); put it back", self.path.display())),
        }
    }
}

pub(super) fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}
