//! The files that commands read and write.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};

use crate::scenario::find_files;

/// The scenario files under `paths` whose path contains `filter`. Finding none is an error.
pub(super) fn select(paths: &[PathBuf], filter: Option<&str>) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(find_files(path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    let found = files.len();
    files.retain(|file| file.to_string_lossy().contains(filter.unwrap_or_default()));
    match (files.len(), filter) {
        (0, Some(filter)) if found > 0 => {
            bail!("none of the {found} scenario files has `{filter}` in its path")
        }
        (0, _) => bail!("there is no .toml file at the given paths"),
        _ => Ok(files),
    }
}

/// Writes a report and makes its folder, with an error that names the file.
pub(super) fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}
