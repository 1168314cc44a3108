//! Finds the mapbound that a new game depends on, since the crates are on no registry.

use mapbound::Result;
use mapbound::anyhow::{Context as _, bail, ensure};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 5] = ["mapbound", "mapbound-client", "mapbound-derive", "mapbound-protocol", "mapbound-scene"];
const REMEDY: &str = "name a checkout or a git URL with --source";

/// A copy of mapbound, as a manifest names it.
pub(super) struct Source {
    place: String,
    /// The keys of the dependency that say where it is.
    pub(super) dependency: String,
    /// What the manifest needs at its end.
    pub(super) patches: String,
    /// Where its lock file would be.
    pub(super) lock: Option<PathBuf>,
}

impl Source {
    /// What `--source` names.
    pub(super) fn named(text: &str) -> Result<Self> {
        if text.contains("://") {
            let (url, revision) = text.split_once('#').map_or((text, None), |(url, revision)| (url, Some(revision)));
            return Self::git(url.trim_start_matches("git+"), revision);
        }
        if let Some((host, path)) = text.split_once(':').filter(|it| it.0.contains('@') && !Path::new(text).exists()) {
            bail!("Cargo needs this URL in full, as ssh://{host}/{path}");
        }
        Self::folder(Path::new(text))
    }

    /// What the command at `binary` was installed from, given the folder of its crate when it was built.
    pub(super) fn of_command(built_in: &Path, binary: &Path) -> Result<Self> {
        let root = built_in.parent().unwrap_or(built_in);
        let gone =
            |place: &dyn fmt::Display| format!("this command was installed from {place}, which is gone; {REMEDY}");
        // `cargo install --git` builds in CARGO_HOME/git/checkouts/REPOSITORY/REVISION, which Cargo may delete.
        let Some(checkouts) = root.ancestors().nth(2).filter(|it| it.ends_with("git/checkouts")) else {
            return Self::folder(root).with_context(|| gone(&root.display()));
        };
        let short_revision = root.file_name().unwrap_or_default().to_string_lossy();
        let mut install_roots = [binary, checkouts].into_iter().filter_map(|it| it.ancestors().nth(2));
        let Some((url, revision)) = install_roots.find_map(|it| installed_from(it, &short_revision)) else {
            bail!("this command was installed from git, but Cargo's record of the URL is not beside it; {REMEDY}");
        };
        let source = Self::git(&url, Some(&revision)).with_context(|| gone(&url))?;
        Ok(Self { lock: Some(root.join("Cargo.lock")), ..source })
    }

    fn git(url: &str, revision: Option<&str>) -> Result<Self> {
        // Cargo judges any other URL when it fetches.
        if let Some(path) = url.strip_prefix("file://").filter(|it| it.starts_with('/') && !it.contains('%')) {
            ensure!(Path::new(path).exists(), "there is no repository at {path}");
        }
        let mut dependency = format!("git = {}", toml::Value::from(url));
        let mut place = url.to_owned();
        if let Some(revision) = revision.filter(|it| !it.is_empty()) {
            dependency += &format!(", rev = {}", toml::Value::from(revision));
            place += &format!("#{revision}");
        }
        Ok(Self { place, dependency, patches: String::new(), lock: None })
    }

    /// A checkout or a folder of unpacked crates, or the folder of the crate `mapbound` in either.
    fn folder(folder: &Path) -> Result<Self> {
        let mut root = folder.canonicalize().context("cannot open the folder")?;
        if is_crate(&root, "mapbound") {
            root.pop();
        }
        let place = root.display().to_string();
        let server = root.join("server");
        if is_crate(&server, "mapbound") {
            let lock = Some(root.join("Cargo.lock"));
            return Ok(Self { place, dependency: path_key(&server)?, patches: String::new(), lock });
        }
        ensure!(unpacked(&root, "mapbound").is_some(), "it holds no checkout of mapbound, and no mapbound-{VERSION}");
        // Packaged crates look for each other on the registry.
        let mut patches = String::from("\n[patch.crates-io]\n");
        for name in LIBRARIES {
            let library = unpacked(&root, name).with_context(|| format!("it lacks the crate {name}-{VERSION}"))?;
            patches += &format!("{name} = {{ {} }}\n", path_key(&library)?);
        }
        let lock = unpacked(&root, "mapbound").map(|it| it.join("Cargo.lock"));
        Ok(Self { place, dependency: format!("version = \"={VERSION}\""), patches, lock })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.place)
    }
}

pub(super) fn read_toml(path: &Path) -> Option<toml::Table> {
    fs::read_to_string(path).ok()?.parse().ok()
}

fn is_crate(folder: &Path, name: &str) -> bool {
    let manifest = read_toml(&folder.join("Cargo.toml"));
    manifest.as_ref().and_then(|it| it.get("package")?.get("name")?.as_str()) == Some(name)
}

/// The crate's folder, as `tar` or `cargo vendor` names it.
fn unpacked(root: &Path, name: &str) -> Option<PathBuf> {
    [root.join(format!("{name}-{VERSION}")), root.join(name)].into_iter().find(|it| is_crate(it, name))
}

fn path_key(path: &Path) -> Result<String> {
    let path = path.to_str().with_context(|| format!("a manifest cannot name {path:?}, which is not UTF-8"))?;
    Ok(format!("path = {}", toml::Value::from(path)))
}

/// The URL and revision in Cargo's list of what it has installed, whose keys are as in
/// `mapbound-cli 0.1.0 (git+URL?branch=main#REVISION)`.
fn installed_from(install_root: &Path, short_revision: &str) -> Option<(String, String)> {
    let list = read_toml(&install_root.join(".crates.toml"))?;
    let prefix = format!("{} {VERSION} (git+", env!("CARGO_PKG_NAME"));
    list.get("v1")?.as_table()?.keys().find_map(|key| {
        let (url, revision) = key.strip_circumfix(&prefix, ')')?.rsplit_once('#')?;
        let url = url.split_once('?').map_or(url, |(url, _)| url);
        revision.starts_with(short_revision).then(|| (url.to_owned(), revision.to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed(record: &str) -> Result<Source> {
        let root = tempfile::tempdir()?;
        fs::write(root.path().join(".crates.toml"), format!("v1.'mapbound-cli {VERSION} ({record})' = ['mapbound']"))?;
        Source::of_command(Path::new("/gone/git/checkouts/mapbound-1/abc1234/bin"), &root.path().join("bin/mapbound"))
    }

    #[test]
    fn a_git_install_pins_its_revision_though_cargo_has_cleared_its_cache() {
        let source = installed("git+ssh://git@example.com/mapbound.git?branch=next#abc1234ff").unwrap();
        assert_eq!(source.dependency, r#"git = "ssh://git@example.com/mapbound.git", rev = "abc1234ff""#);
    }

    #[test]
    fn a_source_that_is_gone_or_another_binarys_asks_for_the_flag() {
        let moved = Source::of_command(Path::new("/gone/mapbound/bin"), Path::new("/gone/bin/mapbound"));
        for (source, cause) in [
            (moved, "/gone/mapbound, which is gone"),
            (installed("git+file:///gone#abc1234ff"), "file:///gone, which is gone"),
            (installed("git+https://example.com/mapbound#0000000ff"), "record of the URL is not beside it"),
        ] {
            let error = source.err().unwrap().to_string();
            assert!(error.contains(cause) && error.contains("--source"), "{error}");
        }
    }
}
