//! Makes certificates for TLS listeners.

use std::path::PathBuf;
use tempfile::TempDir;

/// A self-signed certificate and its key, as PEM files that last as long as this does.
pub struct Certificate {
    /// What a shard presents, and what a client has to trust.
    pub path: PathBuf,
    pub key_path: PathBuf,
    _folder: TempDir,
}

impl Certificate {
    /// For `localhost` and `127.0.0.1`.
    pub fn new() -> Self {
        Self::for_names(&["localhost", "127.0.0.1"])
    }

    pub fn for_names(names: &[&str]) -> Self {
        let names: Vec<_> = names.iter().map(ToString::to_string).collect();
        let (made, folder) = (rcgen::generate_simple_self_signed(names).unwrap(), TempDir::new().unwrap());
        let [path, key_path] = ["certificate.pem", "key.pem"].map(|name| folder.path().join(name));
        std::fs::write(&path, made.cert.pem()).unwrap();
        std::fs::write(&key_path, made.signing_key.serialize_pem()).unwrap();
        Self { path, key_path, _folder: folder }
    }

    /// The settings that have a shard present it, each as `key=value`.
    pub fn settings(&self) -> [String; 2] {
        [format!("tls.certificate={}", self.path.display()), format!("tls.key={}", self.key_path.display())]
    }
}
