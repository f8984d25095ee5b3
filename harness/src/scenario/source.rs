//! Scenario files: finding them, reading them, and pointing at a place in one.

use std::{
    fmt, fs,
    io::{self, Read},
    ops::Range,
    path::{Path, PathBuf},
};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;
use toml::de::{DeTable, DeValue};

use super::Scenario;

/// A story is a page or two; a shrunk simulation some more.
const FILE_BYTES_MAX: u64 = 1 << 20;

/// A place in a scenario, as the keys and positions that lead to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Location(Vec<String>);

impl Location {
    /// The step at this position, counting from 0.
    pub fn step(index: usize) -> Self {
        Self::default().at("step").at(index)
    }

    /// The innermost key.
    pub fn key(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// One key or position further in.
    #[must_use]
    pub fn at(&self, key: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([key.to_string()]).collect())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.join("."))
    }
}

/// Something wrong at a place in a scenario.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{location}: {cause}")]
pub struct Problem {
    pub location: Location,
    pub cause: String,
}

impl Problem {
    pub fn new(location: Location, cause: impl ToString) -> Self {
        Self { location, cause: cause.to_string() }
    }
}

/// The text of a scenario, and where it came from.
#[derive(Clone, Debug)]
pub struct ScenarioFile {
    pub path: PathBuf,
    pub text: String,
}

impl ScenarioFile {
    /// Reads a file. The error is a message for a person.
    pub fn read(path: &Path) -> Result<Self, String> {
        let refusal =
            |cause: &dyn fmt::Display| format!("error: cannot read {}: {cause}", path.display());
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
            .map_err(|cause| refusal(&cause))?;
        if bytes.len() as u64 > FILE_BYTES_MAX {
            return Err(refusal(&"it is larger than the limit of 1 MiB"));
        }
        let text =
            String::from_utf8(bytes).map_err(|_| refusal(&"it is not UTF-8; save it as UTF-8"))?;
        Ok(Self { path: path.to_owned(), text: text.trim_start_matches('\u{feff}').to_owned() })
    }

    /// The scenario, or a diagnostic with the line and cause of the first mistake.
    pub fn parse(&self) -> Result<Scenario, String> {
        const TITLE: &str = "malformed scenario";
        let scenario: Scenario = toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            let hint = self.text.get(span.start..).map_or("", look_alike_hint);
            self.render(Level::ERROR, TITLE, span, &format!("{}{hint}", error.message()))
        })?;
        scenario.validate().map_err(|problem| self.underline(TITLE, &problem))?;
        Ok(scenario)
    }

    /// A diagnostic that shows the problem's place. It is styled: print it through `anstream`.
    pub fn underline(&self, title: &str, problem: &Problem) -> String {
        self.render(Level::ERROR, title, self.span(&problem.location), &problem.cause)
    }

    /// Like [`underline`](Self::underline), for something that does not fail the story.
    pub fn warn(&self, title: &str, problem: &Problem) -> String {
        self.render(Level::WARNING, title, self.span(&problem.location), &problem.cause)
    }

    /// The line of a place, counting from 1.
    pub fn line(&self, location: &Location) -> usize {
        self.text[..self.span(location).start].matches('\n').count() + 1
    }

    fn render(&self, level: Level, title: &str, span: Range<usize>, label: &str) -> String {
        let snippet = Snippet::source(&self.text)
            .path(self.path.display().to_string())
            .annotation(AnnotationKind::Primary.span(span).label(label));
        Renderer::styled().render(&[level.primary_title(title).element(snippet)])
    }

    /// The bytes of the deepest part of the location that the file has: a key with its value.
    fn span(&self, location: &Location) -> Range<usize> {
        let Ok(root) = DeTable::parse(&self.text) else { return 0..0 };
        let root = DeValue::Table(root.into_inner());
        let (mut value, mut span) = (&root, 0..0);
        for key in &location.0 {
            let found = match value {
                DeValue::Table(table) => table
                    .iter()
                    .find(|(name, _)| name.get_ref() == key)
                    .map(|(name, inner)| (name.span(), inner)),
                DeValue::Array(items) => key
                    .parse()
                    .ok()
                    .and_then(|at: usize| items.get(at))
                    .map(|item| (item.span(), item)),
                _ => None,
            };
            let Some((start, inner)) = found else { break };
            span = start.start.min(inner.span().start)..start.end.max(inner.span().end);
            value = inner.get_ref();
        }
        span
    }
}

/// Text pasted from a page brings characters that look like TOML's own.
fn look_alike_hint(from_error: &str) -> &'static str {
    let line = from_error.lines().next().unwrap_or_default();
    if line.contains('\u{a0}') {
        "; this line has a no-break space"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; this line has curly quotes"
    } else {
        ""
    }
}

/// The `.toml` files at or under `path`, in order of name. Links to folders are not followed.
pub fn find_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            files.extend(find_files(&entry.path())?);
        } else if entry.path().extension().is_some_and(|extension| extension == "toml") {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
