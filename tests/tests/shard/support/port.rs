//! An address that outlasts the shards which listen on it.
#![allow(dead_code, reason = "each test binary uses a part of this module")]

use super::Listening;
use socket2::{Domain, Socket, Type};
use std::net::SocketAddr;

/// It never listens. Linux lets a shard share its port, and gives that to nobody else while the shard is down.
pub struct KeptPort(Socket);

impl Default for KeptPort {
    fn default() -> Self {
        let port = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        port.set_reuse_address(true).unwrap();
        port.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        Self(port)
    }
}

impl Listening for KeptPort {
    fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap().as_socket().unwrap()
    }
}
