//! The Rust client and the bots against a running shard, on every transport.

#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

#[path = "../shard/support/certificate.rs"]
mod certificate;

/// Makes a test of each function that takes a scheme. Such a test mostly waits, so its transports run at once.
macro_rules! on_every_transport {
    ($($test:ident),*) => {
        mod on_every_transport {$(
            #[test]
            fn $test() {
                std::thread::scope(|scope| {
                    for scheme in crate::site::SCHEMES {
                        let thread = std::thread::Builder::new().name(scheme.name().into());
                        thread.spawn_scoped(scope, move || super::$test(scheme)).unwrap();
                    }
                });
            }
        )*}
    };
}

mod relay;
mod site;

mod bots;
mod endings;
mod resuming;
mod transports;
