//! Stands in for TLS in a build without it.

use std::io;
use std::path::Path;

use super::layers::Layer;

#[derive(Debug)]
pub(super) enum Trust {}

impl Trust {
    pub(super) fn new(_: &str, _: Option<&Path>) -> Result<Self, String> {
        Err("tls:// and wss:// need the feature `tls`, which this program was built without".into())
    }

    pub(super) fn expecting(&self, _: &str) -> Result<Self, String> {
        match *self {}
    }

    pub(super) fn layer(&self) -> io::Result<Box<dyn Layer>> {
        match *self {}
    }
}
