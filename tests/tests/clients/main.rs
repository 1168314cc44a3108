//! The Rust client and the bots against a running shard, on every transport.

#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

#[path = "../shard/support/certificate.rs"]
mod certificate;

/// Makes a module of tests, one for each transport, out of a function that takes a scheme.
macro_rules! on_every_transport {
    ($($test:ident),*) => {$(
        mod $test {
            on_every_transport!(@ $test: tcp Tcp, tls Tls, ws Ws, wss Wss, enet Enet);
        }
    )*};
    (@ $test:ident: $($name:ident $scheme:ident),*) => {$(
        #[test]
        fn $name() {
            super::$test(mapbound::client::Scheme::$scheme);
        }
    )*};
}

mod relay;
mod site;

mod bots;
mod endings;
mod resuming;
mod transports;
