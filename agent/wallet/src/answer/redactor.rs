//! Takes secrets that a seller echoes out of its answer, as that arrives.

use bytes::Bytes;
use memchr::memmem;

const MARK: &[u8] = b"[redacted]";
/// Every payment begins alike. A shorter start is passed on, so that no ordinary byte is held back.
const HARMLESS_BYTES: usize = 16;

/// Replaces secrets in a stream of chunks, also where one is split between two.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    secrets: Vec<Bytes>,
    /// The end of what came before, where it is the start of a secret.
    carried: Vec<u8>,
    /// How much of that was passed on already.
    passed: usize,
}

impl Redactor {
    /// Finds `secret` as it is, and as JSON may escape it.
    pub(crate) fn add(&mut self, secret: &str) {
        for form in [secret.to_owned(), secret.replace('/', "\\/")] {
            if !form.is_empty() && self.secrets.iter().all(|known| *known != form) {
                self.secrets.push(form.into());
            }
        }
    }

    /// For something that is at hand whole.
    pub(crate) fn redact(&self, bytes: Bytes) -> Bytes {
        let Some(mut found) = self.first_in(&bytes) else { return bytes };
        let (mut clean, mut rest) = (Vec::new(), &bytes[..]);
        loop {
            clean.extend([&rest[..found.start], MARK].concat());
            rest = &rest[found.end..];
            match self.first_in(rest) {
                Some(next) => found = next,
                None => return [&clean, rest].concat().into(),
            }
        }
    }

    /// What can be passed on now that `chunk` has come.
    pub(crate) fn push(&mut self, mut chunk: Bytes) -> Bytes {
        let mut passed = std::mem::take(&mut self.passed);
        if !self.carried.is_empty() {
            chunk = [&std::mem::take(&mut self.carried), &chunk[..]].concat().into();
        }
        let mut mark: &[u8] = b"";
        if let Some(found) = self.first_in(&chunk).filter(|found| found.start < passed) {
            (chunk, passed, mark) = (chunk.slice(found.end..), 0, MARK);
        }
        let clean = self.redact(chunk);
        let open = self.open_start(&clean);
        let end = if clean.len() - open < HARMLESS_BYTES { clean.len() } else { open }.max(passed);
        (self.carried, self.passed) = (clean[open..].to_vec(), end - open);
        match mark {
            [] => clean.slice(passed..end),
            _ => [mark, &clean[..end]].concat().into(),
        }
    }

    /// What was held back, now that nothing follows it. It is the start of a secret at most.
    pub(crate) fn finish(&mut self) -> Bytes {
        std::mem::take(&mut self.carried).split_off(std::mem::take(&mut self.passed)).into()
    }

    fn first_in(&self, bytes: &[u8]) -> Option<std::ops::Range<usize>> {
        let find = |secret: &Bytes| memmem::find(bytes, secret).map(|at| at..at + secret.len());
        let fitting = self.secrets.iter().filter(|secret| secret.len() <= bytes.len());
        fitting.filter_map(find).min_by_key(|found| found.start)
    }

    /// Where the longest end of `bytes` that begins a secret starts.
    fn open_start(&self, bytes: &[u8]) -> usize {
        let mut open = bytes.len();
        for secret in &self.secrets {
            let from = bytes.len().saturating_sub(secret.len() - 1);
            let mut starts = memchr::memchr_iter(secret[0], &bytes[from..]).map(|at| from + at);
            open = open.min(starts.find(|at| secret.starts_with(&bytes[*at..])).unwrap_or(open));
        }
        open
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "eyJ4NDAyVmVyc2lvbiI6MiwicGF5/G9hZCI6eyJ0cmFuc2FjdGlvbiI6";

    fn streamed(text: &str, chunk_bytes: usize) -> String {
        let mut redactor = Redactor::default();
        redactor.add(SECRET);
        let mut out = Vec::new();
        for chunk in text.as_bytes().chunks(chunk_bytes) {
            out.extend(redactor.push(Bytes::copy_from_slice(chunk)));
        }
        out.extend(redactor.finish());
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn no_cut_lets_more_than_a_secrets_harmless_start_through() {
        let text = format!("one {SECRET}{} end", SECRET.replace('/', "\\/"));
        for chunk_bytes in 1..=text.len() {
            let out = streamed(&text, chunk_bytes);
            let pieces: Vec<_> = out.strip_prefix("one ").unwrap().split("[redacted]").collect();
            let [first, second, " end"] = pieces[..] else { panic!("{out}") };
            for shown in [first, second] {
                assert!(SECRET[..HARMLESS_BYTES].starts_with(shown), "{out}");
            }
        }
    }

    #[test]
    fn other_text_passes_unchanged_and_an_ordinary_end_at_once() {
        let text = format!("eee {} and eyJ4 {}", &SECRET[..40], &SECRET[..30]);
        for chunk_bytes in 1..=text.len() {
            assert_eq!(streamed(&text, chunk_bytes), text);
        }
        let mut redactor = Redactor::default();
        redactor.add(SECRET);
        assert_eq!(redactor.push("the".into()), "the");
    }
}
