//! Builds the programs that a benchmark runs.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const CRATE_FOLDER: &str = env!("CARGO_MANIFEST_DIR");
const JAR_FOLDER: &str = "/usr/share/java";
const NETTY_JARS: [&str; 6] =
    ["jctools-core", "netty-buffer", "netty-codec", "netty-common", "netty-resolver", "netty-transport"];

/// Builds one of the workspace's binaries in release, and returns its path.
pub fn binary(name: &str) -> Result<PathBuf> {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--release", "--message-format=json-render-diagnostics", "--bin", name])
        .current_dir(Path::new(CRATE_FOLDER).join("../.."))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "`cargo build --release --bin {name}` failed");
    let executable = |line: &str| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    let messages = String::from_utf8_lossy(&output.stdout);
    messages.lines().rev().find_map(executable).with_context(|| format!("cargo named no executable for {name}"))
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
