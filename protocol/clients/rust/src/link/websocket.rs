//! WebSocket. The binary messages of each direction are read as one stream.

use std::io::{self, ErrorKind, Read, Write};

use tungstenite::client::IntoClientRequest;
use tungstenite::handshake::client::{Response, generate_request};
use tungstenite::handshake::derive_accept_key;
use tungstenite::handshake::machine::TryParse;
use tungstenite::http::{StatusCode, header};
use tungstenite::protocol::{Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Bytes, Message};

use super::layers::Layer;

/// The library's own default is 128 KiB, which thousands of bots cannot afford. It grows to fit a message.
const READ_BUFFER_BYTES: usize = 1024;
/// A message holds all of a flush.
const MESSAGE_BYTES_MAX: usize = 4 * crate::BODY_BYTES_MAX;
const RESPONSE_BYTES_MAX: usize = 32 << 10;

#[derive(Debug)]
pub(super) struct WebSocket {
    context: WebSocketContext,
    /// Until the server has agreed: the key that it must answer with, and its answer so far.
    upgrade: Option<(String, Vec<u8>)>,
    /// The request, and later the answers to pings.
    unsent: Vec<u8>,
}

/// What the library takes for a socket.
struct Memory<'a> {
    input: &'a [u8],
    output: &'a mut Vec<u8>,
}

impl WebSocket {
    pub(super) fn new(url: &str) -> io::Result<Self> {
        let (unsent, key) = url.into_client_request().and_then(generate_request).map_err(failure)?;
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES).write_buffer_size(0);
        let config = config.max_frame_size(Some(MESSAGE_BYTES_MAX)).max_message_size(Some(MESSAGE_BYTES_MAX));
        let upgrade = Some((derive_accept_key(key.as_bytes()), Vec::new()));
        Ok(Self { context: WebSocketContext::new(Role::Client, Some(config)), upgrade, unsent })
    }

    fn read_messages(&mut self, input: &[u8], inner: &mut Vec<u8>) -> io::Result<()> {
        let mut memory = Memory { input, output: &mut self.unsent };
        loop {
            match self.context.read(&mut memory) {
                Ok(Message::Binary(bytes)) => inner.extend_from_slice(&bytes),
                Ok(Message::Text(_)) => return Err(failure("the server sent text, and a game's messages are binary")),
                Ok(Message::Close(_)) => return Err(ErrorKind::ConnectionAborted.into()),
                Ok(_) => {}
                Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(failure(error)),
            }
        }
    }
}

/// The length of the server's agreement, once all of it is there.
fn agreement(answer: &[u8], key: &str) -> io::Result<Option<usize>> {
    let refusal =
        |what: &str| Err(failure(format!("{what}; check that the address is one given to `--ws` or `--wss`")));
    match Response::try_parse(answer) {
        Ok(None) if answer.len() < RESPONSE_BYTES_MAX => Ok(None),
        Ok(None) | Err(_) => refusal("the answer is not HTTP"),
        Ok(Some((_, response))) if response.status() != StatusCode::SWITCHING_PROTOCOLS => {
            refusal(&format!("the server answered {}", response.status()))
        }
        Ok(Some((length, response))) => match response.headers().get(header::SEC_WEBSOCKET_ACCEPT) {
            Some(accept) if accept == key => Ok(Some(length)),
            _ => refusal("the server's answer has the wrong key"),
        },
    }
}

fn failure(cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("WebSocket failed: {cause}"))
}

impl Layer for WebSocket {
    fn is_open(&self) -> bool {
        self.upgrade.is_none()
    }

    fn unwrap(&mut self, outer: &[u8], inner: &mut Vec<u8>) -> io::Result<()> {
        let Some((key, answer)) = &mut self.upgrade else { return self.read_messages(outer, inner) };
        answer.extend_from_slice(outer);
        let Some(length) = agreement(answer, key)? else { return Ok(()) };
        let rest = answer.split_off(length);
        self.upgrade = None;
        self.read_messages(&rest, inner)
    }

    fn wrap(&mut self, inner: &[u8], is_last: bool, outer: &mut Vec<u8>) -> io::Result<()> {
        outer.extend(std::mem::take(&mut self.unsent));
        let mut memory = Memory { input: &[], output: outer };
        if !inner.is_empty() {
            self.context.write(&mut memory, Message::Binary(Bytes::copy_from_slice(inner))).map_err(failure)?;
        }
        if is_last { self.context.close(&mut memory, None).map_err(failure) } else { Ok(()) }
    }
}

impl Read for Memory<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.input.is_empty() { Err(ErrorKind::WouldBlock.into()) } else { self.input.read(buffer) }
    }
}

impl Write for Memory<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
