//! One bot's connection: TCP, with TLS, WebSocket or both on top.

use super::websocket::{self, BINARY, PING, PONG};
use crate::certificate::HOST;
use anyhow::{Context, Result};
use mio::net::TcpStream;
use rustls::client::Resumption;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);

/// Where the bots connect, and what they speak.
pub(super) struct Route {
    pub address: SocketAddr,
    tls: Option<Arc<ClientConfig>>,
    websocket: bool,
}

pub(super) struct Link {
    pub tcp: TcpStream,
    tls: Option<Box<ClientConnection>>,
    websocket: Option<Box<WebSocket>>,
}

#[derive(Default)]
struct WebSocket {
    pending: Vec<u8>,
    out: Vec<u8>,
}

impl Route {
    /// To `port` on loopback, over TLS if there is a certificate to trust.
    pub fn new(port: u16, certificate: Option<&Path>, websocket: bool) -> Result<Self> {
        let tls = certificate.map(|path| trust(path).with_context(|| format!("cannot trust {}", path.display())));
        Ok(Self { address: (Ipv4Addr::LOCALHOST, port).into(), tls: tls.transpose()?, websocket })
    }

    pub fn start_tls(&self) -> Result<Option<ClientConnection>> {
        self.tls.clone().map(|config| Ok(ClientConnection::new(config, HOST.try_into()?)?)).transpose()
    }

    /// Blocks until the handshakes are done. The link never blocks after that.
    pub fn connect(&self) -> Result<Link> {
        let (mut tcp, mut tls) = (std::net::TcpStream::connect(self.address)?, self.start_tls()?.map(Box::new));
        tcp.set_nodelay(true)?;
        tcp.set_read_timeout(Some(HANDSHAKE_PATIENCE))?;
        if let Some(tls) = &mut tls {
            tls.complete_io(&mut tcp).context("the TLS handshake failed")?;
            tls.set_buffer_limit(None);
        }
        match &mut tls {
            _ if !self.websocket => {}
            Some(tls) => websocket::upgrade(&mut rustls::Stream::new(&mut **tls, &mut tcp))?,
            None => websocket::upgrade(&mut tcp)?,
        }
        tcp.set_nonblocking(true)?;
        Ok(Link { tcp: TcpStream::from_std(tcp), tls, websocket: self.websocket.then(Box::default) })
    }
}

fn trust(certificate: &Path) -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(certificate)?)?;
    let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let mut config = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
    // Each bot stands for a different machine.
    config.resumption = Resumption::disabled();
    Ok(config.into())
}

impl Link {
    /// Sends `bytes` in one write, and as one WebSocket message.
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.send_as(BINARY, bytes)
    }

    fn send_as<'a>(&'a mut self, kind: u8, mut bytes: &'a [u8]) -> io::Result<()> {
        if let Some(WebSocket { out, .. }) = self.websocket.as_deref_mut() {
            out.clear();
            websocket::put_frame(out, kind, bytes);
            bytes = out;
        }
        let Some(tls) = &mut self.tls else { return self.tcp.write_all(bytes) };
        tls.writer().write_all(bytes)?;
        while tls.wants_write() {
            tls.write_tls(&mut self.tcp)?;
        }
        Ok(())
    }

    /// Hands `each` all that has arrived, with the layers taken off. Fails once the connection has ended.
    pub fn receive(&mut self, scratch: &mut [u8], mut each: impl FnMut(&[u8])) -> io::Result<()> {
        loop {
            let count = match self.tcp.read(scratch) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                read => read?,
            };
            self.unwrap(&scratch[..count], &mut each)?;
            if count < scratch.len() {
                return Ok(());
            }
        }
    }

    fn unwrap(&mut self, bytes: &[u8], each: &mut impl FnMut(&[u8])) -> io::Result<()> {
        let (mut ping, mut ended) = (None, false);
        let mut unframe = |plain: &[u8]| match &mut self.websocket {
            Some(websocket) => websocket::split_frames(&mut websocket.pending, plain, |kind, body| match kind {
                BINARY => each(body),
                PING => ping = Some(body.to_vec()),
                _ => ended = true,
            }),
            None => each(plain),
        };
        match &mut self.tls {
            Some(tls) => decrypt(tls, bytes, unframe)?,
            None => unframe(bytes),
        }
        if ended {
            return Err(ErrorKind::ConnectionAborted.into());
        }
        ping.map_or(Ok(()), |body| self.send_as(PONG, &body))
    }
}

fn decrypt(tls: &mut ClientConnection, mut bytes: &[u8], mut each: impl FnMut(&[u8])) -> io::Result<()> {
    while !bytes.is_empty() {
        tls.read_tls(&mut bytes)?;
        let state = tls.process_new_packets().map_err(io::Error::other)?;
        let mut reader = tls.reader();
        while let Ok(plain @ [_, ..]) = reader.fill_buf() {
            each(plain);
            let count = plain.len();
            reader.consume(count);
        }
        if state.peer_has_closed() {
            return Err(ErrorKind::ConnectionAborted.into());
        }
    }
    Ok(())
}
