//! Reading an env file or a key file.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

const TEXT_BYTES_MAX: u64 = 1024 * 1024;

/// A small UTF-8 file, without its byte-order mark. Other bytes do harm only in a value of ours.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?.take(TEXT_BYTES_MAX + 1);
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    if file.limit() == 0 {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').to_owned())
}
