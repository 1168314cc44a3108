//! What stands for TLS in a build without it. No value of either type can be made.

use super::pipe::Pipe;
use std::io::{self, IoSlice};

pub(in crate::runtime) enum Tls {}

pub(in crate::runtime) enum Identity {}

impl Identity {
    pub(in crate::runtime) fn load(_: &crate::Config) -> crate::Result<Self> {
        anyhow::bail!("a TLS listener needs the `tls` feature of mapbound")
    }

    pub(in crate::runtime) fn accept(&mut self, _: std::time::Duration) -> io::Result<Tls> {
        match *self {}
    }
}

impl Tls {
    pub(in crate::runtime) fn shake(&mut self, _: &mut Pipe) -> io::Result<bool> {
        match *self {}
    }

    pub(super) fn read(&mut self, _: &mut Pipe, _: &mut [u8]) -> io::Result<usize> {
        match *self {}
    }

    pub(super) fn write(&mut self, _: &mut Pipe, _: &[IoSlice]) -> io::Result<()> {
        match *self {}
    }

    pub(super) fn finish(&mut self, _: &mut Pipe) -> io::Result<()> {
        match *self {}
    }
}
