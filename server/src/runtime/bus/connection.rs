//! The bus's thread: it connects, carries messages until the connection fails, and connects again.
//!
//! async-nats can reconnect by itself, but it would then send what it had saved up. So each connection has a runtime
//! of its own, and all that the library holds ends with it.

use super::FLUSH_TIMEOUT;
use super::order::{STAMP_BYTES, Sorter, Stamped, Stamper};
use super::queues::{Queues, SLOW_SHARD};
use super::servers::{Server, Servers};
use crate::Result;
use crate::store::shared::LeaseId;
use anyhow::{Context, anyhow, bail};
use async_nats::{Client, ConnectOptions, Event, Message, Subject, Subscriber};
use futures_util::stream::{Select, select};
use futures_util::{FutureExt, StreamExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::task::unconstrained;
use tracing::subscriber::NoSubscriber;

const BACKOFF_MIN: Duration = Duration::from_millis(50);
const BACKOFF_MAX: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// async-nats gives a server up after three of these without a word.
const PING_INTERVAL: Duration = Duration::from_secs(1);

/// How often a failure that goes on is logged.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

/// The messages that async-nats may hold on their way out, beside its write buffer.
const LIBRARY_MESSAGES_MAX: usize = 16;

const OVERSIZE: &str = "they are larger than the NATS server's `max_payload`";
const OUT_OF_ORDER: &str = "they came after later ones of their sender";
const FOREIGN: &str = "they are not from a shard";

pub(super) struct Courier {
    queues: Arc<Queues>,
    world: u64,
    lease: LeaseId,
    stamper: Stamper,
    sorter: Sorter,
}

struct Connection {
    client: Client,
    inbox: Inbox,
    failures: mpsc::Receiver<String>,
}

struct Inbox {
    subscriptions: Select<Subscriber, Subscriber>,
    /// The messages that have been taken, or counted as lost.
    seen: u64,
    lease: LeaseId,
    to_all: Subject,
}

fn subject(world: u64, to: Option<LeaseId>) -> Subject {
    to.map_or_else(|| format!("mapbound.{world}.all"), |lease| format!("mapbound.{world}.{lease}")).into()
}

/// async-nats would log each try. The thread logs for itself, between these calls.
fn quietly<T>(runtime: &Runtime, work: impl Future<Output = T>) -> T {
    tracing::subscriber::with_default(NoSubscriber::new(), || runtime.block_on(work))
}

impl Courier {
    pub(super) fn new(queues: Arc<Queues>, world: u64, lease: LeaseId) -> Self {
        Self { queues, world, lease, stamper: Stamper::new(lease), sorter: Sorter::default() }
    }

    pub(super) fn run(mut self, servers: &Servers) {
        let (mut backoff, mut logged) = (BACKOFF_MIN, vec![None::<(String, Instant)>; servers.list.len()]);
        for (index, server) in servers.list.iter().enumerate().cycle() {
            let mut connected_at = None;
            let Err(error) = self.visit(servers, server, &mut connected_at) else { return };
            if connected_at.is_some_and(|at| at.elapsed() > BACKOFF_MAX) {
                backoff = BACKOFF_MIN;
            }
            let error = format!("{error:#}");
            let is_old = |(last, at): &(String, Instant)| *last == error && at.elapsed() < LOG_INTERVAL;
            if connected_at.is_some() || !logged[index].as_ref().is_some_and(is_old) {
                tracing::warn!(%server, error, "no connection to NATS; play on this shard goes on, and it keeps trying");
                logged[index] = Some((error, Instant::now()));
            }
            if !self.queues.rest(backoff.mul_f64(1.0 - fastrand::f64() / 4.0)) {
                return;
            }
            backoff = BACKOFF_MAX.min(2 * backoff);
        }
    }

    /// One connection, from start to end. `Ok` means that the bus is stopping.
    fn visit(&mut self, servers: &Servers, server: &Server, connected_at: &mut Option<Instant>) -> Result {
        let (runtime, queues) =
            (tokio::runtime::Builder::new_current_thread().enable_all().build()?, self.queues.clone());
        let opened = quietly(&runtime, async {
            tokio::select! {
                opened = self.open(servers, server) => opened.map(Some),
                () = queues.stopping(Duration::ZERO) => Ok(None),
            }
        });
        let outcome = opened.and_then(|connection| {
            let Some(connection) = connection else { return Ok(()) };
            tracing::info!(%server, "connected to NATS");
            *connected_at = Some(Instant::now());
            let outcome = quietly(&runtime, self.carry(connection));
            queues.set_connected(false);
            outcome
        });
        // A plain drop would wait for a name to be resolved.
        runtime.shutdown_background();
        outcome
    }

    async fn open(&mut self, servers: &Servers, server: &Server) -> Result<Connection> {
        let (options, mut failures) = watch(servers.options(server)?);
        let connecting = options.client_capacity(LIBRARY_MESSAGES_MAX).connect(&server.address);
        let client = connecting.await.map_err(|error| server.explain(&error))?;
        let (own, to_all) = (subject(self.world, Some(self.lease)), subject(self.world, None));
        let subscriptions = select(client.subscribe(to_all.clone()).await?, client.subscribe(own.clone()).await?);
        let mut inbox = Inbox { subscriptions, seen: 0, lease: self.lease, to_all };
        // `Client::flush` waits only for the socket. An empty message that comes back shows that the server is done.
        client.publish(own, Default::default()).await?;
        let mut early = Vec::new();
        let echo = async {
            while !inbox.receive(&client, &self.queues, &mut early).await? {}
            Ok(())
        };
        tokio::select! {
            biased;
            Some(failure) = failures.recv() => bail!(failure),
            echo = tokio::time::timeout(CONNECT_TIMEOUT, echo) => echo.unwrap_or(Err(anyhow!("it does not answer")))?,
        }
        self.queues.set_connected(true);
        deliver(&mut self.sorter, &self.queues, early);
        Ok(Connection { client, inbox, failures })
    }

    async fn carry(&mut self, Connection { client, mut inbox, mut failures }: Connection) -> Result {
        let Self { queues, world, lease, stamper, sorter } = self;
        let sending = async {
            while let Some((to, message)) = queues.next_outgoing().await {
                if message.len() + STAMP_BYTES > client.max_payload() {
                    queues.count_dropped(OVERSIZE, 1);
                } else {
                    client.publish(subject(*world, to), stamper.stamp(message).into()).await?;
                }
            }
            client.publish(subject(*world, Some(*lease)), Default::default()).await?;
            std::future::pending().await
        };
        let receiving = async {
            loop {
                let mut batch = Vec::new();
                let has_echo = inbox.receive(&client, queues, &mut batch).await?;
                deliver(sorter, queues, batch);
                if has_echo && !queues.rest(Duration::ZERO) {
                    return Ok(());
                }
            }
        };
        tokio::select! {
            biased;
            outcome = receiving => outcome,
            Some(failure) = failures.recv() => bail!(failure),
            () = queues.stopping(FLUSH_TIMEOUT) => Ok(()),
            outcome = sending => outcome,
        }
    }
}

/// Makes the library tell of a failure, and not mend it.
fn watch(options: ConnectOptions) -> (ConnectOptions, mpsc::Receiver<String>) {
    let (failed, failures) = mpsc::channel(1);
    let (closed, has_tried) = (failed.clone(), AtomicBool::new(false));
    let options = options.event_callback(move |event| {
        if let Event::ServerError(error) = event {
            _ = failed.try_send(error.to_string());
        }
        async {}
    });
    // `Event::Disconnected` can be lost among those of a slow consumer. The task lets the server's own reason go first.
    let options = options.reconnect_delay_callback(move |_| {
        if !has_tried.swap(true, Ordering::Relaxed) {
            return Duration::ZERO;
        }
        let closed = closed.clone();
        tokio::spawn(async move { closed.try_send("the connection was closed, or fell silent".into()) });
        Duration::MAX
    });
    (options.connection_timeout(CONNECT_TIMEOUT).ping_interval(PING_INTERVAL), failures)
}

fn deliver(sorter: &mut Sorter, queues: &Queues, batch: Vec<Stamped>) {
    let (count, sorted) = (batch.len(), sorter.sort(batch));
    queues.count_dropped(OUT_OF_ORDER, (count - sorted.len()) as u64);
    queues.deliver(sorted);
}

impl Inbox {
    /// Waits for a message, takes all that have come, and tells whether an empty one was among them. The library reads
    /// on this thread, so no message is taken while an earlier one is left behind in the other subscription.
    async fn receive(&mut self, client: &Client, queues: &Queues, batch: &mut Vec<Stamped>) -> Result<bool> {
        let (mut next, mut has_echo) = (Some(self.subscriptions.next().await.context("the client has ended")?), false);
        while let Some(Message { subject, payload, .. }) = next {
            self.seen += 1;
            match Stamped::read(&payload) {
                Some(stamped) if stamped.sender == self.lease && subject == self.to_all => {}
                Some(stamped) => batch.push(stamped),
                None if payload.is_empty() => has_echo = true,
                None => queues.count_dropped(FOREIGN, 1),
            }
            // Tokio would otherwise make a subscription look empty, to give other tasks their turn.
            next = unconstrained(self.subscriptions.next()).now_or_never().flatten();
        }
        let arrived = client.statistics().in_messages.load(Ordering::Relaxed);
        queues.count_dropped(SLOW_SHARD, arrived - std::mem::replace(&mut self.seen, arrived));
        Ok(has_echo)
    }
}
