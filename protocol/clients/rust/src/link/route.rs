//! All that it takes to dial a server, checked and loaded once for any number of links.

use std::io;
use std::sync::Arc;

use super::layers::{Layer, Layers};
use super::tls::Trust;
use super::websocket::WebSocket;
use crate::{Address, Error, Options};

#[derive(Debug)]
pub(crate) struct Route {
    pub(crate) address: Address,
    pub(crate) options: Options,
    trust: Option<Trust>,
}

impl Route {
    pub(crate) fn new(address: Address, options: &Options) -> Result<Arc<Self>, Error> {
        options.check(address.scheme())?;
        let trust = address.scheme().is_encrypted().then(|| Trust::new(&address.host, options.ca.as_deref()));
        Ok(Arc::new(Self { trust: trust.transpose().map_err(Error::Invalid)?, address, options: options.clone() }))
    }

    /// `None` for bare TCP.
    pub(super) fn layers(&self) -> io::Result<Option<Box<Layers>>> {
        let tls = self.trust.as_ref().map(Trust::layer);
        let websocket = self.address.url.as_ref().map(|url| Ok(Box::new(WebSocket::new(url)?) as Box<dyn Layer>));
        let layers: Vec<_> = tls.into_iter().chain(websocket).collect::<io::Result<_>>()?;
        Ok((!layers.is_empty()).then(|| Box::new(Layers(layers))))
    }
}
