//! The process's two output streams. Results go to stdout, and everything else to stderr.

use std::{
    io::{self, IsTerminal, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use serde_json::Value;
use stellarsight_core::text;
use terminal_size::{Height, Width, terminal_size_of};

use super::page::{COLUMNS, Page};

const COLUMNS_MIN: usize = 20;
/// A line that wraps could not be replaced.
const STATUS_CHARS_MAX: usize = 60;

static IS_ANSWERING: AtomicBool = AtomicBool::new(false);

pub(super) fn print(page: &Page) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    let columns = columns(io::stdout().is_terminal(), terminal_size_of(io::stdout()));
    stdout.write_all(page.styled(columns).as_bytes())?;
    stdout.flush()
}

/// Writes to stderr. Where that fails, there is nobody left to tell.
pub(super) fn tell(page: &Page) {
    let columns = columns(io::stderr().is_terminal(), terminal_size_of(io::stderr()));
    let _ = anstream::stderr().write_all(page.styled(columns).as_bytes());
}

/// A pipe has no width, unless `COLUMNS` gives it one.
fn columns(is_terminal: bool, size: Option<(Width, Height)>) -> Option<usize> {
    let measured = size.map(|(Width(columns), _)| columns.into());
    let set = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let known = [measured, set].into_iter().flatten().find(|columns| *columns >= COLUMNS_MIN);
    known.or(is_terminal.then_some(COLUMNS))
}

pub(super) fn print_bytes(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    stdout.flush()
}

/// One line in a pipe, indented on a terminal.
pub(super) fn print_json(value: &Value) -> io::Result<()> {
    let json =
        if io::stdout().is_terminal() { format!("{value:#}\n") } else { format!("{value}\n") };
    print_bytes(escape_hidden(&json).as_bytes())
}

/// JSON leaves C1 controls and direction marks as they are. Escaped, they read back the same.
pub(super) fn escape_hidden(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if text::is_hidden(c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Shows what is being waited for, in place of the last such line. Only a terminal gets it.
pub(super) fn status(message: &str) {
    if !is_answering() {
        progress(message);
    }
}

/// An answer has begun, and a later status would erase its unfinished line.
pub(super) fn end_status() {
    status("");
    IS_ANSWERING.store(true, Ordering::Relaxed);
}

pub(super) fn is_answering() -> bool {
    IS_ANSWERING.load(Ordering::Relaxed)
}

/// A [`status`] for an answer that goes to a file.
pub(super) fn progress(message: &str) {
    let stderr = io::stderr();
    if stderr.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb") {
        let _ = write!(&stderr, "\r\x1b[K{}", text::one_line(message, STATUS_CHARS_MAX));
    }
}
