//! A throwaway certificate, for a server to present and its load to trust.

use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// The one name in the certificate.
pub const HOST: &str = "localhost";

/// The PEM files of a self-signed ECDSA P-256 certificate.
#[derive(Clone)]
pub struct Certificate {
    /// The certificate itself.
    pub chain: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

impl Certificate {
    /// Where the files of one in `folder` are.
    pub fn in_folder(folder: &Path) -> Self {
        Self { chain: folder.join("certificate.pem"), key: folder.join("key.pem") }
    }

    /// Makes a new one in `folder`.
    pub fn write(folder: &Path) -> Result<Self> {
        let made = rcgen::generate_simple_self_signed([HOST.to_owned()])?;
        let Self { chain, key } = Self::in_folder(folder);
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&chain, made.cert.pem()))
            .and_then(|()| fs::write(&key, made.signing_key.serialize_pem()))
            .with_context(|| format!("cannot write a certificate to {}", folder.display()))?;
        Ok(Self { chain, key })
    }
}
