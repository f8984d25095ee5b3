//! Which env files count, how far each is trusted, and what they say together.

use std::{
    fs,
    path::{Path, PathBuf},
};

use secrecy::{ExposeSecret, SecretString};
use stellarsight_core::text;
use stellarsight_rejection::{Code, Rejection};

use super::{
    Env,
    env_file::{self, Scope, Values},
    name, read_text,
};

/// Notepad adds the second ending by itself.
const FILE_NAMES: [&str; 2] = [".env", ".env.txt"];

/// The process's variables and the files, as they were last read. The roles never change, so a
/// file that appears later cannot claim a running wallet.
#[derive(Clone, Debug)]
pub(super) struct Sources {
    variables: Values,
    files: Vec<EnvFile>,
}

#[derive(Clone, Debug)]
struct EnvFile {
    path: PathBuf,
    /// What a notice calls it.
    label: String,
    role: Role,
    /// Empty where there is no file.
    text: SecretString,
    values: Result<Values, Rejection>,
    /// What it has said ever since the start.
    unedited: Values,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    /// The operator named it. Like a variable, it wins over any other file.
    Named,
    /// The home's, or a `./.env` with the wallet's own key.
    Trusted,
    /// Its limits can only tighten, and the rest goes unread.
    Other,
}

impl Role {
    fn scope(self) -> Scope {
        if self == Self::Other { Scope::Prefixed } else { Scope::Everything }
    }
}

impl Sources {
    pub(super) fn find(
        process: &Env,
        named: Option<&Path>,
        folder: &Path,
    ) -> Result<Env, Rejection> {
        let mut all = Self { variables: process.values.clone(), files: Vec::new() };
        if let Some(path) = named {
            let text = read_text(path).map_err(|error| unreadable(path, &error))?;
            all.files.push(EnvFile::of(path, text, Role::Named)?);
        }
        let home = all.compose()?.home().ok();
        let mut is_stray = false;
        if named.is_none() {
            let (in_home, stray) = (home.as_ref().map(|it| it.join(".env")), folder.join(".env"));
            let has_own = in_home.as_ref().is_some_and(|path| path.is_file());
            is_stray = !has_own && all.follows_stray(process, &stray)?;
            if let Some(path) = if is_stray { Some(stray) } else { in_home } {
                all.add(&path, Role::Trusted)?;
            }
        }
        // The trusted file may name another home.
        let later_home = all.compose()?.home().ok();
        for place in [home, later_home, Some(folder.into())].into_iter().flatten() {
            for file_name in FILE_NAMES {
                all.add(&place.join(file_name), Role::Other)?;
            }
        }
        let env = Env { is_stray, ..all.compose()? };
        let is_from_file = |name| env.values.get(name).map(|setting| setting.place.is_some());
        if is_stray
            && (is_from_file(name::RPC_URL), is_from_file(name::RPC_HEADERS))
                == (Some(true), Some(false))
        {
            return Err(Code::ConfigMissing.because(
                "./.env names an RPC, which would get the process's STELLAR_RPC_HEADERS. Pass \
                 `--env-file .env` to trust it.",
            ));
        }
        Ok(env)
    }

    /// A file that merely lies in the working folder governs only the key written in it. Where
    /// there is no key at all, it may still say where to search.
    fn follows_stray(&mut self, process: &Env, path: &Path) -> Result<bool, Rejection> {
        let stray = env_file::parse(path, &read(path)?, Scope::Prefixed)?;
        let secret = process.get(name::SECRET);
        let names_no_key = secret.or(process.get(name::SECRET_FILE)).is_none();
        if stray.get(name::SECRET).is_some_and(|own| names_no_key || secret == Some(own.text())) {
            return Ok(true);
        }
        if names_no_key && !process.key_file().is_ok_and(|file| file.exists()) {
            for (name, setting) in stray {
                if [name::INDEX_URL, name::FACILITATOR_URL].contains(&name.as_str()) {
                    self.variables.entry(name).or_insert(setting);
                }
            }
        }
        Ok(false)
    }

    fn add(&mut self, path: &Path, role: Role) -> Result<(), Rejection> {
        let (absolute, real) = (absolute(path), path.canonicalize().ok());
        let is_same = |file: &EnvFile| {
            file.path == absolute || (real.is_some() && file.path.canonicalize().ok() == real)
        };
        if !self.files.iter().any(is_same) {
            self.files.push(EnvFile::of(path, read(path)?, role)?);
        }
        Ok(())
    }

    /// The files as they are now, if any has changed. One that is gone or empty may be in the
    /// middle of a save, so it still says what it said.
    pub(super) fn changed(&self) -> Result<Option<Self>, Rejection> {
        let mut later: Option<Self> = None;
        for (index, file) in self.files.iter().enumerate() {
            // A pipe can be read only once.
            if file.role == Role::Named && !file.path.is_file() {
                continue;
            }
            let text = read(&file.path)?;
            if text != file.text.expose_secret() && !text.trim().is_empty() {
                later.get_or_insert_with(|| self.clone()).files[index].take_edit(text);
            }
        }
        Ok(later)
    }

    pub(super) fn compose(&self) -> Result<Env, Rejection> {
        let mut env = Env { values: self.variables.clone(), ..Env::default() };
        let (mut chosen, mut notices) = (self.variables.clone(), Vec::new());
        for file in &self.files {
            let (mut limits, mut fates) = (Values::new(), [const { Vec::new() }; 3]);
            let [unread, tightens, overridden] = &mut fates;
            for (name, setting) in file.values.clone()? {
                let differs = |values: &Values| {
                    values.get(&name).is_none_or(|it| it.text() != setting.text())
                };
                let is_limit = name::LIMITS.contains(&name.as_str());
                let is_taken = chosen.contains_key(&name)
                    || (name == name::SECRET && self.variables.contains_key(name::SECRET_FILE));
                if file.role != Role::Other && !is_taken {
                    env.values.insert(name, setting);
                } else if !differs(&env.values) {
                } else if is_limit && (!is_taken || differs(&file.unedited)) {
                    // An edit is the operator's latest word, even against a variable.
                    tightens.push(name.clone());
                    limits.insert(name, setting);
                } else if is_limit {
                    overridden.push(name);
                } else if !is_taken {
                    unread.push(name);
                }
            }
            if file.role == Role::Named {
                chosen = env.values.clone();
            }
            if file.role == Role::Named || (file.role == Role::Trusted && file.path.is_file()) {
                env.file = Some(file.path.clone());
            }
            notices.extend(file.notice(fates));
            env.tightening.extend(Some(limits).filter(|limits| !limits.is_empty()));
        }
        env.notice = (!notices.is_empty()).then(|| notices.join(" "));
        Ok(Env { sources: Some(self.clone()), ..env })
    }
}

impl EnvFile {
    fn of(path: &Path, text: String, role: Role) -> Result<Self, Rejection> {
        let (label, path) = (text::path(path), absolute(path));
        let unedited = env_file::parse(&path, &text, role.scope())?;
        Ok(Self { path, label, role, text: text.into(), values: Ok(unedited.clone()), unedited })
    }

    fn take_edit(&mut self, text: String) {
        self.values = env_file::parse(&self.path, &text, self.role.scope());
        self.text = text.into();
        if let Ok(values) = &self.values {
            self.unedited
                .retain(|name, own| values.get(name).is_some_and(|it| it.text() == own.text()));
        }
    }

    fn notice(&self, [unread, tightens, overridden]: [Vec<String>; 3]) -> Option<String> {
        let label = &self.label;
        let mut sentences = Vec::new();
        let held_back = [(unread, "went unread"), (tightens, "can only tighten")];
        let held_back: Vec<_> = held_back
            .into_iter()
            .filter(|(names, _)| !names.is_empty())
            .map(|(names, fate)| format!("{} in {label} {fate}", names.join(", ")))
            .collect();
        if !held_back.is_empty() {
            let trusting = label.strip_prefix("./").unwrap_or(label);
            sentences.push(format!(
                "{}: that file is not this wallet's own. Pass `--env-file {trusting}` to trust it.",
                held_back.join(", and ")
            ));
        }
        if !overridden.is_empty() {
            sentences.push(format!(
                "{} in {label} gives way to the process environment or `--env-file`.",
                overridden.join(", ")
            ));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

/// Empty where nothing is there, or a folder, as Python's virtual environments are.
fn read(path: &Path) -> Result<String, Rejection> {
    let Ok(entry) = path.symlink_metadata() else { return Ok(String::new()) };
    let found = if entry.is_symlink() { fs::metadata(path) } else { Ok(entry) };
    match found {
        Ok(found) if found.is_dir() => Ok(String::new()),
        Ok(found) if found.is_file() => match read_text(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            read => read.map_err(|error| unreadable(path, &error)),
        },
        Ok(_) => Err(unreadable(path, &"it is no regular file, so name it with `--env-file`")),
        Err(error) => Err(unreadable(path, &format!("it is a link that leads nowhere: {error}"))),
    }
}

fn unreadable(path: &Path, why: &dyn std::fmt::Display) -> Rejection {
    Code::ConfigMissing.because(format!("The env file {} cannot be read: {why}.", text::path(path)))
}

/// The process may change its working folder before the file is read again.
fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}
