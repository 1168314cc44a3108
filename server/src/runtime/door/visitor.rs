//! One connection on its way through its handshakes: PROXY, then TLS, then HTTP, as far as its listener has them.

use super::http::{Answer, REQUEST_BYTES_MAX, Site};
use super::proxy;
use crate::runtime::listeners::Entrance;
use crate::runtime::stream::{Identity, Stream};
use std::io::{self, ErrorKind, IoSlice, Read};
use std::net::IpAddr;
use std::time::Duration;

/// How much of a file is copied for a client at a time.
const CHUNK_BYTES: usize = 64 * 1024;

const PARTING_READS_MAX: usize = 256;

pub(in crate::runtime) struct Visitor {
    pub(in crate::runtime) stream: Stream,
    pub(in crate::runtime) address: IpAddr,
    entrance: Entrance,
    stage: Stage,
}

enum Stage {
    Proxy,
    Tls,
    Request(Vec<u8>),
    /// It gets the rest of this, and is closed.
    Reply(&'static [u8]),
    /// It has its reply, which closing over unread input would destroy. It may be read from this many more times.
    Parting(usize),
    /// It goes to the reactor once its socket has taken all of the handshake.
    Passing,
}

pub(super) enum Outcome {
    Waits,
    /// Its real address is now known.
    Identified,
    /// It is being told this, and is then closed.
    Refused(String),
    Enters,
    Served,
}

impl Visitor {
    pub(in crate::runtime) fn new(stream: Stream, address: IpAddr, entrance: Entrance, proxied: bool) -> Self {
        Self { stream, address, entrance, stage: if proxied { Stage::Proxy } else { Stage::Tls } }
    }

    pub(super) fn is_identified(&self) -> bool {
        !matches!(self.stage, Stage::Proxy)
    }

    pub(super) fn has_its_reply(&self) -> bool {
        matches!(self.stage, Stage::Parting(_))
    }

    /// Goes on until there is something to tell.
    pub(super) fn advance(
        &mut self,
        site: &Site,
        identity: Option<&mut Identity>,
        now: Duration,
    ) -> io::Result<Outcome> {
        match self.try_to_advance(site, identity, now) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Outcome::Waits),
            outcome => outcome,
        }
    }

    fn try_to_advance(
        &mut self,
        site: &Site,
        mut identity: Option<&mut Identity>,
        now: Duration,
    ) -> io::Result<Outcome> {
        let stream = &mut self.stream;
        stream.pipe.go_on()?;
        loop {
            match &mut self.stage {
                Stage::Proxy => {
                    self.address = proxy::read_header(&stream.pipe.tcp)?.unwrap_or(self.address).to_canonical();
                    self.stage = Stage::Tls;
                    return Ok(Outcome::Identified);
                }
                Stage::Tls => {
                    if let Some(identity) = identity.take().filter(|_| self.entrance.tls && stream.tls.is_none()) {
                        stream.tls = Some(Box::new(identity.accept(now)?));
                    }
                    if !stream.tls.as_mut().map_or(Ok(true), |tls| tls.shake(&mut stream.pipe))? {
                        return Ok(Outcome::Waits);
                    }
                    self.stage = if self.entrance.websocket { Stage::Request(Vec::new()) } else { Stage::Passing };
                }
                Stage::Request(request) => {
                    let Answer { head, body, upgraded_at, refusal } = read_request(stream, request, site)?;
                    stream.write_beneath(&[IoSlice::new(&head)])?;
                    upgraded_at.inspect(|&end| stream.upgrade(&request[end..]));
                    self.stage = if upgraded_at.is_some() { Stage::Passing } else { Stage::Reply(body) };
                    if let Some(why) = refusal {
                        return Ok(Outcome::Refused(why));
                    }
                }
                _ if !stream.pipe.is_clear() => return Ok(Outcome::Waits),
                Stage::Reply([]) if stream.finish() => self.stage = Stage::Parting(PARTING_READS_MAX),
                Stage::Reply([]) => return Ok(Outcome::Waits),
                Stage::Parting(0) => return Ok(Outcome::Served),
                Stage::Parting(reads) => *reads = if stream.pipe.read(&mut [0; 4096])? > 0 { *reads - 1 } else { 0 },
                Stage::Reply(rest) => {
                    let chunk = rest.split_off(..rest.len().min(CHUNK_BYTES)).expect("it is within the file");
                    stream.write_beneath(&[IoSlice::new(chunk)])?;
                }
                Stage::Passing => return Ok(Outcome::Enters),
            }
        }
    }
}

fn read_request(stream: &mut Stream, request: &mut Vec<u8>, site: &Site) -> io::Result<Answer> {
    let exposed = stream.tls.is_some() || !stream.pipe.tcp.local_addr()?.ip().is_loopback();
    let mut buffer = [0; 4096];
    loop {
        let room = buffer.len().min(REQUEST_BYTES_MAX - request.len());
        let fresh = match stream.read(&mut buffer[..room])? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            count => &buffer[..count],
        };
        // Only the first bytes, a line's end or the limit can settle it, so a trickle is not parsed over and over.
        let may_settle =
            request.is_empty() || fresh.contains(&b'\n') || request.len() + fresh.len() == REQUEST_BYTES_MAX;
        request.extend_from_slice(fresh);
        if let Some(answer) = may_settle.then(|| site.answer(request, exposed)).flatten() {
            return Ok(answer);
        }
    }
}
