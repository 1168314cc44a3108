//! Runs the Rust blocks of the manual as doctests.
//!
//! A block's `main` is run, so mark one that serves or connects `rust,no_run`. A block's `#[test]` functions are
//! run only if it is marked `rust,test_harness`.

/// Makes a module of each page, so that a failure names the page.
macro_rules! pages {
    ($($module:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $module {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    accounts: "docs/accounts.md",
    admin: "docs/admin.md",
    architecture: "docs/architecture.md",
    bandwidth: "docs/bandwidth.md",
    benchmarks: "docs/benchmarks.md",
    bots: "docs/bots.md",
    browser: "docs/browser.md",
    client: "docs/client.md",
    cluster: "docs/cluster.md",
    configuration: "docs/configuration.md",
    contributing: "docs/contributing.md",
    demo: "docs/demo.md",
    deployment: "docs/deployment.md",
    enet: "docs/enet.md",
    entities: "docs/entities.md",
    guide: "docs/guide.md",
    javascript: "docs/javascript.md",
    linda_clients: "docs/linda-clients.md",
    linda: "docs/linda.md",
    maps: "docs/maps.md",
    resume: "docs/resume.md",
    saving: "docs/saving.md",
    store: "docs/store.md",
    testing: "docs/testing.md",
    view_format: "docs/view-format.md",
    websocket_tls: "docs/websocket-tls.md",
    wire_format: "docs/wire-format.md",
}

#[cfg(test)]
mod tests {
    use super::PAGES;
    use std::fs;
    use std::path::{Path, PathBuf};

    fn root() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
    }

    #[test]
    fn every_page_is_included() {
        let docs = fs::read_dir(root().join("docs")).unwrap();
        let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
        let pages = docs.chain(["README.md".into()]).filter(|page| page.ends_with(".md"));
        let missing: Vec<_> = pages.filter(|page| !PAGES.contains(&page.as_str())).collect();
        assert!(missing.is_empty(), "add {missing:?} to `pages!` in tests/docs/src/lib.rs");
    }

    #[test]
    fn no_example_is_skipped_in_silence() {
        for page in PAGES {
            let text = fs::read_to_string(root().join(page)).unwrap();
            for (marks, code) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
                assert!(!marks.contains("ignore"), "{page} has an ignored block; make it complete");
                let runs_tests = marks.contains("test_harness") && !marks.contains("no_run");
                assert!(runs_tests || !code.contains("#[test]"), "mark the tests in {page} `rust,test_harness`");
            }
        }
    }
}
