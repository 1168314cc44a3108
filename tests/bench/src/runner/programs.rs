//! Benchmarks that are one program, run with different arguments and free to use every core.
//!
//! To add one, write `src/bin/NAME.rs` and list it in [`PROGRAMS`]. It is started in a scratch folder
//! with a variant's arguments and then `--secs SECONDS`. It ends its output with one line that holds
//! a JSON object of numbers, or exits non-zero, with the reason on stderr, if its own checks fail.

use super::benchmark::{Benchmark, Column, Variant};
use super::process::Process;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

pub const PROGRAMS: &[Program] = &[Program {
    name: "heavy",
    about: "16 maps whose ticks are saturated with game logic, each moving 1,500 monsters that react to each other",
    columns: &[
        Column { key: "moves_per_sec", heading: "Moves a second", decimals: 0 },
        Column { key: "tick_ms", heading: "Tick, ms", decimals: 2 },
        Column { key: "busy", heading: "Share of time in ticks", decimals: 2 },
    ],
    variants: &[("1 scene thread", &["--scene-threads", "1"]), ("2 scene threads", &["--scene-threads", "2"])],
}];

pub struct Program {
    /// The name of the benchmark, and of its binary.
    pub name: &'static str,
    /// What is measured, in a line with no full stop.
    pub about: &'static str,
    /// The figures shown. The first is the one that variants are compared by.
    pub columns: &'static [Column],
    /// Each variant's label and arguments. The first is the baseline.
    pub variants: &'static [(&'static str, &'static [&'static str])],
}

impl Program {
    pub fn benchmark(&self, executable: &Path, span: Duration) -> Benchmark {
        let variant = |&(label, arguments): &(&str, &'static [&str])| {
            let executable = executable.to_owned();
            let measure = move || {
                let mut command = Command::new(&executable);
                command.args(arguments).arg("--secs").arg(span.as_secs_f64().to_string());
                Process::spawn(command, None)?.figures(span)
            };
            Variant { label: label.to_owned(), baseline: 0, measure: Box::new(measure) }
        };
        Benchmark {
            name: self.name.to_owned(),
            about: self.about.to_owned(),
            columns: self.columns,
            baseline_name: self.variants[0].0.to_owned(),
            variants: self.variants.iter().map(variant).collect(),
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_judged_by_its_exit_status_and_its_last_line() {
        let program = Program {
            name: "shell",
            about: "Prints the seconds that it was given",
            columns: &[Column { key: "secs", heading: "Seconds", decimals: 1 }],
            variants: &[
                ("good", &["-c", r#"echo starting; echo "{\"secs\": $1, \"note\": \"text\"}""#]),
                ("failing", &["-c", r#"echo '{"secs": 1}'; echo 2 ticks were lost >&2; exit 1"#]),
                ("garbled", &["-c", "echo done"]),
            ],
        };
        let runs = program.benchmark(Path::new("sh"), Duration::from_millis(1500)).run(1).concat();
        assert_eq!(runs[0], Ok([("secs".to_owned(), 1.5)].into()));
        assert!(runs[1].as_ref().unwrap_err().ends_with("2 ticks were lost"), "{runs:?}");
        assert!(runs[2].as_ref().unwrap_err().contains("not a JSON object"), "{runs:?}");
    }
}
