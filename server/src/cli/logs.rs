//! Sends `tracing` events to standard error, from a thread of their own, so that a full pipe cannot stall a tick.

use crate::Config;
use crate::config::LogFormat;
use mapbound_scene::host::LogGate;
use parking_lot::Mutex;
use std::io::IsTerminal;
use std::sync::LazyLock;
use std::time::Instant;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::prelude::*;

/// Lines that may wait for standard error. Further ones are dropped, and counted at exit.
const LINES_MAX: usize = 4096;

/// Flushes the log when dropped.
pub(super) struct Logs {
    dropped: ErrorCounter,
    _worker: WorkerGuard,
}

impl Logs {
    /// Leaves a subscriber in place if the game has set its own.
    pub(super) fn start(config: &Config) -> Self {
        let settings = &config.settings.log;
        let (writer, _worker) = NonBlockingBuilder::default().buffered_lines_limit(LINES_MAX).finish(std::io::stderr());
        let dropped = writer.error_counter();
        let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
        let lines = match settings.format {
            LogFormat::Plain if std::io::stderr().is_terminal() => lines.boxed(),
            LogFormat::Plain => lines.with_ansi(false).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        let (filter, handle) = tracing_subscriber::reload::Layer::new(settings.level.clone());
        _ = tracing_subscriber::registry().with(lines).with(filter).try_init();
        config.follow(move |new| {
            let (handle, level) = (handle.clone(), new.settings.log.level.clone());
            Ok(Box::new(move || _ = handle.reload(level)))
        });
        std::panic::set_hook(Box::new(log_panic));
        Self { dropped, _worker }
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        if let lines @ 1.. = self.dropped.dropped_lines() {
            tracing::warn!(lines, "standard error was too slow, and some of the log was dropped");
        }
    }
}

fn log_panic(panic: &std::panic::PanicHookInfo) {
    static GATE: LazyLock<(Instant, Mutex<LogGate>)> = LazyLock::new(|| (Instant::now(), Mutex::default()));
    let Some(suppressed) = GATE.1.lock().admit(GATE.0.elapsed()) else { return };
    let (at, text) = (panic.location().map(ToString::to_string), panic.payload_as_str().unwrap_or_default());
    let trace = std::backtrace::Backtrace::capture();
    let trace = (trace.status() == std::backtrace::BacktraceStatus::Captured).then(|| tracing::field::display(trace));
    tracing::error!(at, ?text, trace, suppressed, "panic");
}
