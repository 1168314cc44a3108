//! TLS, with the server's certificate always checked.

use std::io::{self, BufRead, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{CertificateError, ClientConfig, ClientConnection, RootCertStore};

use super::layers::Layer;

/// Whom to expect, and who may vouch for them.
#[derive(Debug)]
pub(super) struct Trust {
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
}

impl Trust {
    pub(super) fn new(host: &str, ca: Option<&Path>) -> Result<Self, String> {
        let name = server_name(host)?;
        let roots = ca.map_or_else(system_roots, roots_in)?;
        let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
        Ok(Self { config: builder.with_root_certificates(roots).with_no_client_auth().into(), name })
    }

    pub(super) fn expecting(&self, host: &str) -> Result<Self, String> {
        Ok(Self { config: self.config.clone(), name: server_name(host)? })
    }

    pub(super) fn layer(&self) -> io::Result<Box<dyn Layer>> {
        let mut connection = ClientConnection::new(self.config.clone(), self.name.clone()).map_err(explain)?;
        // All that is written is taken out at once, and the link's owner bounds that.
        connection.set_buffer_limit(None);
        Ok(Box::new(connection))
    }
}

fn server_name(host: &str) -> Result<ServerName<'static>, String> {
    ServerName::try_from(host.to_owned()).map_err(|_| format!("no certificate can name {host:?}"))
}

fn system_roots() -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs) {
        (0, _) => Err("the system has no root certificates; install them, or give `Options::ca` (`--ca`)".into()),
        _ => Ok(roots),
    }
}

fn roots_in(path: &Path) -> Result<RootCertStore, String> {
    let unusable = |cause: &dyn std::fmt::Display| format!("cannot trust {}: {cause}", path.display());
    let (text, mut roots) = (std::fs::read(path).map_err(|error| unusable(&error))?, RootCertStore::empty());
    for certificate in CertificateDer::pem_slice_iter(text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text)) {
        roots.add(certificate.map_err(|_| unusable(&"it is not valid PEM"))?).map_err(|error| unusable(&error))?;
    }
    if roots.is_empty() { Err(unusable(&"it holds no certificate in PEM")) } else { Ok(roots) }
}

fn explain(error: rustls::Error) -> io::Error {
    use rustls::Error::{InvalidCertificate, InvalidMessage};
    let advice = match &error {
        InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            "; the certificate is not trusted, so give it or its authority's as `Options::ca` (`--ca`)"
        }
        InvalidCertificate(CertificateError::Other(_)) => {
            "; a self-signed certificate must be given as `Options::ca` (`--ca`), and be made with \
             `basicConstraints=CA:FALSE`"
        }
        InvalidMessage(_) => "; check that the address is the one given to `--tls` or `--wss`",
        _ => "",
    };
    io::Error::new(ErrorKind::InvalidData, format!("TLS failed: {error}{advice}"))
}

impl Layer for ClientConnection {
    fn is_open(&self) -> bool {
        !self.is_handshaking()
    }

    fn unwrap(&mut self, mut outer: &[u8], inner: &mut Vec<u8>) -> io::Result<()> {
        while !outer.is_empty() {
            self.read_tls(&mut outer)?;
            let state = self.process_new_packets();
            let mut reader = self.reader();
            while let Ok(chunk @ [_, ..]) = reader.fill_buf() {
                let bytes = chunk.len();
                inner.extend_from_slice(chunk);
                reader.consume(bytes);
            }
            if state.map_err(explain)?.peer_has_closed() {
                return Err(ErrorKind::ConnectionAborted.into());
            }
        }
        Ok(())
    }

    fn wrap(&mut self, inner: &[u8], is_last: bool, outer: &mut Vec<u8>) -> io::Result<()> {
        self.writer().write_all(inner)?;
        is_last.then(|| self.send_close_notify());
        while self.wants_write() {
            self.write_tls(outer)?;
        }
        Ok(())
    }
}
