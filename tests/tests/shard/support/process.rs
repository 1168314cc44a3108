//! A game's command line, run as a child that cannot outlive its test.

use super::{Listening, wait_for};
use std::fs::{self, File};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

pub const DEMO: &str = env!("CARGO_BIN_EXE_test-demo");
pub const LAB: &str = env!("CARGO_BIN_EXE_test-lab");
pub const CHAT: &str = env!("CARGO_BIN_EXE_test-chat");

/// A command whose arguments are the words of `line`, with nothing from the test's environment.
pub fn command(program: &str, line: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().args(line.split_whitespace());
    command
}

/// Starts `serve` on a free port with short ticks and `flags`, and waits until it listens.
#[track_caller]
pub fn serve(program: &str, flags: &str) -> Process {
    // Few enough connections for any descriptor limit, so that the log holds no warning about it.
    let usual = "serve --listen 127.0.0.1:0 --set maps.default.tick=10ms --set limits.connections_max=500";
    let process = Process::spawn(&mut command(program, &format!("{usual} {flags}")));
    process.address();
    process
}

pub struct Process {
    child: Child,
    folder: TempDir,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        command.current_dir(&folder).stdin(Stdio::null()).stdout(file("stdout")).stderr(file("stderr"));
        Self { child: command.spawn().unwrap(), folder }
    }

    pub fn stdout(&self) -> String {
        self.whole_lines("stdout")
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        self.whole_lines("stderr")
    }

    fn whole_lines(&self, name: &str) -> String {
        let mut bytes = fs::read(self.folder.path().join(name)).unwrap();
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
        String::from_utf8(bytes).unwrap()
    }

    /// The lines of the log that hold `text`.
    pub fn logged(&self, text: &str) -> Vec<String> {
        self.log().lines().filter(|line| line.contains(text)).map(str::to_owned).collect()
    }

    /// Waits for a line of the log that holds `text`.
    #[track_caller]
    pub fn await_log(&self, text: &str) -> String {
        wait_for(&format!("`{text}` in the log"), || self.logged(text).into_iter().next())
    }

    /// The addresses that it has printed so far.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.stdout().lines().filter_map(|line| line.strip_prefix("listening on tcp://")?.parse().ok()).collect()
    }

    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for it to exit, and gives its status.
    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        self.wait_within(super::PATIENCE)
    }

    #[track_caller]
    pub fn wait_within(&mut self, patience: std::time::Duration) -> i32 {
        let status = super::wait_within(patience, "the process to exit", || self.child.try_wait().unwrap());
        status.code().expect("an exit, not death by a signal")
    }

    /// Stops it in good order, after which its log is complete.
    #[track_caller]
    pub fn stop(&mut self) {
        self.signal("TERM");
        assert_eq!(self.wait(), 0);
    }
}

#[cfg(target_os = "linux")]
impl Process {
    /// The CPU time of all its threads.
    pub fn cpu(&self) -> std::time::Duration {
        cpu_of(self.child.id(), 2)
    }

    /// How often its threads have left a CPU, which each wake-up ends in.
    #[allow(dead_code, reason = "each test binary uses a part of this module")]
    pub fn switches(&self) -> u64 {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        let all: String = threads.map(|it| fs::read_to_string(it.unwrap().path().join("status")).unwrap()).collect();
        all.lines().filter_map(|line| line.split_once("ctxt_switches:")?.1.trim().parse::<u64>().ok()).sum()
    }

    /// The most memory that it has had in RAM.
    pub fn peak_bytes(&self) -> usize {
        self.memory("VmHWM:")
    }

    /// The bytes of the line of its status that starts with `label`.
    pub fn memory(&self, label: &str) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kib = status.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
        kib.unwrap().parse::<usize>().unwrap() << 10
    }

    #[allow(dead_code, reason = "each test binary uses a part of this module")]
    pub fn descriptors(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.child.id())).unwrap().count()
    }
}

/// The sum of a process's first `times`: its own in user and kernel mode, and then those of its ended children.
#[cfg(target_os = "linux")]
pub fn cpu_of(process: u32, times: usize) -> std::time::Duration {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(times);
    // Linux counts these in hundredths of a second, whatever its own clock rate.
    std::time::Duration::from_millis(10 * times.map(|it| it.parse::<u64>().unwrap()).sum::<u64>())
}

impl Listening for Process {
    #[track_caller]
    fn address(&self) -> SocketAddr {
        wait_for("the shard to print its address", || self.addresses().first().copied())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            let start = |text: String| text.split_inclusive('\n').take(20).collect::<String>();
            eprintln!("--- its output ---\n{}--- its log ---\n{}", start(self.stdout()), start(self.log()));
        }
    }
}
