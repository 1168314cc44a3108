//! Makes a benchmark of one program that is run with different arguments.

use super::benchmark::{Benchmark, Column, Variant};
use super::process::Process;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// A variant's label and arguments.
type Row = (&'static str, &'static str);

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
                command.arg(name).args(arguments.split_whitespace()).arg("--secs").arg(span.as_secs_f64().to_string());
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
    use crate::runner::programs::PROGRAMS;

    #[test]
    fn a_program_is_judged_by_its_exit_status_and_its_last_line() {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("script");
        let text = r#"case $1 in
            good) echo starting; echo "{\"secs\": $3, \"note\": \"text\"}" ;;
            failing) echo '{"secs": 1}'; echo 2 ticks were lost >&2; exit 1 ;;
            *) echo done ;;
        esac"#;
        std::fs::write(&script, text).unwrap();
        let program = Program {
            name: script.display().to_string().leak(),
            about: "Prints the seconds that it was given",
            columns: &[Column { key: "secs", heading: "Seconds", decimals: 1 }],
            baseline_name: "good",
            groups: &[&[("good", "good"), ("failing", "failing"), ("garbled", "garbled")]],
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
