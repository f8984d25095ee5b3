//! Where settings come from: the process environment, over one env file.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use secrecy::{ExposeSecret, SecretString};
use stellarsight_core::text;
use stellarsight_rejection::{Code, Rejection};

use super::{KEY_FILE, name, read_text, rules};

const ENV_FILE: &str = ".env";
/// How this program's variables begin. Another program's lines in a shared file are not judged.
const PREFIXES: [&str; 11] = [
    "STELLAR",
    "PAYER_",
    "ASSET_",
    "INDEX_",
    "FACILITATOR_",
    "SELLER_",
    "HORIZON_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
];
/// Stands in for `$` while dotenvy reads a file, since it cannot be told not to expand variables.
/// With `PAYER_SECRET=${PAYER_SECRET}` any `./.env` would claim a key from elsewhere as its own,
/// and a limit of `$5` would vanish.
const DOLLAR: &str = "\u{F024}";
/// A name this few edits from a limit's is a slip of the pen, not another program's variable.
const MISSPELLING_EDITS_MAX: usize = 3;

type Values = BTreeMap<String, SecretString>;

/// Named settings. A blank value counts as unset, and `Debug` shows no value.
#[derive(Clone, Debug, Default)]
pub struct Env {
    values: Values,
    /// Limits from a `./.env` that may only tighten the others.
    tightening: Values,
    file: Option<PathBuf>,
    notice: Option<String>,
    /// Whether a `./.env` was taken whole, on the strength of its own key.
    pub(super) is_stray: bool,
}

impl Env {
    /// The process environment over `env_file`, else `.env` in the wallet's home, else `./.env`.
    pub fn load(env_file: Option<&Path>) -> Result<Self, Rejection> {
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.to_string_lossy().into_owned()))
        });
        Self::from_pairs(variables).over_files(env_file, Path::new("."))
    }

    /// Exactly these settings, and no file.
    pub fn from_pairs<K: Into<String>, V: AsRef<str>>(
        pairs: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        let values = pairs
            .into_iter()
            .filter(|(_, value)| !value.as_ref().trim().is_empty())
            .map(|(name, value)| (name.into(), value.as_ref().trim().into()));
        Self { values: values.collect(), ..Self::default() }
    }

    /// Fills what is unset from the env file, as [`load`](Self::load) does in `working_folder`.
    pub fn over_files(
        self,
        env_file: Option<&Path>,
        working_folder: &Path,
    ) -> Result<Self, Rejection> {
        let in_home =
            self.home().ok().map(|home| home.join(ENV_FILE)).filter(|path| path.is_file());
        let stray = working_folder.join(ENV_FILE);
        match env_file.map(Path::to_owned).or(in_home) {
            Some(path) => {
                let file = parse(&path, &read(&path)?)?;
                Ok(self.over(file.values, path))
            }
            None if stray.is_file() => match read(&stray) {
                Ok(text) => Ok(self.over_stray(parse(&stray, &text)?, stray)),
                Err(unreadable) => Ok(Self { notice: Some(unreadable.reason), ..self }),
            },
            None => Ok(self),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(ExposeSecret::expose_secret)
    }

    /// The env file that was read.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// A sentence on what was left unread in `./.env`, and why.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// `STELLARSIGHT_HOME`, else `stellarsight` in the platform's data folder.
    pub fn home(&self) -> Result<PathBuf, Rejection> {
        let in_data_folder = || {
            let folders = etcetera::base_strategy::choose_native_strategy().ok()?;
            Some(folders.data_dir().join("stellarsight"))
        };
        self.path(name::HOME)?.or_else(in_data_folder).ok_or_else(|| {
            Code::ConfigMissing.because("This user has no home folder: set STELLARSIGHT_HOME.")
        })
    }

    /// `PAYER_SECRET_FILE`, else the file that `stellarsight wallet new` writes.
    pub fn key_file(&self) -> Result<PathBuf, Rejection> {
        self.path(name::SECRET_FILE)?.map_or_else(|| Ok(self.home()?.join(KEY_FILE)), Ok)
    }

    /// Reads a setting. `parse` says what it expected, and the rejection names the setting.
    pub(super) fn parse<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Rejection> {
        let checked = |value: &str| match value.contains("${") {
            true => Err("it holds a ${…} placeholder that nothing filled in".to_owned()),
            false => parse(value),
        };
        let invalid = |why| Code::ConfigMissing.because(format!("{name} is invalid: {why}."));
        self.get(name).map(checked).transpose().map_err(invalid)
    }

    /// Ignoring a misspelt limit would loosen the policy without a word.
    pub(super) fn check_spelling(&self) -> Result<(), Rejection> {
        let is_suspect = |name: &&String| {
            name.to_uppercase().starts_with("STELLAR") && !rules::LIMITS.contains(&name.as_str())
        };
        for name in self.values.keys().filter(is_suspect) {
            let capitals = name.to_uppercase();
            let edits = rules::LIMITS.map(|limit| (strsim::osa_distance(&capitals, limit), limit));
            if let Some((..=MISSPELLING_EDITS_MAX, limit)) = edits.into_iter().min() {
                let why = format!("{} is no setting. Rename it to {limit}.", text::quote(name));
                return Err(Code::ConfigMissing.because(why));
            }
        }
        Ok(())
    }

    /// These settings with the limits of a `./.env` that may only tighten, if there are any.
    pub(super) fn with_tightening(&self) -> Option<Self> {
        let fill = || self.clone().over(self.tightening.clone(), PathBuf::new());
        (!self.tightening.is_empty()).then(fill)
    }

    fn path(&self, name: &str) -> Result<Option<PathBuf>, Rejection> {
        self.parse(name, absolute)
    }

    fn over(mut self, mut file: Values, path: PathBuf) -> Self {
        if self.get(name::SECRET_FILE).is_some() {
            file.remove(name::SECRET);
        }
        file.append(&mut self.values);
        Self { values: file, file: Some(path), ..self }
    }

    /// A file that merely lies in the working folder governs only the key written in it.
    fn over_stray(mut self, stray: Self, path: PathBuf) -> Self {
        let (secret, secret_file) = (self.get(name::SECRET), self.get(name::SECRET_FILE));
        let names_no_key = secret.or(secret_file).is_none();
        if stray.get(name::SECRET).is_some_and(|own| names_no_key || secret == Some(own)) {
            return Self { is_stray: true, ..self.over(stray.values, path) };
        }
        let keyless = names_no_key && !self.key_file().is_ok_and(|file| file.exists());
        let (mut taken, mut ignored) = (Values::new(), Vec::new());
        for (name, value) in stray.values {
            if self.get(&name).is_some() {
                continue;
            } else if rules::LIMITS.contains(&name.as_str()) {
                self.tightening.insert(name, value);
            } else if keyless && ["INDEX_URL", "FACILITATOR_URL"].contains(&name.as_str()) {
                taken.insert(name, value);
            } else {
                ignored.push(name);
            }
        }
        let tightening = self.tightening.keys().cloned().collect();
        let fates: Vec<_> = [(ignored, "went unread"), (tightening, "can only tighten")]
            .into_iter()
            .filter(|(names, _)| !names.is_empty())
            .map(|(names, fate)| format!("{} in ./.env {fate}", names.join(", ")))
            .collect();
        self.notice = (!fates.is_empty()).then(|| {
            format!(
                "{}: that file governs only a PAYER_SECRET written in it. Pass `--env-file .env` \
                 to trust it.",
                fates.join(", and ")
            )
        });
        self.over(taken, path)
    }
}

/// MCP hosts start servers without a shell, so nothing else would expand `~`.
pub(super) fn absolute(path: &str) -> Result<PathBuf, String> {
    match path.strip_prefix("~/") {
        Some(rest) => etcetera::home_dir().map(|home| home.join(rest)).map_err(|e| e.to_string()),
        None if path.starts_with(['$', '%']) => {
            Err("variables are not expanded, so write the path out or begin with ~/".into())
        }
        None => std::path::absolute(path).map_err(|error| error.to_string()),
    }
}

fn read(path: &Path) -> Result<String, Rejection> {
    read_text(path).map_err(|error| {
        let path = text::path(path);
        Code::ConfigMissing.because(format!("The env file {path} cannot be read: {error}."))
    })
}

fn parse(path: &Path, text: &str) -> Result<Env, Rejection> {
    let is_ours = |name: &str| PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    // The library's own message would quote the line, which may hold the key.
    let check_skipped = |line: &str| match line.split([' ', '\t', '=', ':']).find(|w| is_ours(w)) {
        Some(name) => Err(Code::ConfigMissing.because(format!(
            "The line for {} in {} cannot be read. Write NAME=value, close any quote above it, and \
             put a value with spaces or backslashes between single quotes.",
            text::quote(name),
            text::path(path)
        ))),
        None => Ok(()),
    };
    let text = text.replace('\r', "\n").replace('$', DOLLAR);
    let mut pairs = Vec::new();
    for entry in dotenvy::from_read_iter(text.as_bytes()) {
        match entry {
            Ok((name, value)) => {
                // Two stray apostrophes make one value of all the lines between them.
                value.lines().skip(1).try_for_each(check_skipped)?;
                if is_ours(&name.to_uppercase()) {
                    pairs.push((name, value.replace(DOLLAR, "$")));
                }
            }
            Err(dotenvy::Error::LineParse(unread, _)) => {
                let start = unread.lines().next().unwrap_or_default().trim();
                let lines = text.lines().filter(|line| line.contains(start));
                lines.chain(unread.lines()).try_for_each(check_skipped)?;
            }
            Err(_) => {}
        }
    }
    Ok(Env::from_pairs(pairs))
}
