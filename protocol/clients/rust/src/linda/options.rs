//! Where a client connects, and within which bounds it works.

use std::fmt;
use std::time::Duration;

use crate::protocol::linda::DEFAULT_PORT;

/// A client's secret and limits.
#[derive(Clone)]
pub struct Options {
    /// The server's secret, if it has one. It is sent in the clear.
    pub secret: Option<Vec<u8>>,
    /// The most bytes that may wait to be sent: 4 MiB. An empty queue admits a request of any size.
    pub queue_bytes_max: usize,
    /// The most requests that may be waiting or hold an unfetched answer: 65,536.
    pub requests_max: usize,
    /// The longest frame that the server accepts: 1 MiB, as on a default server.
    pub frame_bytes_max: usize,
    /// How late the server may be with its greeting, or with the answer to a blocking call: 10 seconds.
    pub patience: Duration,
}

impl Options {
    /// The defaults, with the secret in the variable `LINDA_SECRET` unless that is unset or empty.
    pub fn from_env() -> Self {
        let secret = std::env::var_os("LINDA_SECRET").filter(|secret| !secret.is_empty());
        Self { secret: secret.map(|secret| secret.into_encoded_bytes()), ..Self::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            secret: None,
            queue_bytes_max: 4 << 20,
            requests_max: 1 << 16,
            frame_bytes_max: 1 << 20,
            patience: Duration::from_secs(10),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Options")
            .field("secret", &self.secret.as_ref().map(|_| "hidden"))
            .field("queue_bytes_max", &self.queue_bytes_max)
            .field("requests_max", &self.requests_max)
            .field("frame_bytes_max", &self.frame_bytes_max)
            .field("patience", &self.patience)
            .finish()
    }
}

/// Splits `host`, `host:port`, `::1`, `[::1]` or `[::1]:port`, with or without the `linda://` that a server prints.
pub(super) fn host_and_port(address: &str) -> Option<(&str, u16)> {
    let address = address.strip_prefix("linda://").unwrap_or(address);
    let (host, port) = match address.strip_prefix('[') {
        Some(bracketed) => match bracketed.split_once(']')? {
            (host, "") => (host, None),
            (host, rest) => (host, Some(rest.strip_prefix(':')?)),
        },
        None => match address.split_once(':') {
            Some((host, port)) if !port.contains(':') => (host, Some(port)),
            _ => (address, None),
        },
    };
    let port = port.map_or(Ok(DEFAULT_PORT), str::parse).ok()?;
    (!host.is_empty()).then_some((host, port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_is_optional_for_every_kind_of_host() {
        for (written, host) in [("shard", "shard"), ("127.0.0.1", "127.0.0.1"), ("[::1]", "::1")] {
            assert_eq!(host_and_port(written), Some((host, 10_000)));
            assert_eq!(host_and_port(&format!("{written}:7")), Some((host, 7)));
            assert_eq!(host_and_port(&format!("linda://{written}:7")), Some((host, 7)));
        }
        assert_eq!(host_and_port("::1:7"), Some(("::1:7", 10_000)));
    }

    #[test]
    fn a_malformed_address_is_refused() {
        for address in ["", ":7", "shard:", "shard:65536", "shard:http", "[::1", "[::1]7", "[]:7", "tcp://shard"] {
            assert_eq!(host_and_port(address), None, "{address}");
        }
    }

    #[test]
    fn the_secret_is_never_printed() {
        let printed = format!("{:?}", Options { secret: Some(vec![123]), ..Options::default() });
        assert!(printed.contains("hidden") && !printed.contains("123"), "{printed}");
    }
}
