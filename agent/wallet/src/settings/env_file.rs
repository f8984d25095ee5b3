//! Reading an env file by one rule: whatever looks like a setting of ours is either read as it was
//! written, or refused by its line.

use std::{collections::BTreeMap, path::Path};

use secrecy::{ExposeSecret, SecretString};
use stellarsight_core::text;
use stellarsight_rejection::{Code, Rejection};

use super::name::{self, Likeness};

/// Stands in for `$` while dotenvy reads a value, since it cannot be told not to expand variables.
/// With `PAYER_SECRET=${PAYER_SECRET}` any `./.env` would claim a key from elsewhere as its own,
/// and a limit of `$5` would vanish.
const DOLLAR: &str = "\u{F024}";
const LINE_ENDS: [char; 6] = ['\n', '\r', '\u{C}', '\u{85}', '\u{2028}', '\u{2029}'];
const FORM: &str = "Write NAME=value on a line of its own, with a value that has spaces or \
                    backslashes between single quotes, and save the file as UTF-8";

#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub(super) value: SecretString,
    /// Such as `line 3 of /etc/wallet.env`. The process's variables have none.
    pub(super) place: Option<String>,
}

pub(super) type Values = BTreeMap<String, Setting>;

impl Setting {
    pub(super) fn text(&self) -> &str {
        self.value.expose_secret()
    }
}

/// Whose faults stop the wallet.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Everything,
    /// In a file that is not the wallet's own, `INDEX_URL` or `NO_PROXY` is another program's.
    Prefixed,
}

impl Scope {
    fn covers(self, likeness: &Likeness) -> bool {
        self == Self::Everything || likeness.is_ours_alone()
    }
}

/// No refusal quotes a line, which may hold the key.
pub(super) fn parse(path: &Path, text: &str, scope: Scope) -> Result<Values, Rejection> {
    let place = |number: usize| format!("line {number} of {}", text::path(path));
    let refuse = |number: usize, fault: String| {
        Code::ConfigMissing.because(format!("In {}, {fault}.", place(number)))
    };
    let text = text.replace("\r\n", "\n");
    // Files that were joined have a byte-order mark in the middle.
    let lines = text.split(LINE_ENDS).map(|line| line.trim_start_matches('\u{FEFF}').trim());
    let mut lines = (1..).zip(lines);
    let (mut values, mut above) = (Values::new(), None);

    while let Some((number, line)) = lines.next() {
        let Some((name, value)) = assignment(line) else {
            if let Some(fault) = passed_over(line, scope).or_else(|| runs_on(above, line)) {
                return Err(refuse(number, fault));
            }
            above = above.filter(|_| line.is_empty());
            continue;
        };
        if let Some(fault) = hidden_in(value, scope) {
            return Err(refuse(number, fault));
        }
        let mut written = value.to_owned();
        if let Some(quote) = open_quote(value) {
            for (number, line) in lines.by_ref() {
                if let Some(fault) = passed_over(line, scope) {
                    return Err(refuse(
                        number,
                        format!("after a quote that is not closed, {fault}"),
                    ));
                }
                written.extend(["\n", line]);
                if line.contains(quote) {
                    break;
                }
            }
        }
        let unreadable = || refuse(number, format!("the value of {name} cannot be read. {FORM}"));
        let is_covered = scope.covers(&Likeness::Of(name)) || name == name::SECRET;
        let value = match unquoted(&written) {
            None if is_covered => return Err(unreadable()),
            value => value.unwrap_or_default(),
        };
        above = Some(name).filter(|name| name::LIMITS.contains(name));
        match values.get(name) {
            _ if value.is_empty() => {}
            Some(earlier) if is_covered && earlier.text() != value => {
                let first = earlier.place.as_deref().and_then(|it| it.split(" of ").next());
                let first = first.unwrap_or_default();
                return Err(refuse(
                    number,
                    format!("{name} is set again, after {first}. Keep one"),
                ));
            }
            _ => {
                let setting = Setting { value: value.into(), place: Some(place(number)) };
                values.insert(name.into(), setting);
            }
        }
    }
    Ok(values)
}

/// The name and the unread value, where the line begins to set one of ours.
fn assignment(line: &str) -> Option<(&'static str, &str)> {
    let (head, value) = line.split_once('=')?;
    Some((name::known(without_export(head))?, value.trim_start()))
}

fn without_export(head: &str) -> &str {
    let rest = head.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t']));
    rest.unwrap_or(head).trim_matches([' ', '\t'])
}

fn open_quote(value: &str) -> Option<char> {
    let quote = value.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    (!value[1..].contains(quote)).then_some(quote)
}

fn unquoted(written: &str) -> Option<String> {
    let line = format!("NAME={}", written.replace('$', DOLLAR));
    let mut entries = dotenvy::from_read_iter(line.as_bytes());
    let value = entries.next()?.ok().filter(|_| entries.next().is_none())?.1;
    let is_damaged = |c: char| c == '\u{FFFD}' || (c.is_control() && !c.is_whitespace());
    (!value.contains(is_damaged)).then(|| value.replace(DOLLAR, "$").trim().to_owned())
}

/// What would be lost by skipping this line, as a comment or as another program's.
fn passed_over(line: &str, scope: Scope) -> Option<String> {
    let line: String = line.chars().filter(|c| !c.is_control() || c.is_whitespace()).collect();
    let code = without_comment(&line);
    let head = code.split('=').next().unwrap_or_default();
    let words = head.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut candidates: Vec<_> = words.chain([without_export(head)]).collect();
    candidates.dedup();
    for candidate in candidates {
        match name::likeness_in_file(candidate).filter(|it| scope.covers(it)) {
            Some(Likeness::Of(setting)) if candidate == setting => {
                return Some(format!("{setting} cannot be read. {FORM}"));
            }
            Some(Likeness::Of(setting)) => {
                return Some(format!(
                    "a name looks like a setting and is none. Rename it to {setting}"
                ));
            }
            Some(Likeness::Prefix) => {
                return Some(unknown(candidate.split_whitespace().next().unwrap_or_default()));
            }
            None => {}
        }
    }
    hidden_in(if code.contains('=') { &line[head.len() + 1..] } else { &line }, scope)
}

pub(super) fn unknown(name: &str) -> String {
    let limits = name::LIMITS.join(", ");
    format!("{} is no setting. Remove it, or use one of the limits: {limits}", text::quote(name))
}

/// Finds a setting inside a value or a comment, as after `>>` to a file with no final line end.
/// A comment may mention one, as a word of its own.
fn hidden_in(rest: &str, scope: Scope) -> Option<String> {
    let code = without_comment(rest);
    for (at, _) in rest.match_indices('=') {
        let before = rest[..at].trim_end();
        let Some((start, likeness)) = name::at_end_of(before).filter(|(_, it)| scope.covers(it))
        else {
            continue;
        };
        let opening = before[..start].strip_suffix("export ").unwrap_or(&before[..start]);
        let word = opening.rsplit(char::is_whitespace).next().unwrap_or_default();
        let is_own_word = matches!(word, "" | "#" | "##" | "\"" | "'" | "`" | "(" | "(`");
        if start < code.len() || !is_own_word {
            let setting = match likeness {
                Likeness::Of(setting) => setting,
                Likeness::Prefix => "a name with STELLARSIGHT_",
            };
            return Some(format!("{setting} stands inside other text. Give it a line of its own"));
        }
    }
    None
}

fn without_comment(line: &str) -> &str {
    let begins_word = |at: &usize| *at == 0 || line[..*at].ends_with(char::is_whitespace);
    &line[..line.match_indices('#').map(|(at, _)| at).find(begins_word).unwrap_or(line.len())]
}

/// An amount or an address under a limit belongs to that limit.
fn runs_on(limit: Option<&str>, line: &str) -> Option<String> {
    let is_value = |c: char| c.is_ascii_digit() || c.is_ascii_uppercase() || "\"',.".contains(c);
    let limit = limit.filter(|_| line.starts_with(is_value) && !line.contains('='))?;
    Some(format!("the value of {limit} seems to go on. Put all of it on one line"))
}
