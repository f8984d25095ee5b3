//! Who reads a rejection, and so what the arguments are called.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// A model or a program, which passed `maxPrice`.
    Tool,
    /// A person at a shell, who typed `--max-price`.
    Shell,
}

impl Audience {
    /// A tool's argument, as this audience wrote it.
    pub(crate) fn argument(self, name: &str) -> String {
        match (self, name) {
            (Self::Tool, _) | (Self::Shell, "url" | "query" | "id") => name.to_owned(),
            (Self::Shell, "params") => "--param".to_owned(),
            (Self::Shell, "headers") => "--header".to_owned(),
            (Self::Shell, "body") => "--data-binary".to_owned(),
            (Self::Shell, "files") => "--form".to_owned(),
            (Self::Shell, _) => {
                let mut option = "--".to_owned();
                for letter in name.chars() {
                    option.extend(letter.is_ascii_uppercase().then_some('-'));
                    option.push(letter.to_ascii_lowercase());
                }
                option
            }
        }
    }
}
