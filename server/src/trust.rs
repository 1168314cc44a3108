//! Whom the shard believes when it is a client of TLS.

use crate::Result;
use anyhow::{Context as _, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use std::path::Path;

/// The certificates in a PEM file, or without one the system's, which may be none.
pub(crate) fn roots(file: Option<&Path>) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    let Some(path) = file else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        return Ok(roots);
    };
    let read = || {
        let text = std::fs::read_to_string(path)?;
        for certificate in CertificateDer::pem_slice_iter(text.trim_start_matches('\u{FEFF}').as_bytes()) {
            roots.add(certificate.ok().context("it is not valid PEM")?)?;
        }
        ensure!(!roots.is_empty(), "it holds no certificate in PEM");
        Ok(roots)
    };
    read().with_context(|| format!("cannot trust {}", path.display()))
}

/// It verifies the server's chain and name.
pub(crate) fn client(roots: RootCertStore) -> Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    Ok(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth())
}
