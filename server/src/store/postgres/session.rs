//! One connection, which sends many statements in a round trip and never waits for ever.
//!
//! It has no thread: its user's thread drives it. Dropping it closes the socket, which rolls back.

use super::Address;
use crate::store::StoreError;
use futures_util::future::{MaybeDone, maybe_done, try_join_all};
use std::collections::{BTreeSet, HashMap};
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};

/// How much is encoded before its answers are awaited.
const FLIGHT_BYTES: usize = 16 << 20;

/// Whatever the server's defaults are. Each lookup has an index, which a plan that was made while its table was small
/// would not use.
const SETTINGS: &str = "
    SET search_path = mapbound; SET default_transaction_isolation = 'read committed';
    SET statement_timeout = 0; SET lock_timeout = 0; SET tcp_keepalives_idle = 30;
    SET enable_seqscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

/// What an earlier connection of the same name has left open would keep its locks.
const END_NAMESAKES: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()
    AND datname = current_database() AND usename = session_user;";

/// A statement and its parameters.
pub(super) struct Call<'a> {
    pub(super) sql: &'static str,
    pub(super) parameters: Vec<Box<dyn ToSql + Send + Sync + 'a>>,
    /// About how much it sends, if that can be much.
    pub(super) bytes: usize,
}

macro_rules! call {
    ($sql:expr $(, $parameter:expr)* $(,)?) => {
        $crate::store::postgres::session::Call { sql: $sql, parameters: vec![$(Box::new($parameter)),*], bytes: 0 }
    };
}
pub(super) use call;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{}", describe(.0))]
    Driver(tokio_postgres::Error),
    #[error("PostgreSQL has not answered for {0:?}")]
    Silent(Duration),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// How to connect, and how long each end waits for the other.
#[derive(Clone)]
pub(super) struct Dialer {
    pub(super) address: Address,
    /// For `pg_stat_activity`, if only one connection at a time should have it.
    pub(super) name: Option<String>,
    /// How long the client waits for an answer.
    pub(super) patience: Duration,
    /// How long the server waits for a client that is in a transaction.
    pub(super) stall: Duration,
}

pub(super) struct Session {
    pub(super) client: Client,
    statements: HashMap<&'static str, Statement>,
    pub(super) driver: Driver,
}

/// Runs a connection's futures.
pub(super) struct Driver {
    runtime: Option<Runtime>,
    pub(super) patience: Duration,
}

impl Dialer {
    pub(super) fn connect(&self) -> Result<Session, Failure> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let (driver, mut options) =
            (Driver { runtime: Some(runtime), patience: self.patience }, self.address.options.clone());
        options.application_name(self.name.as_deref().unwrap_or("mapbound"));
        // Each host gets its turn.
        let hosts = options.get_hosts().len() as u32;
        options.connect_timeout(options.get_connect_timeout().copied().unwrap_or(self.patience / hosts));
        let (stall, namesakes) = (self.stall.as_millis(), if self.name.is_some() { END_NAMESAKES } else { "" });
        let setup = format!(
            "{SETTINGS} SET idle_in_transaction_session_timeout = {stall}; SET tcp_user_timeout = {stall}; {namesakes}"
        );
        let client = driver.wait(0, async {
            let (client, connection) = options.connect(self.address.tls.clone()).await?;
            tokio::spawn(connection);
            client.batch_execute(&setup).await.map(|()| client)
        })?;
        Ok(Session { client, statements: HashMap::new(), driver })
    }

    /// Runs `calls` on the `last` connection. If there is none, or it has broken since, a new one runs them.
    pub(super) fn resume(&self, last: Option<Session>, calls: &[Call]) -> Result<(Session, Vec<Vec<Row>>), Failure> {
        let run = |mut session: Session| session.run(calls).map(|answers| (session, answers));
        match last.map(run) {
            Some(Err(failure @ Failure::Driver(_))) if failure.is_outage() => run(self.connect()?),
            Some(outcome) => outcome,
            None => run(self.connect()?),
        }
    }
}

impl Session {
    /// Runs statements that have no parameters.
    pub(super) fn script(&self, sql: &str) -> Result<(), Failure> {
        self.driver.wait(0, self.client.batch_execute(sql))
    }

    pub(super) fn rows(&mut self, call: Call) -> Result<Vec<Row>, Failure> {
        Ok(self.run(&[call])?.remove(0))
    }

    /// Runs `calls` in order, and gives the rows of each. Outside a transaction, each commits on its own.
    pub(super) fn run(&mut self, mut calls: &[Call]) -> Result<Vec<Vec<Row>>, Failure> {
        let new: BTreeSet<_> = calls.iter().map(|it| it.sql).filter(|sql| !self.statements.contains_key(sql)).collect();
        let prepared = self.driver.wait(0, try_join_all(new.iter().map(|sql| self.client.prepare(sql))))?;
        self.statements.extend(new.into_iter().zip(prepared));
        let mut answers = Vec::with_capacity(calls.len());
        while !calls.is_empty() {
            let flight = split_off_bytes(&mut calls, FLIGHT_BYTES, |call| call.bytes);
            self.driver.block_on(self.fly(flight, &mut answers))?;
        }
        Ok(answers)
    }

    async fn fly(&self, calls: &[Call<'_>], answers: &mut Vec<Vec<Row>>) -> Result<(), Failure> {
        let mut sent = Vec::with_capacity(calls.len());
        for call in calls {
            let mut answer = maybe_done(Box::pin(async {
                let parameters: Vec<_> = call.parameters.iter().map(|it| &**it as _).collect();
                self.client.query(&self.statements[call.sql], &parameters).await
            }));
            // The driver sends a statement when it is first polled.
            std::future::poll_fn(|context| Poll::Ready(_ = Pin::new(&mut answer).poll(context))).await;
            sent.push(answer);
        }
        for (call, mut answer) in calls.iter().zip(sent) {
            let finish = async {
                (&mut answer).await;
                MaybeDone::take_output(Pin::new(&mut answer)).expect("it has finished")
            };
            answers.push(self.driver.in_time(call.bytes, finish).await?);
        }
        Ok(())
    }
}

impl Driver {
    /// Waits for the answer to a request of this size.
    pub(super) fn wait<T: Send>(
        &self,
        bytes: usize,
        answer: impl Future<Output = Result<T, tokio_postgres::Error>> + Send,
    ) -> Result<T, Failure> {
        self.block_on(self.in_time(bytes, answer))
    }

    async fn in_time<T>(
        &self,
        bytes: usize,
        answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Failure> {
        let limit = self.patience + time_to_send(bytes);
        Ok(tokio::time::timeout(limit, answer).await.map_err(|_| Failure::Silent(limit))??)
    }

    fn block_on<T: Send>(&self, future: impl Future<Output = T> + Send) -> T {
        let run = || self.runtime.as_ref().expect("only `drop` takes it").block_on(future);
        // A game may start its shard from a runtime of its own, on whose threads no other can run.
        match Handle::try_current() {
            Ok(_) => std::thread::scope(|it| it.spawn(run).join()).unwrap_or_else(|it| std::panic::resume_unwind(it)),
            Err(_) => run(),
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // A runtime would wait for a name lookup that hangs.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Failure {
    /// Whether the server is away or the connection is broken, as opposed to its having refused something.
    pub(super) fn is_outage(&self) -> bool {
        let Self::Driver(error) = self else { return matches!(self, Self::Silent(_)) };
        let io = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
        // These classes are for connections, resources, and an operator's or a crash's intervention.
        error.code().is_some_and(|state| ["08", "53", "57"].iter().any(|class| state.code().starts_with(class)))
            || error.is_closed()
            || io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData)
    }

    pub(super) fn is_deadlock(&self) -> bool {
        matches!(self, Self::Driver(error) if error.code() == Some(&SqlState::T_R_DEADLOCK_DETECTED))
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Driver(error)
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        if let Failure::Store(error) = failure { error } else { Self::Unavailable(failure.to_string()) }
    }
}

/// Leaves out the server's details, which can quote a row.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error).map(ToString::to_string)) {
        (Some(refusal), _) => format!("PostgreSQL says: {}", refusal.message()),
        (None, Some(cause)) if cause.contains("certificate") => {
            format!("{error}: {cause}; it must name the host, and come from the system's authorities or `sslrootcert`")
        }
        (None, Some(cause)) if cause.contains("support TLS") => {
            format!("{cause}; turn it on there, or on a network that you trust add `sslmode=disable`")
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// At a MiB a second, below which a network counts as down.
pub(super) fn time_to_send(bytes: usize) -> Duration {
    Duration::from_micros(bytes as u64)
}

/// Takes the first of `items`, and as many more as fit in `bytes_max`.
pub(super) fn split_off_bytes<'a, T>(items: &mut &'a [T], bytes_max: usize, bytes: impl Fn(&T) -> usize) -> &'a [T] {
    let mut total = 0;
    let fitting = items.iter().take_while(|item| {
        total += bytes(item);
        total <= bytes_max
    });
    items.split_off(..fitting.count().max(1)).unwrap_or_default()
}
