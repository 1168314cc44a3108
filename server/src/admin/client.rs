//! Makes one request of an admin port, for the `admin` command.

use crate::Result;
use anyhow::Context as _;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::{Method, Request, StatusCode, header};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use std::net::SocketAddr;

const ANSWER_BYTES_MAX: usize = 256 << 20;

/// A request with a body is an action.
pub(crate) fn ask(
    address: SocketAddr,
    token: Option<&[u8]>,
    path: &str,
    body: Option<Value>,
) -> Result<(StatusCode, Value)> {
    let method = if body.is_some() { Method::POST } else { Method::GET };
    let mut request = Request::builder().method(method).uri(path).header(header::HOST, address.to_string());
    if let Some(token) = token {
        request = request.header(header::AUTHORIZATION, [b"Bearer ", token].concat());
    }
    let request = request.body(Full::from(body.map_or_default(|body| body.to_string())))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (status, bytes) =
        runtime.block_on(async { tokio::time::timeout(super::TIMEOUT, exchange(address, request)).await })??;
    Ok((status, serde_json::from_slice(&bytes).ok().with_context(|| format!("its answer, {status}, is not JSON"))?))
}

async fn exchange(address: SocketAddr, request: Request<Full<Bytes>>) -> Result<(StatusCode, Bytes)> {
    let stream = TokioIo::new(tokio::net::TcpStream::connect(address).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    Ok((
        head.status,
        Limited::new(body, ANSWER_BYTES_MAX).collect().await.map_err(anyhow::Error::from_boxed)?.to_bytes(),
    ))
}
