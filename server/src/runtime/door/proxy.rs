//! The PROXY protocol, versions 1 and 2.

use mio::net::TcpStream;
use ppp::{PartialResult, v1, v2};
use std::io::{self, ErrorKind, Read};
use std::net::IpAddr;

const V1_PREFIX: &[u8] = b"PROXY ";
const V1_BYTES_MAX: usize = 107;

/// Far more than the extensions of any known proxy take.
const HEADER_BYTES_MAX: usize = 4096;

/// Takes the header and nothing more. Gives the client's address, unless the proxy speaks for itself.
pub(super) fn read_header(mut tcp: &TcpStream) -> io::Result<Option<IpAddr>> {
    let mut buffer = [0; HEADER_BYTES_MAX];
    let seen = tcp.peek(&mut buffer)?;
    if seen == 0 {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let (length, client) = if V1_PREFIX.starts_with(&buffer[..seen.min(V1_PREFIX.len())]) {
        text(&buffer[..seen])
    } else {
        binary(&buffer[..seen])
    }?;
    tcp.read_exact(&mut buffer[..length]).map(|()| client)
}

fn text(bytes: &[u8]) -> io::Result<(usize, Option<IpAddr>)> {
    // The parser takes some unfinished lines for wrong ones.
    let Some(end) = bytes.iter().take(V1_BYTES_MAX).position(|&byte| byte == b'\n') else {
        return Err(if bytes.len() < V1_BYTES_MAX { ErrorKind::WouldBlock.into() } else { malformed() });
    };
    let client = match v1::Header::try_from(&bytes[..=end]).map_err(|_| malformed())?.addresses {
        v1::Addresses::Tcp4(both) => Some(both.source_address.into()),
        v1::Addresses::Tcp6(both) => Some(both.source_address.into()),
        v1::Addresses::Unknown => None,
    };
    Ok((end + 1, client))
}

fn binary(bytes: &[u8]) -> io::Result<(usize, Option<IpAddr>)> {
    let waits = |error: v2::ParseError| error.is_incomplete() && bytes.len() < HEADER_BYTES_MAX;
    let header =
        v2::Header::try_from(bytes).map_err(|it| if waits(it) { ErrorKind::WouldBlock.into() } else { malformed() })?;
    let client = match (header.command, header.addresses) {
        (v2::Command::Proxy, v2::Addresses::IPv4(both)) => Some(both.source_address.into()),
        (v2::Command::Proxy, v2::Addresses::IPv6(both)) => Some(both.source_address.into()),
        _ => None,
    };
    Ok((header.len(), client))
}

fn malformed() -> io::Error {
    io::Error::other("its address is in `net.proxies`, but it did not start with a PROXY header")
}
