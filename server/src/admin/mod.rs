//! The admin port: HTTP on a thread of its own, which reaches the shard only through an [`Operator`].
//!
//! A connection carries one request. When there are too many, the oldest is closed, so that idle ones cannot keep a
//! health check out.

mod actions;
pub(crate) mod client;
mod guard;
mod metrics;
mod routes;
mod views;

use crate::config::Secret;
use crate::{Operator, Result};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use routes::{Refusal, Site};
use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

const CONNECTIONS_MAX: usize = 64;
/// The requests that wait for the shard at once, each on a thread.
const CALLS_MAX: usize = 8;
const HEAD_BYTES_MAX: usize = 32 * 1024;
const BODY_BYTES_MAX: usize = 32 * 1024;
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
/// For a whole exchange.
const TIMEOUT: Duration = Duration::from_secs(30);
/// How long answers may still take once the shard has stopped. A drain's own may be among them.
const LAST_ANSWERS: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// Dropping it closes the port.
#[derive(Debug)]
pub(crate) struct Server(Option<(oneshot::Sender<()>, std::thread::JoinHandle<()>)>);

struct Shared {
    site: Site,
    calls: Arc<Semaphore>,
    /// Oldest first.
    connections: Mutex<VecDeque<JoinHandle<()>>>,
}

/// Where a request came from.
#[derive(Clone, Copy)]
struct Caller {
    address: IpAddr,
    /// Its listener is beyond loopback.
    exposed: bool,
}

impl Server {
    pub(crate) fn start(
        listeners: Vec<std::net::TcpListener>,
        token: Option<Secret>,
        operator: &Operator,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_name("admin-call").build()?;
        let (site, calls) = (Site::new(operator.clone(), token), Arc::new(Semaphore::new(CALLS_MAX)));
        let shared = Arc::new(Shared { site, calls, connections: Mutex::default() });
        for listener in listeners {
            let (_context, exposed) = (runtime.enter(), !listener.local_addr()?.ip().is_loopback());
            runtime.spawn(shared.clone().accept(TcpListener::from_std(listener)?, exposed));
        }
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("admin".into()).spawn(move || {
            runtime.block_on(async {
                _ = stopped.await;
                _ = timeout(LAST_ANSWERS, shared.finish()).await;
            });
            runtime.shutdown_background();
        })?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

impl Shared {
    async fn accept(self: Arc<Self>, listener: TcpListener, exposed: bool) {
        loop {
            let Ok((stream, from)) = listener.accept().await else {
                tokio::time::sleep(RETRY_AFTER).await;
                continue;
            };
            self.keep(tokio::spawn(self.clone().serve(stream, Caller { address: from.ip(), exposed })));
            // Lets it be read, and an evicted one be closed, before the next is accepted.
            tokio::task::yield_now().await;
        }
    }

    fn keep(&self, connection: JoinHandle<()>) {
        let mut open = self.connections.lock();
        open.retain(|it| !it.is_finished());
        open.push_back(connection);
        let excess = open.len().saturating_sub(CONNECTIONS_MAX);
        open.drain(..excess).for_each(|oldest| oldest.abort());
    }

    async fn finish(&self) {
        let open = std::mem::take(&mut *self.connections.lock());
        for connection in open {
            _ = connection.await;
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, caller: Caller) {
        let service = hyper::service::service_fn(|request| self.clone().answer(request, caller));
        let mut http = hyper::server::conn::http1::Builder::new();
        http.keep_alive(false).half_close(true).max_buf_size(HEAD_BYTES_MAX);
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
        _ = timeout(TIMEOUT, http.serve_connection(TokioIo::new(stream), service)).await;
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>, caller: Caller) -> Result<Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, BODY_BYTES_MAX).collect().await else {
            let why = format!("the body is cut short, or is over {BODY_BYTES_MAX} bytes");
            return Ok(Refusal(StatusCode::PAYLOAD_TOO_LARGE, why).response());
        };
        let (request, turn) = (Request::from_parts(head, body.to_bytes()), self.calls.clone().acquire_owned().await?);
        let respond = move || {
            let _turn = turn;
            self.site.respond(&request, caller)
        };
        Ok(tokio::task::spawn_blocking(respond).await?)
    }
}
