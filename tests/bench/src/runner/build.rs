//! Builds the programs that a benchmark runs.

use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const CRATE_FOLDER: &str = env!("CARGO_MANIFEST_DIR");
const JAR_FOLDER: &str = "/usr/share/java";
const NETTY_JARS: [&str; 6] =
    ["jctools-core", "netty-buffer", "netty-codec", "netty-common", "netty-resolver", "netty-transport"];

/// The workspace's binaries that the benchmarks ask for. One call to cargo builds them all, so they link side by side.
pub struct Binaries {
    /// Where they are copied to, so that their paths are known before cargo has run.
    pub folder: PathBuf,
    wanted: BTreeSet<&'static str>,
}

impl Binaries {
    pub fn new() -> Result<Self> {
        Ok(Self { folder: std::env::current_exe()?.with_file_name("bench-programs"), wanted: BTreeSet::new() })
    }

    /// Where the binary will be after [`Self::build`].
    pub fn want(&mut self, name: &'static str) -> PathBuf {
        self.wanted.insert(name);
        self.folder.join(name)
    }

    /// Builds in release all that are wanted.
    pub fn build(self) -> Result<()> {
        if self.wanted.is_empty() {
            return Ok(());
        }
        let built = cargo_build(&self.wanted)?;
        fs::create_dir_all(&self.folder).with_context(|| format!("cannot make {}", self.folder.display()))?;
        for name in self.wanted {
            let from = built.iter().find(|path| path.ends_with(name));
            let (from, to) =
                (from.with_context(|| format!("cargo named no executable for {name}"))?, self.folder.join(name));
            // One that is running cannot be overwritten.
            let _ = fs::remove_file(&to);
            fs::copy(from, &to).with_context(|| format!("cannot write {}", to.display()))?;
        }
        Ok(())
    }
}

fn cargo_build(names: &BTreeSet<&str>) -> Result<Vec<PathBuf>> {
    let flags: Vec<_> = names.iter().flat_map(|name| ["--bin", name]).collect();
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--release", "--message-format=json-render-diagnostics"])
        .args(&flags)
        .current_dir(Path::new(CRATE_FOLDER).join("../.."))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "`cargo build --release {}` failed", flags.join(" "));
    let executable = |line: &str| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(executable).collect())
}

/// Installs the `ws` peer in a folder beside the runner, and returns its script.
pub fn node_ws() -> Result<String> {
    let script = ("plaza.js", include_str!("../../ws/plaza.js"));
    let folder = crate::node::install("ws-peer", include_str!("../../ws/package.json"), &[script])
        .context("cannot install the ws peer; you can leave node out of --servers")?;
    Ok(folder.join(script.0).display().to_string())
}

/// Compiles the Netty peer into a folder beside the runner, and returns the class path that runs it.
pub fn netty() -> Result<String> {
    let jars = netty_jars(Path::new(JAR_FOLDER))?;
    let classes = std::env::current_exe()?.with_file_name("netty-peer");
    let status = Command::new("javac")
        .args(["-cp", &jars, "-d"])
        .args([&classes, &Path::new(CRATE_FOLDER).join("netty/Plaza.java")])
        .status()
        .context("cannot run javac; install Debian's default-jdk-headless, or leave netty out of --servers")?;
    ensure!(status.success(), "javac could not compile the Netty peer");
    Ok(format!("{jars}:{}", classes.display()))
}

/// Compiles one of the C programs in `enet` into the runner's folder, and returns its path.
pub fn enet(name: &str) -> Result<PathBuf> {
    let program = std::env::current_exe()?.with_file_name(format!("enet-{name}"));
    let status = Command::new("cc")
        .args(["-O2", "-Wall", "-Wextra", "-o"])
        .args([&program, &Path::new(CRATE_FOLDER).join(format!("enet/{name}.c"))])
        .arg("-lenet")
        .status()
        .context("cannot run cc; install Debian's gcc")?;
    ensure!(status.success(), "cc could not compile enet/{name}.c, which needs Debian's libenet-dev");
    Ok(program)
}

fn netty_jars(folder: &Path) -> Result<String> {
    let jars = NETTY_JARS.map(|name| format!("{}/{name}.jar", folder.display()));
    for jar in &jars {
        ensure!(
            Path::new(jar).exists(),
            "the Netty peer needs {jar}; install Debian's libnetty-java, or leave netty out of --servers"
        );
    }
    Ok(jars.join(":"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_netty_names_the_package_to_install() {
        let error = netty_jars(tempfile::tempdir().unwrap().path()).unwrap_err();
        assert!(error.to_string().contains("libnetty-java"), "{error}");
    }
}
