//! What may go out and come in, read from variables: proxies, uploads and the size of answers.

use std::path::PathBuf;

use stellarsight_http::Proxies;
use stellarsight_rejection::{Code, Rejection};

use super::{
    Env,
    env::absolute,
    name::{ANSWER_STORE, MAX_ANSWER, PROXY_GUARDS, UPLOAD_DIRS},
};

pub(super) const ANSWER_BYTES_DEFAULT: u64 = 1 << 30;
/// The store holds this many of the largest answers, unless it is given a size.
pub(super) const ANSWERS_STORED_DEFAULT: u64 = 4;
const STORE_BYTES_DEFAULT_MIN: u64 = 256 << 20;
const MIB_MAX: u64 = 1 << 24;

/// As for curl, a name in lower case wins.
pub(super) fn proxies(env: &Env) -> Result<Proxies, Rejection> {
    let set = |name: &str| {
        [name.to_lowercase(), name.into()].into_iter().find(|it| env.get(it).is_some())
    };
    let proxy = |name: &str| {
        let Some(name) = set(name).or_else(|| set("ALL_PROXY")) else { return Ok(None) };
        // The value is left out of the message, since it may hold a password.
        let expected = || "expected a proxy's URL, such as http://proxy.example:3128".into();
        env.parse(&name, |text| Proxies::parse_url(text).ok_or_else(expected))
    };
    let mut proxies = Proxies::default();
    (proxies.http, proxies.https) = (proxy("HTTP_PROXY")?, proxy("HTTPS_PROXY")?);
    proxies.direct = set("NO_PROXY").and_then(|name| env.get(&name)).unwrap_or_default().into();
    let flag =
        |text: &str| text.to_lowercase().parse().map_err(|_| "expected true or false".into());
    proxies.guards = env.parse(PROXY_GUARDS, flag)?.unwrap_or(false);
    Ok(proxies)
}

/// Separated as in `PATH`. A relative one would mean whichever folder a host starts the server in.
pub(super) fn upload_folders(env: &Env) -> Result<Vec<PathBuf>, Rejection> {
    let folders = env.parse(UPLOAD_DIRS, |list| {
        let mut folders = Vec::new();
        for entry in std::env::split_paths(list).filter(|entry| !entry.as_os_str().is_empty()) {
            if !entry.is_absolute() && !entry.starts_with("~") {
                return Err("each folder must be an absolute path, or begin with ~/".into());
            }
            folders.push(absolute(&entry.to_string_lossy())?);
        }
        Ok(folders)
    });
    Ok(folders?.unwrap_or_default())
}

/// The limit of one answer, and of all stored ones together.
pub(super) fn answer_limits(env: &Env) -> Result<(u64, u64), Rejection> {
    let bytes = |text: &str| {
        let mib = text.parse().ok().filter(|mib| (1..=MIB_MAX).contains(mib));
        mib.map(|mib: u64| mib << 20).ok_or("expected a whole number of MiB, such as 1024".into())
    };
    let store = env.parse(ANSWER_STORE, bytes)?;
    let fitting = store.map_or(u64::MAX, |store| store / ANSWERS_STORED_DEFAULT);
    let answer = env.parse(MAX_ANSWER, bytes)?.unwrap_or(ANSWER_BYTES_DEFAULT.min(fitting));
    let store = store.unwrap_or(STORE_BYTES_DEFAULT_MIN.max(ANSWERS_STORED_DEFAULT * answer));
    if store < answer {
        let why =
            format!("{ANSWER_STORE} is below {MAX_ANSWER}, so the largest answer would not fit.");
        return Err(Code::ConfigMissing.because(why));
    }
    Ok((answer, store))
}
