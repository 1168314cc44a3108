//! Benchmarks that are one program, run with different arguments. It places its own processes on cores.
//!
//! To add one, make it a subcommand of `src/bin/trial` and list it in [`PROGRAMS`]. It is started in a scratch folder
//! with a variant's arguments and then `--secs SECONDS`. It ends its output with one line that holds
//! a JSON object of numbers, or exits non-zero, with the reason on stderr, if its own checks fail.
//! [`crate::program`] has what they share.

use super::benchmark::{Benchmark, Column, Variant};
use super::process::Process;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const SERVER_CPU: Column = Column { key: "cpu", heading: "Server CPU, cores", decimals: 3 };
const LOAD_CPU: Column = Column { key: "load_cpu", heading: "Load CPU, cores", decimals: 2 };
const BYTES_EACH: Column = Column { key: "bytes_per_client_sec", heading: "Bytes a second, each", decimals: 0 };

pub const PROGRAMS: &[Program] = &[
    Program {
        name: "heavy",
        about: "16 maps whose ticks are saturated with game logic, each moving 1,500 monsters that react to each other",
        columns: &[
            Column { key: "moves_per_sec", heading: "Moves a second", decimals: 0 },
            Column { key: "tick_ms", heading: "Tick, ms", decimals: 2 },
            Column { key: "busy", heading: "Share of time in ticks", decimals: 2 },
        ],
        baseline_name: "1 scene thread",
        groups: &[&[("1 scene thread", &["--scene-threads", "1"]), ("2 scene threads", &["--scene-threads", "2"])]],
    },
    Program {
        name: "travel",
        about: "3,000 players on 30 plazas, each with two SAYs, two WHISPERs and a move a second. \
                The times are of a move, or of an echo for those who stay",
        columns: &[
            SERVER_CPU,
            Column { key: "p50_ms", heading: "p50, ms", decimals: 0 },
            Column { key: "p99_ms", heading: "p99, ms", decimals: 0 },
            Column { key: "max_ms", heading: "Max, ms", decimals: 0 },
            Column { key: "p50_ticks", heading: "p50, ticks", decimals: 2 },
            Column { key: "p99_ticks", heading: "p99, ticks", decimals: 2 },
            Column { key: "max_ticks", heading: "Max, ticks", decimals: 2 },
        ],
        baseline_name: "staying",
        groups: &[&[("staying", &["--stay"]), ("travelling", &[])]],
    },
    Program {
        name: "timers",
        about: "5 maps with a 50 ms tick, each with the waiting timers and 100 players who speak once a tick, beside 5 \
                control maps with none waiting. With cooldowns, 10 timers are set and 10 fire in every tick",
        columns: &[
            Column { key: "tick_to_control", heading: "Tick over control's", decimals: 3 },
            Column { key: "tick_us", heading: "Tick, µs", decimals: 1 },
            Column { key: "control_tick_us", heading: "Control's tick, µs", decimals: 1 },
            SERVER_CPU,
        ],
        baseline_name: "none waiting",
        groups: &[
            &[("none waiting", &["--timers", "0"]), ("100,000 waiting", &[])],
            &[
                ("cooldowns, none waiting", &["--cooldowns", "--timers", "0"]),
                ("cooldowns, 100,000 waiting", &["--cooldowns"]),
            ],
        ],
    },
    Program {
        name: "sleeping",
        about: "10,000 empty maps",
        columns: &[
            Column { decimals: 5, ..SERVER_CPU },
            Column { key: "memory_mib", heading: "Memory, MiB", decimals: 1 },
            Column { key: "bytes_per_map", heading: "Bytes a map", decimals: 0 },
            Column { key: "ticks_per_sec", heading: "Ticks a second", decimals: 0 },
        ],
        baseline_name: "awake",
        groups: &[&[("awake", &["--awake"]), ("asleep", &[])]],
    },
    Program {
        name: "topic",
        about: "Messages of 16 bytes to all of 10,000 players on 200 maps",
        columns: &[
            SERVER_CPU,
            Column { key: "busy", heading: "In ticks, cores", decimals: 3 },
            Column { key: "deliveries_per_sec", heading: "Deliveries a second", decimals: 0 },
            Column { key: "writes_per_sec", heading: "Writes a second", decimals: 0 },
            Column { key: "nats_per_sec", heading: "NATS messages a second", decimals: 0 },
            LOAD_CPU,
        ],
        baseline_name: "broadcast",
        groups: &[
            &[
                ("broadcast, 10 a second", &["--broadcast", "--rate", "10"]),
                ("topic, 10 a second", &["--rate", "10"]),
                ("topic from another shard, 10 a second", &["--abroad", "--rate", "10"]),
            ],
            &[
                ("broadcast, 1,000 a second", &["--broadcast", "--rate", "1000"]),
                ("topic, 1,000 a second", &["--rate", "1000"]),
            ],
        ],
    },
    Program {
        name: "crossing",
        about: "Guests on three shards, each moving to another shard once a second, with PostgreSQL, NATS and the bots on \
                the same machine. The time is from TRAVEL to WELCOME",
        columns: &[
            Column { key: "p99_ms", heading: "p99, ms", decimals: 0 },
            Column { key: "p50_ms", heading: "p50, ms", decimals: 0 },
            Column { key: "moves_per_sec", heading: "Moves a second", decimals: 0 },
            Column { key: "shards_cpu", heading: "All shards, cores", decimals: 3 },
            Column { key: "postgres_cpu", heading: "PostgreSQL, cores", decimals: 3 },
            Column { key: "nats_cpu", heading: "NATS, cores", decimals: 3 },
        ],
        baseline_name: "200",
        groups: &[&[("200 players", &[]), ("1,000 players", &["--players", "1000"])]],
    },
    Program {
        name: "testkit",
        about: "An hour of the demo in the test kit, with 10 players who each speak once a second and travel once \
                a minute",
        columns: &[
            Column { key: "wall_ms", heading: "Wall time, ms", decimals: 0 },
            Column { key: "ticks", heading: "Ticks", decimals: 0 },
            Column { key: "messages", heading: "Messages checked", decimals: 0 },
        ],
        baseline_name: "idle",
        groups: &[&[("idle", &["--idle"]), ("playing", &[])]],
    },
    Program {
        name: "linda",
        about: "50 connections that each put and take 32 bytes on a key of their own, with so many operations in flight",
        columns: &[
            Column { key: "pairs_per_cpu_sec", heading: "Pairs a CPU second", decimals: 0 },
            Column { key: "pairs_per_sec", heading: "Pairs a second", decimals: 0 },
            SERVER_CPU,
            LOAD_CPU,
        ],
        baseline_name: "Redis",
        groups: &[
            &[("Redis, depth 64", &["--server", "redis"]), ("mapbound, depth 64", &[])],
            &[("Redis, depth 1", &["--server", "redis", "--depth", "1"]), ("mapbound, depth 1", &["--depth", "1"])],
        ],
    },
    Program {
        name: "tuples",
        about: "A scene that puts and takes 2,000 tuples of 32 bytes in each 10 ms tick",
        columns: &[
            Column { key: "ns", heading: "CPU a pair, ns", decimals: 0 },
            Column { key: "scene_ns", heading: "Of that in ticks, ns", decimals: 0 },
        ],
        baseline_name: "no waiters",
        groups: &[
            &[("by id", &["--one-core"]), ("by id, 100,000 waiters", &["--one-core", "--waiters", "100000"])],
            &[("by name", &["--one-core", "--named"])],
            &[("by id, on two cores", &[])],
        ],
    },
    Program {
        name: "linda-plaza",
        about: "3,000 players on 30 plazas, each speaking 10 times a second, beside 50 Linda connections at depth 2,048",
        columns: &[
            Column { key: "p99_ms", heading: "p99, ms", decimals: 0 },
            Column { key: "p50_ms", heading: "p50, ms", decimals: 0 },
            SERVER_CPU,
            Column { key: "pairs_per_sec", heading: "Pairs a second", decimals: 0 },
        ],
        baseline_name: "quiet",
        groups: &[&[("quiet", &["--quiet"]), ("saturated", &[])]],
    },
    Program {
        name: "crowd",
        about: "One open map with 100 players to a view circle, each sending 10 moves a second. The time is from a \
                move to a neighbour seeing it",
        columns: &[SERVER_CPU, BYTES_EACH, Column { key: "p99_ms", heading: "p99, ms", decimals: 0 }, LOAD_CPU],
        baseline_name: "Colyseus",
        groups: &[
            // The JIT compiler needs longer to settle.
            &[("Colyseus, 500", &["--colyseus", "--warm", "5"]), ("mapbound, 500", &[])],
            &[("mapbound, 5,000", &["--players", "5000"])],
        ],
    },
    Program {
        name: "crowd-spot",
        about: "2,000 players who all see each other, each sending 10 moves a second and sent at most 32,000 bytes",
        columns: &[
            SERVER_CPU,
            Column { key: "tick_ms", heading: "Mean tick, ms", decimals: 1 },
            Column { key: "overruns", heading: "Overruns", decimals: 0 },
            Column { key: "skipped", heading: "Skipped ticks", decimals: 0 },
            BYTES_EACH,
            LOAD_CPU,
        ],
        baseline_name: "itself",
        // It takes some seconds at this rate to tell everyone of everyone.
        groups: &[&[("mapbound", &["--warm", "5"])]],
    },
    Program {
        name: "trades",
        about: "Trades between random pairs of 10,000 characters of 256 bytes, on a file with full fsync. The time is \
                from a client's request to its hearing that the trade is durable, or that of one SQLite transaction",
        columns: &[
            Column { key: "trades_per_sec", heading: "Trades a second", decimals: 0 },
            Column { key: "p50_ms", heading: "p50, ms", decimals: 1 },
            Column { key: "p99_ms", heading: "p99, ms", decimals: 1 },
            Column { key: "commits_per_sec", heading: "Transactions a second", decimals: 0 },
            SERVER_CPU,
        ],
        baseline_name: "SQLite alone",
        groups: &[&[
            ("SQLite, a transaction a trade", &["--sqlite"]),
            ("mapbound, 20,000 offered", &[]),
            ("mapbound, 40,000 offered", &["--rate", "40000"]),
            ("mapbound, 8 in flight a client", &["--in-flight", "8"]),
            ("mapbound on PostgreSQL, 20,000 offered", &["--postgres"]),
            ("mapbound on PostgreSQL, 40,000 offered", &["--postgres", "--rate", "40000"]),
        ]],
    },
    Program {
        name: "shutdown",
        about: "Stopping a shard with 10,000 connected players, each with a changed character of 2 KiB",
        columns: &[
            Column { key: "stop_ms", heading: "Time to stop, ms", decimals: 0 },
            Column { key: "store_mib", heading: "Store, MiB", decimals: 1 },
        ],
        baseline_name: "itself",
        groups: &[&[("mapbound", &[])]],
    },
    Program {
        name: "logins",
        about: "10,000 clients that connect, show a token (HS256) and enter a map with a stored character of 256 bytes",
        columns: &[
            Column { key: "first_per_sec", heading: "First logins a second", decimals: 0 },
            Column { key: "returning_per_sec", heading: "Returning logins a second", decimals: 0 },
        ],
        baseline_name: "itself",
        groups: &[&[("mapbound", &[])]],
    },
    Program {
        name: "autosave",
        about: "At least 150 ticks of the crowd of 5,000, each walker with its position in a character of 256 bytes",
        columns: &[
            Column { key: "p99_tick_ms", heading: "p99 tick, ms", decimals: 1 },
            Column { key: "p50_tick_ms", heading: "p50 tick, ms", decimals: 1 },
            Column { key: "saves_per_sec", heading: "Saves a second", decimals: 0 },
            SERVER_CPU,
        ],
        baseline_name: "no store",
        groups: &[&[("no store", &["--no-store"]), ("autosave every 30 s", &[])]],
    },
];

/// A variant's label and arguments.
type Row = (&'static str, &'static [&'static str]);

pub struct Program {
    /// The name of the benchmark, and of its subcommand.
    pub name: &'static str,
    /// What is measured, in a line with no full stop.
    pub about: &'static str,
    /// The figures shown. The first is the one that variants are compared by.
    pub columns: &'static [Column],
    /// What the ratio's heading calls the baselines.
    pub baseline_name: &'static str,
    /// The variants. The first of each group is that group's baseline.
    pub groups: &'static [&'static [Row]],
}

impl Program {
    pub fn benchmark(&self, executable: &Path, span: Duration) -> Benchmark {
        let variant = |&(label, arguments): &Row, baseline| {
            let (executable, name) = (executable.to_owned(), self.name);
            let measure = move || {
                let mut command = Command::new(&executable);
                command.arg(name).args(arguments).arg("--secs").arg(span.as_secs_f64().to_string());
                Process::spawn(command, None)?.figures(span)
            };
            Variant { label: label.to_owned(), baseline, measure: Box::new(measure) }
        };
        let mut variants = Vec::new();
        for group in self.groups {
            let baseline = variants.len();
            variants.extend(group.iter().map(|row| variant(row, baseline)));
        }
        Benchmark {
            name: self.name.to_owned(),
            about: self.about.to_owned(),
            columns: self.columns,
            baseline_name: self.baseline_name.to_owned(),
            variants,
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_judged_by_its_exit_status_and_its_last_line() {
        let program = Program {
            name: "-c",
            about: "Prints the seconds that it was given",
            columns: &[Column { key: "secs", heading: "Seconds", decimals: 1 }],
            baseline_name: "good",
            groups: &[&[
                ("good", &[r#"echo starting; echo "{\"secs\": $1, \"note\": \"text\"}""#]),
                ("failing", &[r#"echo '{"secs": 1}'; echo 2 ticks were lost >&2; exit 1"#]),
                ("garbled", &["echo done"]),
            ]],
        };
        let runs = program.benchmark(Path::new("sh"), Duration::from_millis(1500)).run(1).concat();
        assert_eq!(runs[0], Ok([("secs".to_owned(), 1.5)].into()));
        assert!(runs[1].as_ref().unwrap_err().ends_with("2 ticks were lost"), "{runs:?}");
        assert!(runs[2].as_ref().unwrap_err().contains("not a JSON object"), "{runs:?}");
    }

    #[test]
    fn each_variant_is_compared_with_the_first_of_its_group() {
        let topic = PROGRAMS.iter().find(|program| program.name == "topic").unwrap();
        let variants = topic.benchmark(Path::new("topic"), Duration::ZERO).variants;
        assert_eq!(variants.iter().map(|variant| variant.baseline).collect::<Vec<_>>(), [0, 0, 0, 3, 3]);
    }
}
