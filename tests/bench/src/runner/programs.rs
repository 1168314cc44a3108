//! Benchmarks that are one program, run with different arguments. It places its own processes on cores.
//!
//! To add one, make it a subcommand of `src/bin/trial` and list it in [`PROGRAMS`]. It is started in a scratch folder
//! with a variant's arguments and then `--secs SECONDS`. It ends its output with one line that holds
//! a JSON object of numbers, or exits non-zero, with the reason on stderr, if its own checks fail.
//! [`crate::program`] has what they share.

use super::benchmark::Column;
use super::program::Program;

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
        groups: &[&[("1 scene thread", "--scene-threads 1"), ("2 scene threads", "--scene-threads 2")]],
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
        groups: &[&[("staying", "--stay"), ("travelling", "")]],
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
            &[("none waiting", "--timers 0"), ("100,000 waiting", "")],
            &[("cooldowns, none waiting", "--cooldowns --timers 0"), ("cooldowns, 100,000 waiting", "--cooldowns")],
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
        groups: &[&[("awake", "--awake"), ("asleep", "")]],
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
                ("broadcast, 10 a second", "--broadcast --rate 10"),
                ("topic, 10 a second", "--rate 10"),
                ("topic from another shard, 10 a second", "--abroad --rate 10"),
            ],
            &[("broadcast, 1,000 a second", "--broadcast --rate 1000"), ("topic, 1,000 a second", "--rate 1000")],
        ],
    },
    Program {
        name: "shapes",
        about: "Workloads that differ from towns (3,000 players on 30 maps, each broadcasting 16 bytes 10 times a second, \
                over TCP and at 10 Hz). For 60 kB, 40 players on 10 maps send 4 times a second",
        columns: &[SERVER_CPU, Column { key: "p99_ms", heading: "p99, ms", decimals: 0 }, LOAD_CPU],
        baseline_name: "towns, or to TCP",
        groups: &[
            &[
                ("towns", ""),
                ("2 players", "--players 2 --maps 1"),
                ("5,000 on one map, 0.4 a second", "--players 5000 --maps 1 --rate 0.4"),
                ("2,000 maps of 2", "--players 4000 --maps 2000"),
                ("8 bytes", "--bytes 8"),
                ("1,000 at 20 Hz", "--players 1000 --maps 10 --hz 20 --rate 20"),
                ("1,000 at 60 Hz", "--players 1000 --maps 10 --hz 60 --rate 60"),
                ("private, on the map", "--to neighbour"),
                ("private, across maps", "--to name"),
            ],
            &[
                ("60 kB, TCP", "--players 40 --maps 10 --bytes 60000 --rate 4"),
                ("60 kB, WebSocket", "--players 40 --maps 10 --bytes 60000 --rate 4 --via ws"),
                ("60 kB, TLS", "--players 40 --maps 10 --bytes 60000 --rate 4 --via tls"),
                ("60 kB, ENet", "--players 40 --maps 10 --bytes 60000 --rate 4 --via enet"),
                ("60 kB, resumable", "--players 40 --maps 10 --bytes 60000 --rate 4 --resume"),
            ],
        ],
    },
    Program {
        name: "storms",
        about: "Guests who all connect and log in at once, and later all leave at once",
        columns: &[
            Column { key: "login_us", heading: "CPU a login, µs", decimals: 0 },
            Column { key: "login_secs", heading: "All in, s", decimals: 2 },
            Column { key: "leave_us", heading: "CPU a leave, µs", decimals: 0 },
            Column { key: "leave_secs", heading: "All gone, s", decimals: 2 },
        ],
        baseline_name: "1,500",
        groups: &[&[
            ("1,500, TCP", "--players 1500 --maps 15 --rate 0.01"),
            ("15,000, TCP", "--players 15000 --maps 150 --rate 0.01"),
            ("15,000, WebSocket", "--players 15000 --maps 150 --rate 0.01 --via ws"),
            ("15,000, TLS", "--players 15000 --maps 150 --rate 0.01 --via tls"),
            ("15,000, ENet", "--players 15000 --maps 150 --rate 0.01 --via enet"),
            ("15,000, resumable", "--players 15000 --maps 150 --rate 0.01 --resume"),
            ("15,000 on one map, TCP", "--players 15000 --maps 1 --rate 0.01 --to neighbour"),
        ]],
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
        groups: &[&[("200 players", ""), ("1,000 players", "--players 1000")]],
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
        groups: &[&[("idle", "--idle"), ("playing", "")]],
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
            &[("Redis, depth 64", "--server redis"), ("mapbound, depth 64", "")],
            &[("Redis, depth 1", "--server redis --depth 1"), ("mapbound, depth 1", "--depth 1")],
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
            &[("by id", "--one-core"), ("by id, 100,000 waiters", "--one-core --waiters 100000")],
            &[("by name", "--one-core --named")],
            &[("by id, on two cores", "")],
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
        groups: &[&[("quiet", "--quiet"), ("saturated", "")]],
    },
    Program {
        name: "crowd",
        about: "One open map with 100 players to a view circle, each sending 10 moves a second. The time is from a \
                move to a neighbour seeing it",
        columns: &[SERVER_CPU, BYTES_EACH, Column { key: "p99_ms", heading: "p99, ms", decimals: 0 }, LOAD_CPU],
        baseline_name: "Colyseus",
        groups: &[
            // The JIT compiler needs longer to settle.
            &[("Colyseus, 500", "--colyseus --warm 5"), ("mapbound, 500", "")],
            &[("mapbound, 5,000", "--players 5000")],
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
        groups: &[&[("mapbound", "--warm 5")]],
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
            ("SQLite, a transaction a trade", "--sqlite"),
            ("mapbound, 20,000 offered", ""),
            ("mapbound, 40,000 offered", "--rate 40000"),
            ("mapbound, 8 in flight a client", "--in-flight 8"),
            ("mapbound on PostgreSQL, 20,000 offered", "--postgres"),
            ("mapbound on PostgreSQL, 40,000 offered", "--postgres --rate 40000"),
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
        groups: &[&[("mapbound", "")]],
    },
    Program {
        name: "logins",
        about: "10,000 clients that connect, show a token (HS256) and enter a map with a stored character of 256 bytes",
        columns: &[
            Column { key: "first_per_sec", heading: "First logins a second", decimals: 0 },
            Column { key: "returning_per_sec", heading: "Returning logins a second", decimals: 0 },
        ],
        baseline_name: "SQLite",
        groups: &[&[("SQLite", ""), ("PostgreSQL", "--postgres")]],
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
        groups: &[&[("no store", "--no-store"), ("autosave every 30 s", "")]],
    },
];
