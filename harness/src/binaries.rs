//! Finding the workspace's other programs.

use std::{env, path::PathBuf};

/// The program of this name beside the running one, as an install or a build leaves it.
/// A test binary lies one folder deeper, so the folder above is tried too.
pub fn locate(name: &str) -> Result<PathBuf, String> {
    let running = env::current_exe()
        .map_err(|cause| format!("cannot tell where this program is: {cause}"))?;
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let mut candidates = running.ancestors().skip(1).take(2).map(|folder| folder.join(&file));
    candidates.find(|path| path.is_file()).ok_or_else(|| {
        format!(
            "`{name}` is not beside {}; `cargo build -p {name}` puts it there",
            running.display()
        )
    })
}
