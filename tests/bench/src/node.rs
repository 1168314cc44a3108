//! Installs the peers that run on Node.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const REMEDY: &str = "this peer needs Node 26 or later, with npm; get it from https://nodejs.org";

/// Puts a peer in the folder `name` beside this program. Its packages are fetched only when the manifest has changed.
pub fn install(name: &str, manifest: &str, scripts: &[(&str, &str)]) -> Result<PathBuf> {
    Command::new("node").arg("--version").output().context(REMEDY)?;
    let folder = std::env::current_exe()?.with_file_name(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    scripts.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let installed = folder.join("node_modules/.installed.json");
    if fs::read_to_string(&installed).ok().as_deref() != Some(manifest) {
        fetch_packages(&folder, manifest)?;
        fs::write(installed, manifest)?;
    }
    Ok(folder)
}

fn fetch_packages(folder: &Path, manifest: &str) -> Result<()> {
    fs::write(folder.join("package.json"), manifest)?;
    let mut npm = Command::new("npm");
    npm.args(["install", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]).current_dir(folder);
    let output = npm.output().context(REMEDY)?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`npm install` failed in {}: {log}", folder.display());
    Ok(())
}
