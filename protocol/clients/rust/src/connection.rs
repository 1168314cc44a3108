//! What the blocking client and the bot engine hold: one plain link, or a session that resumes over many.
//!
//! Its methods are those of [`Link`], and are called in the same way.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use mio::Registry;

use crate::Error;
use crate::link::{Arrival, Batch, Dial, Link, Received, Route, Scratch};
use crate::resume::Session;

#[derive(Debug)]
pub(crate) enum Connection {
    Plain(Link),
    Resuming(Box<Session>),
}

const _: () = assert!(size_of::<Connection>() == size_of::<Link>(), "resuming must cost plain bots no memory");

impl Connection {
    pub(crate) fn dial(route: &Arc<Route>, dial: Dial, registry: &Registry) -> io::Result<Self> {
        Ok(if route.options.resume {
            Self::Resuming(Box::new(Session::dial(route, dial, registry)?))
        } else {
            Self::Plain(Link::dial(route, dial, registry)?)
        })
    }

    pub(crate) fn session(&self) -> Option<&Session> {
        if let Self::Resuming(session) = self { Some(session) } else { None }
    }

    pub(crate) fn session_mut(&mut self) -> Option<&mut Session> {
        if let Self::Resuming(session) = self { Some(session) } else { None }
    }

    #[cfg(feature = "bots")]
    pub(crate) fn rearm(&mut self, registry: &Registry, token: mio::Token) -> io::Result<()> {
        match self {
            Self::Plain(link) => link.rearm(registry, token),
            Self::Resuming(session) => session.link.as_mut().map_or(Ok(()), |link| link.rearm(registry, token)),
        }
    }

    #[inline]
    pub(crate) fn receive(
        &mut self,
        wanted: bool,
        scratch: &mut Scratch,
        registry: &Registry,
        mut sink: impl FnMut(Arrival<'_>) -> bool,
    ) -> Result<Received, Error> {
        match self {
            Self::Plain(link) => link.receive(wanted, scratch, sink),
            Self::Resuming(session) => session.receive(wanted, scratch, registry, &mut sink),
        }
    }

    #[inline]
    pub(crate) fn send(&mut self, batch: &Batch, scratch: &mut Scratch) -> Result<(), Error> {
        match self {
            Self::Plain(link) => link.send(batch, scratch),
            Self::Resuming(session) => session.send(batch, scratch),
        }
    }

    pub(crate) fn close(&mut self) {
        match self {
            Self::Plain(link) => link.close(),
            Self::Resuming(session) => session.close(),
        }
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Plain(link) => link.deadline(),
            Self::Resuming(session) => session.deadline(),
        }
    }

    #[inline]
    pub(crate) fn queued_bytes(&self) -> usize {
        match self {
            Self::Plain(link) => link.queued_bytes(),
            Self::Resuming(session) => session.queued_bytes(),
        }
    }

    pub(crate) fn has_room(&self) -> bool {
        match self {
            Self::Plain(link) => link.has_room(),
            Self::Resuming(session) => !session.is_live() || session.link.as_ref().is_some_and(Link::has_room),
        }
    }
}
