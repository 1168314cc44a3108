//! All that it takes to dial a server, checked and loaded once for any number of links.

use std::io;
use std::sync::Arc;

use super::layers::{Layer, Layers};
use super::onward::Onward;
use super::tls::Trust;
use super::websocket::WebSocket;
use crate::{Address, Error, Options};

#[derive(Debug)]
pub(crate) struct Route {
    pub(crate) address: Address,
    pub(crate) options: Options,
    trust: Option<Trust>,
    pub(super) onward: Onward,
}

impl Route {
    pub(crate) fn new(address: Address, options: &Options) -> Result<Arc<Self>, Error> {
        options.check(address.scheme())?;
        let trust = address.scheme().is_encrypted().then(|| Trust::new(&address.host, options.ca.as_deref()));
        Self::with(address, options, trust)
    }

    /// The route to another server of the same scheme. The same authorities must vouch for that one's own name.
    pub(crate) fn towards(&self, address: Address) -> Result<Arc<Self>, Error> {
        let (ours, theirs) = (self.address.scheme(), address.scheme());
        if ours != theirs {
            return Err(Error::Invalid(format!("{address} and {} must have the same scheme", self.address)));
        }
        let trust = self.trust.as_ref().map(|trust| trust.expecting(&address.host));
        Self::with(address, &self.options, trust)
    }

    fn with(address: Address, options: &Options, trust: Option<Result<Trust, String>>) -> Result<Arc<Self>, Error> {
        let trust = trust.transpose().map_err(Error::Invalid)?;
        Ok(Arc::new(Self { trust, address, options: options.clone(), onward: Onward::default() }))
    }

    /// `None` for bare TCP.
    pub(super) fn layers(&self) -> io::Result<Option<Box<Layers>>> {
        let tls = self.trust.as_ref().map(Trust::layer);
        let websocket = self.address.url.as_ref().map(|url| Ok(Box::new(WebSocket::new(url)?) as Box<dyn Layer>));
        let layers: Vec<_> = tls.into_iter().chain(websocket).collect::<io::Result<_>>()?;
        Ok((!layers.is_empty()).then(|| Box::new(Layers(layers))))
    }
}
