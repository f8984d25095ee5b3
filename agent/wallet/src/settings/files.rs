//! The wallet's own files: owner-only when written, bounded when read.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io::{self, Read},
    path::Path,
};

use stellarsight_x402::text;

/// For an env file or a key file.
const TEXT_BYTES_MAX: u64 = 1024 * 1024;

/// Options that open a file for writing, and create it readable by its owner alone.
pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// A small UTF-8 file, without its byte-order mark.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?.take(TEXT_BYTES_MAX + 1);
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    if file.limit() == 0 {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    if text.starts_with('\u{FEFF}') {
        text.remove(0);
    }
    Ok(text)
}

/// A path for a message. People paste a seed where a path belongs, so each part is redacted.
pub(crate) fn show(path: &Path) -> String {
    let path = path.display().to_string();
    path.split('/').map(text::redact).collect::<Vec<_>>().join("/")
}
