//! Where a server is, and which transport reaches it.

use std::fmt::{self, Display, Formatter};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6, ToSocketAddrs};
use std::str::FromStr;

use crate::Error;

/// A transport, as the start of an address names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheme {
    /// `tcp://`, or no scheme: frames on a stream.
    Tcp,
    /// `enet://`: ENet 1.3 on UDP.
    Enet,
}

impl Scheme {
    const ALL: [Self; 2] = [Self::Tcp, Self::Enet];

    fn name(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Enet => "enet",
        }
    }

    /// Whether all that is sent arrives, in one order. If not, droppable messages may be lost on the way, and they
    /// and the messages of other lanes may overtake reliable ones.
    pub fn is_stream(self) -> bool {
        self != Self::Enet
    }
}

/// A server's scheme, and what its host resolved to.
///
/// It parses from `HOST:PORT`, `tcp://HOST:PORT` and `enet://HOST:PORT`, with the scheme in any letter case. Parsing
/// looks the host up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    scheme: Scheme,
    /// Never empty.
    pub(crate) sockets: Vec<SocketAddr>,
}

impl Address {
    /// One socket address, reached by `scheme`.
    pub fn new(scheme: Scheme, socket: SocketAddr) -> Self {
        Self { scheme, sockets: vec![socket] }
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
        if sockets.is_empty() {
            return Err(io::Error::new(ErrorKind::NotFound, "the name has no address"));
        }
        Ok(Self { scheme, sockets })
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
            let schemes = Scheme::ALL.map(|scheme| format!("{}://", scheme.name())).join(" or ");
            Error::Invalid(format!("{text:?} is not an address: {cause}; expected HOST:PORT, alone or after {schemes}"))
        };
        let (name, host) = text.split_once("://").unwrap_or((Scheme::Tcp.name(), text));
        let scheme = Scheme::ALL.into_iter().find(|scheme| scheme.name().eq_ignore_ascii_case(name));
        let scheme = scheme.ok_or_else(|| invalid(&"the scheme is unknown"))?;
        Self::resolve(scheme, host.strip_suffix('/').unwrap_or(host)).map_err(|error| match error.kind() {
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
