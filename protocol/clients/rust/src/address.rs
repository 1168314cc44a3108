//! Where a server is, and which transport reaches it.

use std::fmt::{self, Display, Formatter};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6, ToSocketAddrs};
use std::str::FromStr;

use tungstenite::http::Uri;

use crate::Error;

/// A transport, as the start of an address names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheme {
    /// `tcp://`, or no scheme: frames on a stream.
    Tcp,
    /// `tls://`: the same, inside TLS.
    Tls,
    /// `ws://`: the same, inside binary WebSocket messages.
    Ws,
    /// `wss://`: WebSocket inside TLS.
    Wss,
    /// `enet://`: ENet 1.3 on UDP.
    Enet,
}

impl Scheme {
    const ALL: [Self; 5] = [Self::Tcp, Self::Tls, Self::Ws, Self::Wss, Self::Enet];

    /// What comes before `://`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Tls => "tls",
            Self::Ws => "ws",
            Self::Wss => "wss",
            Self::Enet => "enet",
        }
    }

    /// Whether all that is sent arrives, in one order. If not, droppable messages may be lost on the way, and they
    /// and the messages of other lanes may overtake reliable ones.
    pub fn is_stream(self) -> bool {
        self != Self::Enet
    }

    pub(crate) fn is_named(self, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name)
    }

    pub(crate) fn is_encrypted(self) -> bool {
        matches!(self, Self::Tls | Self::Wss)
    }

    fn is_websocket(self) -> bool {
        matches!(self, Self::Ws | Self::Wss)
    }
}

/// A server's scheme, and what its host resolved to.
///
/// It parses from `HOST:PORT`, alone or after `tcp://`, `tls://`, `ws://`, `wss://` or `enet://` in any letter case. A
/// WebSocket address may have a path, and may leave out the port. Parsing looks the host up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    scheme: Scheme,
    /// Never empty.
    pub(crate) sockets: Vec<SocketAddr>,
    /// What the server's certificate must name.
    pub(crate) host: String,
    /// What a WebSocket asks for.
    pub(crate) url: Option<String>,
}

impl Address {
    /// One socket address, reached by `scheme`.
    pub fn new(scheme: Scheme, socket: SocketAddr) -> Self {
        let url = scheme.is_websocket().then(|| format!("{}://{socket}/", scheme.name()));
        Self { scheme, sockets: vec![socket], host: socket.ip().to_string(), url }
    }

    /// Its transport.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The socket address that bots use. It prefers IPv4, where a default server listens for `localhost`.
    pub fn socket(&self) -> SocketAddr {
        self.sockets.iter().copied().min_by_key(SocketAddr::is_ipv6).expect("an address has a socket")
    }

    fn resolve(scheme: Scheme, host: impl ToSocketAddrs) -> io::Result<Self> {
        let sockets: Vec<_> = host.to_socket_addrs()?.collect();
        let first = sockets.first().ok_or_else(|| io::Error::new(ErrorKind::NotFound, "the name has no address"))?;
        let first = Self::new(scheme, *first);
        Ok(Self { sockets, ..first })
    }

    /// `rest` is what follows the scheme.
    fn parse(scheme: Scheme, rest: &str) -> io::Result<Self> {
        let bare = |host: &str| host.trim_matches(['[', ']']).to_owned();
        if !scheme.is_websocket() {
            let address = Self::resolve(scheme, rest.strip_suffix('/').unwrap_or(rest))?;
            let name = rest.rsplit_once(':').filter(|_| scheme.is_encrypted());
            return Ok(Self { host: name.map_or(address.host, |(host, _)| bare(host)), ..address });
        }
        let invalid = || io::Error::new(ErrorKind::InvalidInput, "it is not a WebSocket URL");
        let url: Uri = format!("{}://{rest}", scheme.name()).parse().map_err(|_| invalid())?;
        let (authority, host) = url.authority().zip(url.host()).ok_or_else(invalid)?;
        let port = match authority.as_str().strip_prefix(host).ok_or_else(invalid)? {
            "" if scheme.is_encrypted() => 443,
            "" => 80,
            _ => url.port_u16().ok_or_else(invalid)?,
        };
        let address = Self::resolve(scheme, (bare(host), port))?;
        Ok(Self { host: bare(host), url: Some(url.to_string()), ..address })
    }
}

impl From<SocketAddr> for Address {
    fn from(socket: SocketAddr) -> Self {
        Self::new(Scheme::Tcp, socket)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |cause: &dyn Display| {
            let schemes = Scheme::ALL.map(|scheme| format!("{}://", scheme.name())).join(", ");
            Error::Invalid(format!(
                "{text:?} is not an address: {cause}; expected HOST:PORT, alone or after one of {schemes}"
            ))
        };
        let (name, rest) = text.split_once("://").unwrap_or((Scheme::Tcp.name(), text));
        let scheme = Scheme::ALL.into_iter().find(|scheme| scheme.is_named(name));
        let scheme = scheme.ok_or_else(|| invalid(&"the scheme is unknown"))?;
        Self::parse(scheme, rest).map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => invalid(&error),
            kind => Error::Connect(io::Error::new(kind, format!("{text}: {error}"))),
        })
    }
}

impl Display for Address {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}://{}", self.scheme.name(), self.socket())
    }
}

/// What names a server: an [`Address`] or its text, or, for TCP, a socket address or a host with a port.
pub trait ToAddress {
    /// Looks the host up, which may block.
    fn to_address(&self) -> Result<Address, Error>;
}

impl ToAddress for Address {
    fn to_address(&self) -> Result<Address, Error> {
        Ok(self.clone())
    }
}

impl ToAddress for str {
    fn to_address(&self) -> Result<Address, Error> {
        self.parse()
    }
}

impl ToAddress for String {
    fn to_address(&self) -> Result<Address, Error> {
        self.parse()
    }
}

impl<T: ToAddress + ?Sized> ToAddress for &T {
    fn to_address(&self) -> Result<Address, Error> {
        T::to_address(self)
    }
}

macro_rules! tcp_addresses {
    ($($type:ty),*) => {$(
        impl ToAddress for $type {
            fn to_address(&self) -> Result<Address, Error> {
                Address::resolve(Scheme::Tcp, self).map_err(Error::Connect)
            }
        }
    )*};
}

tcp_addresses!(SocketAddr, SocketAddrV4, SocketAddrV6, [SocketAddr]);
tcp_addresses!((IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16), (&str, u16), (String, u16));

#[cfg(test)]
mod tests {
    use super::*;
    use std::assert_matches;

    #[test]
    fn a_websocket_address_is_a_url() {
        for (text, socket, url) in [
            ("WS://127.0.0.1", "127.0.0.1:80", "ws://127.0.0.1/"),
            ("wss://[::1]/game?realm=2", "[::1]:443", "wss://[::1]/game?realm=2"),
            ("wss://127.0.0.1:7443", "127.0.0.1:7443", "wss://127.0.0.1:7443/"),
        ] {
            let address: Address = text.parse().unwrap();
            assert_eq!((&*address.socket().to_string(), address.url.as_deref()), (socket, Some(url)));
        }
        for text in ["ws://", "ws://127.0.0.1:70000", "ws://me@127.0.0.1", "ws://127.0.0.1/a b", "tls://127.0.0.1"] {
            assert_matches!(text.parse::<Address>(), Err(Error::Invalid(_)), "{text}");
        }
    }
}
