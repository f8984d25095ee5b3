//! Where settings come from: the process environment, over the env files.

use std::{
    env,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use stellarsight_core::text;
use stellarsight_rejection::{Code, Rejection};

use super::{
    KEY_FILE,
    env_file::{self, Setting, Values},
    name::{self, Likeness},
    sources::Sources,
};

/// Named settings. A blank value counts as unset, and `Debug` shows no value.
#[derive(Clone, Debug, Default)]
pub struct Env {
    pub(super) values: Values,
    /// The limits of each file that may only tighten the others.
    pub(super) tightening: Vec<Values>,
    pub(super) file: Option<PathBuf>,
    pub(super) notice: Option<String>,
    pub(super) sources: Option<Sources>,
    /// Whether a `./.env` was taken whole, on the strength of its own key.
    pub(super) is_stray: bool,
}

impl Env {
    /// The process environment over `env_file`, else `.env` in the wallet's home, else `./.env`.
    /// The limits of the other files hold too, where they are stricter.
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
        let values = pairs.into_iter().filter(|(_, value)| !value.as_ref().trim().is_empty()).map(
            |(name, value)| {
                (name.into(), Setting { value: value.as_ref().trim().into(), place: None })
            },
        );
        Self { values: values.collect(), ..Self::default() }
    }

    /// Fills what is unset from the env file, as [`load`](Self::load) does in `working_folder`.
    pub fn over_files(
        self,
        env_file: Option<&Path>,
        working_folder: &Path,
    ) -> Result<Self, Rejection> {
        Sources::find(&self, env_file, working_folder)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(Setting::text)
    }

    /// The env file that was read.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Which settings in the env files do not hold as they were written, and why.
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
        let invalid = |why| {
            let place = self.values.get(name).and_then(|setting| setting.place.as_ref());
            let place = place.map(|place| format!(" in {place}")).unwrap_or_default();
            Code::ConfigMissing.because(format!("{name} is invalid{place}: {why}."))
        };
        self.get(name).map(checked).transpose().map_err(invalid)
    }

    /// Ignoring a misspelt limit would loosen the policy without a word.
    pub(super) fn check_names(&self) -> Result<(), Rejection> {
        for unknown in self.values.keys().filter(|name| name::known(name).is_none()) {
            let why = match name::likeness(unknown) {
                Some(Likeness::Of(setting)) => {
                    format!("{} is no setting. Rename it to {setting}", text::quote(unknown))
                }
                Some(Likeness::Prefix) => env_file::unknown(unknown),
                None => continue,
            };
            return Err(Code::ConfigMissing.because(format!("The variable {why}.")));
        }
        Ok(())
    }

    fn path(&self, name: &str) -> Result<Option<PathBuf>, Rejection> {
        self.parse(name, absolute)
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
