//! TLS, and the certificate that new connections get.

use super::pipe::Pipe;
use crate::{Config, Result};
use anyhow::Context as _;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection};
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// How often the files are looked at, while clients are connecting.
const RELOAD_EVERY: Duration = Duration::from_secs(1);

/// What rustls asks of a socket at a time.
const RECEIVE_BYTES: usize = 4096;

pub(in crate::runtime) struct Tls(ServerConnection);

/// The certificate and its key, as their files last held a pair that matched.
pub(in crate::runtime) struct Identity {
    paths: [PathBuf; 2],
    /// What the files held when they were last read.
    texts: [String; 2],
    config: Arc<ServerConfig>,
    read_at: Duration,
}

impl Identity {
    pub(in crate::runtime) fn load(config: &Config) -> Result<Self> {
        let path = |key, path: &Option<PathBuf>| {
            Ok::<_, crate::Error>(
                config.path(key, path.as_ref().with_context(|| format!("a TLS listener needs `{key}`"))?),
            )
        };
        let paths =
            [path("tls.certificate", &config.settings.tls.certificate)?, path("tls.key", &config.settings.tls.key)?];
        let texts = read(&paths)?;
        Ok(Self { config: parse(&paths, &texts)?, paths, texts, read_at: Duration::ZERO })
    }

    pub(in crate::runtime) fn accept(&mut self, now: Duration) -> io::Result<Tls> {
        if now >= self.read_at + RELOAD_EVERY {
            self.read_at = now;
            self.reload().unwrap_or_else(|error| tracing::error!("keeping the old TLS certificate: {error:#}"));
        }
        let mut connection = ServerConnection::new(self.config.clone()).map_err(io::Error::other)?;
        // The pipe takes all that is written, and the table of connections bounds that.
        connection.set_buffer_limit(None);
        Ok(Tls(connection))
    }

    fn reload(&mut self) -> Result {
        let texts = read(&self.paths)?;
        if texts != self.texts {
            self.texts = texts;
            self.config = parse(&self.paths, &self.texts)?;
            tracing::info!(path = %self.paths[0].display(), "loaded a new TLS certificate");
        }
        Ok(())
    }
}

fn read(paths: &[PathBuf; 2]) -> Result<[String; 2]> {
    let read = |path: &PathBuf| {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {} as PEM", path.display()));
        text.map(|text| text.trim_start_matches('\u{FEFF}').to_owned())
    };
    Ok([read(&paths[0])?, read(&paths[1])?])
}

fn parse(paths: &[PathBuf; 2], [chain, key]: &[String; 2]) -> Result<Arc<ServerConfig>> {
    let [chain_path, key_path] = paths.each_ref().map(|path| path.display());
    let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(chain.as_bytes()).map(Result::ok).collect();
    let chain =
        chain.filter(|chain| !chain.is_empty()).with_context(|| format!("{chain_path} holds no certificate in PEM"))?;
    // The parser's own error may quote the key.
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok();
    let key = key.with_context(|| format!("{key_path} holds no private key in PEM, or one with a passphrase"))?;
    let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
    Ok(config.with_context(|| format!("{key_path} is not a usable key for {chain_path}"))?.into())
}

impl Tls {
    /// Takes the handshake as far as it can go, and tells whether it is done.
    pub(in crate::runtime) fn shake(&mut self, pipe: &mut Pipe) -> io::Result<bool> {
        while self.0.is_handshaking() {
            match self.receive(pipe) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
                received => _ = received?,
            }
        }
        Ok(true)
    }

    /// Reads until `buffer` is full or the socket is empty, or the records have been too empty to go on for now.
    #[inline]
    pub(super) fn read(&mut self, pipe: &mut Pipe, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut filled, mut may_receive, mut receives) = (0, true, 0..8 + 2 * buffer.len() / RECEIVE_BYTES);
        let ending = loop {
            match self.0.reader().read(&mut buffer[filled..]) {
                Ok(count @ 1..) if filled + count == buffer.len() => return Ok(buffer.len()),
                Ok(count @ 1..) => filled += count,
                Err(error) if error.kind() == ErrorKind::WouldBlock && !may_receive => break Err(error),
                Err(error) if error.kind() == ErrorKind::WouldBlock && receives.next().is_none() => {
                    break Err(ErrorKind::Interrupted.into());
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => match self.receive(pipe) {
                    Ok(count) => may_receive = !pipe.drained && count > 0,
                    Err(error) => break Err(error),
                },
                ending => break ending,
            }
        };
        // The end of the stream, or an error, is found again by the next read.
        pipe.drained = ending.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        if filled > 0 { Ok(filled) } else { ending }
    }

    #[inline]
    pub(super) fn write(&mut self, pipe: &mut Pipe, slices: &[IoSlice]) -> io::Result<()> {
        _ = self.0.writer().write_vectored(slices)?;
        self.transmit(pipe)
    }

    pub(super) fn finish(&mut self, pipe: &mut Pipe) -> io::Result<()> {
        self.0.send_close_notify();
        self.transmit(pipe)
    }

    #[inline]
    fn receive(&mut self, pipe: &mut Pipe) -> io::Result<usize> {
        // An earlier failure comes back here.
        self.0.process_new_packets().map_err(io::Error::other)?;
        let count = self.0.read_tls(pipe)?;
        let processed = self.0.process_new_packets();
        _ = self.transmit(pipe);
        match processed {
            // The records before the bad one are read first.
            Err(_) if self.0.reader().into_first_chunk().is_ok_and(|chunk| !chunk.is_empty()) => pipe.drained = false,
            processed => _ = processed.map_err(io::Error::other)?,
        }
        Ok(count)
    }

    #[inline]
    fn transmit(&mut self, pipe: &mut Pipe) -> io::Result<()> {
        while self.0.wants_write() {
            self.0.write_tls(pipe)?;
        }
        Ok(())
    }
}
