//! The JavaScript client, embedded so that a shard can serve it.

macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../js/src/", $name)))),*]
    };
}

/// The name and contents of each file of the JavaScript client. Serve them in one folder, and import `index.js`.
pub const JAVASCRIPT: &[(&str, &[u8])] = files![
    "client.js",
    "clock.js",
    "codec.js",
    "codecs.js",
    "declared.js",
    "emitter.js",
    "entity.js",
    "errors.js",
    "frames.js",
    "index.js",
    "interpolation.js",
    "link.js",
    "reader.js",
    "replay.js",
    "text.js",
    "transit.js",
    "view.js",
    "writer.js"
];

#[cfg(test)]
mod tests {
    #[test]
    fn every_source_file_is_embedded() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/js/src")).unwrap();
        let mut names: Vec<_> = folder.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, super::JAVASCRIPT.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    }
}
