//! Text for a terminal. It can only be built from [`Span`]s, which are cleaned as they are made, so
//! a seller's words can neither move the cursor nor start a line of their own.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use serde_json::Value;
use stellarsight_core::text;
use textwrap::core::display_width;

/// Prose and tables are laid out for the narrowest common terminal.
pub(super) const COLUMNS: usize = 80;
const LABEL_COLUMNS: usize = 11;

#[derive(Clone)]
pub(super) struct Span {
    style: Style,
    text: String,
}

impl Span {
    fn new(style: Style, content: impl Display) -> Self {
        Self { style, text: text::one_line(&content.to_string(), usize::MAX) }
    }

    /// Cut to `limit` characters, after a word where there is one to end on.
    pub(super) fn cut(self, limit: usize) -> Self {
        let text = text::clean(&self.text, limit);
        let words =
            text.rsplit_once(' ').filter(|(words, _)| text != self.text && words.len() > limit / 2);
        Self {
            text: words.map_or_else(|| text.clone(), |(words, _)| format!("{words} …")), ..self
        }
    }
}

pub(super) fn plain(content: impl Display) -> Span {
    Span::new(Style::new(), content)
}

pub(super) fn dim(content: impl Display) -> Span {
    Span::new(Style::new().dimmed(), content)
}

pub(super) fn strong(content: impl Display) -> Span {
    Span::new(Style::new().bold(), content)
}

pub(super) fn accent(content: impl Display) -> Span {
    Span::new(AnsiColor::Cyan.on_default(), content)
}

pub(super) fn heading(content: impl Display) -> Span {
    Span::new(AnsiColor::Cyan.on_default().bold(), content)
}

pub(super) fn good(content: impl Display) -> Span {
    Span::new(AnsiColor::Green.on_default(), content)
}

pub(super) fn caution(content: impl Display) -> Span {
    Span::new(AnsiColor::Yellow.on_default(), content)
}

pub(super) fn bad(content: impl Display) -> Span {
    Span::new(AnsiColor::Red.on_default().bold(), content)
}

/// A value that may be missing, which then takes no room.
pub(super) fn or_blank(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A seller's JSON as a person reads it: a string without its quotes, and nothing for `null`.
pub(super) fn unquoted(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A seller's JSON list, with commas between its entries.
pub(super) fn comma_separated(list: &Value) -> String {
    list.as_array().into_iter().flatten().map(unquoted).collect::<Vec<_>>().join(", ")
}

#[derive(Default)]
pub(super) struct Page {
    lines: Vec<Line>,
    indent: usize,
    prompt: &'static str,
}

struct Line {
    indent: usize,
    /// The margin of what does not fit on the first row.
    hang: usize,
    spans: Vec<Span>,
    /// Each span is a word for a shell, and a row that goes on ends in a backslash.
    is_command: bool,
}

impl Line {
    /// Breaks only between words, so an id or a link can be copied whole.
    fn write(&self, out: &mut String, columns: usize) {
        let (row_end, columns) =
            if self.is_command { (" \\\n", columns - 2) } else { ("\n", columns) };
        let (mut gap, mut used) = (self.indent, 0);
        for Span { style, text } in &self.spans {
            for (index, word) in text.split(|c| c == ' ' && !self.is_command).enumerate() {
                gap += usize::from(index > 0);
                let width = display_width(word);
                if word.is_empty() {
                    continue;
                }
                if used > 0 && gap > 0 && used + gap + width > columns {
                    out.push_str(row_end);
                    (gap, used) = (self.hang, 0);
                }
                if used == 0 && width <= columns {
                    gap = gap.min(columns - width);
                }
                // Writing to a `String` cannot fail.
                let _ = write!(out, "{:gap$}{style}{word}{style:#}", "");
                (gap, used) = (usize::from(self.is_command), used + gap + width);
            }
        }
        out.push('\n');
    }
}

impl Page {
    /// With its colour codes, which the terminal's stream drops where they do not belong. Without
    /// `columns`, no line is broken.
    pub(super) fn styled(&self, columns: Option<usize>) -> String {
        let mut styled = String::new();
        self.lines.iter().for_each(|line| line.write(&mut styled, columns.unwrap_or(usize::MAX)));
        styled + self.prompt
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Sets the margin of the lines that follow.
    pub(super) fn indent(&mut self, columns: usize) -> &mut Self {
        self.indent = columns;
        self
    }

    pub(super) fn blank(&mut self) -> &mut Self {
        self.line([])
    }

    pub(super) fn line(&mut self, spans: impl IntoIterator<Item = Span>) -> &mut Self {
        self.hanging(2, spans)
    }

    /// A line whose further rows begin `hang` columns in.
    pub(super) fn hanging(
        &mut self,
        hang: usize,
        spans: impl IntoIterator<Item = Span>,
    ) -> &mut Self {
        let (indent, spans) = (self.indent, spans.into_iter().collect());
        self.lines.push(Line { indent, hang: indent + hang, spans, is_command: false });
        self
    }

    /// A command to paste, so each word is quoted for a shell.
    pub(super) fn command(&mut self, words: &[String]) -> &mut Self {
        self.line(words.iter().map(|word| accent(shell_words::quote(word))));
        self.lines.last_mut().into_iter().for_each(|line| line.is_command = true);
        self
    }

    /// Ends the page without a line end, so that the answer is typed beside it.
    pub(super) fn prompt(&mut self, prompt: &'static str) -> &mut Self {
        self.prompt = prompt;
        self
    }

    /// A labelled line; none where the value is empty.
    pub(super) fn field(&mut self, label: &str, value: impl Into<Vec<Span>>) -> &mut Self {
        let value = value.into();
        if value.first().is_none_or(|span| span.text.is_empty()) {
            return self;
        }
        self.hanging(
            LABEL_COLUMNS,
            [dim(label), padding(label, LABEL_COLUMNS)].into_iter().chain(value),
        )
    }

    pub(super) fn paragraph(&mut self, prose: Span) -> &mut Self {
        let options = textwrap::Options::new(COLUMNS - self.indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&prose.text, options).iter().filter(|line| !line.is_empty()) {
            self.hanging(0, [Span::new(prose.style, line)]);
        }
        self
    }

    pub(super) fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [Span; N]>,
    ) -> &mut Self {
        let rows: Vec<_> = [header.map(dim)].into_iter().chain(rows).collect();
        let width = |column: usize| rows.iter().map(|row| display_width(&row[column].text)).max();
        let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0) + 2);
        for row in &rows {
            let cells = row.iter().zip(widths);
            self.line(cells.flat_map(|(cell, width)| [cell.clone(), padding(&cell.text, width)]));
        }
        self
    }
}

fn padding(text: &str, columns: usize) -> Span {
    plain(" ".repeat(columns.saturating_sub(display_width(text)).max(1)))
}
