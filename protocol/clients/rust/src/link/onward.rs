//! Finds the routes to the shards that redirects name, without blocking.
//!
//! A host name is looked up on a thread of its own, once for all the sessions that set out from one [`Route`].

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::Route;
use crate::Error;

/// How long an answer is used. A shard that starts again may have another IP address.
const FOUND_FOR: Duration = Duration::from_secs(10);
const FAILED_FOR: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(super) struct Onward(Mutex<HashMap<String, Lookup>>);

type Found = Result<Arc<Route>, String>;

/// A route, or why there is none, once that is known.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lookup(Arc<OnceLock<(Instant, Found)>>);

impl Lookup {
    pub(crate) fn poll(&self) -> Option<Result<Arc<Route>, Error>> {
        let (_, found) = self.0.get()?;
        Some(found.clone().map_err(|cause| Error::Connect(io::Error::other(cause))))
    }

    fn is_fresh(&self) -> bool {
        self.0.get().is_none_or(|(at, found)| at.elapsed() < if found.is_ok() { FOUND_FOR } else { FAILED_FOR })
    }

    fn settle(&self, found: Result<Arc<Route>, Error>) {
        let cause = |error| if let Error::Connect(cause) = error { cause.to_string() } else { error.to_string() };
        _ = self.0.set((Instant::now(), found.map_err(cause)));
    }
}

impl Route {
    /// Starts to find the route to `address`, which has this one's scheme, unless that has been done of late.
    pub(crate) fn look_up(self: &Arc<Self>, address: &str) -> Lookup {
        let mut known = self.onward.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lookup) = known.get(address).filter(|lookup| lookup.is_fresh()) {
            return lookup.clone();
        }
        known.retain(|_, lookup| lookup.is_fresh());
        let lookup = known.entry(address.into()).or_default().clone();
        let (home, text, answer) = (self.clone(), address.to_owned(), lookup.clone());
        let find = move || answer.settle(text.parse().and_then(|address| home.towards(address)));
        if is_numeric(address) {
            find();
        } else if let Err(error) = thread::Builder::new().name("lookup".into()).spawn(find) {
            lookup.settle(Err(Error::Connect(error)));
        }
        lookup
    }
}

fn is_numeric(address: &str) -> bool {
    address.split('/').nth(2).is_some_and(|authority| authority.parse::<SocketAddr>().is_ok())
}
