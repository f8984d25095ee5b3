//! The settings' names, and what looks like one.

use std::sync::LazyLock;

const PREFIX: &str = "STELLARSIGHT";
/// A name this few edits from a limit's is a slip of the pen, not another program's variable.
const MISSPELLING_EDITS_MAX: usize = 3;
const PREFIX_EDITS_MAX: usize = 2;
/// After the prefix, scripts and Kubernetes use these words to say where a program is.
const WHEREABOUTS: [&str; 7] = ["BIN", "LIVE", "PATH", "PORT", "SERVICE", "SIM", "VERSION"];
const LIMIT_WORDS: [&str; 4] = ["BUDGET", "CAP", "LIMIT", "MAX"];

macro_rules! names {
    ($list:ident: $($constant:ident = $name:literal,)*) => {
        $(pub(super) const $constant: &str = $name;)*
        pub(super) const $list: &[&str] = &[$($constant,)*];
    };
}

// Any env file may tighten these, and an edit holds at once.
names! { LIMITS:
    ASSETS = "STELLARSIGHT_ASSETS",
    PER_CALL = "STELLARSIGHT_MAX_PER_CALL",
    PER_DAY = "STELLARSIGHT_MAX_PER_DAY",
    APPROVE_ABOVE = "STELLARSIGHT_APPROVE_ABOVE",
    ALLOW_PAYEES = "STELLARSIGHT_ALLOW_PAYEES",
    DENY_PAYEES = "STELLARSIGHT_DENY_PAYEES",
    LIFETIME = "STELLARSIGHT_AUTH_LIFETIME_SECONDS",
}

// These bound a payment too, but take a restart. Until then an edit stops payments.
names! { BOUNDS:
    NETWORK = "STELLAR_NETWORK",
    ALLOW_ORIGINS = "STELLARSIGHT_ALLOW_ORIGINS",
    UPLOAD_DIRS = "STELLARSIGHT_UPLOAD_DIRS",
    PROXY_GUARDS = "STELLARSIGHT_PROXY_GUARDS",
}

names! { OTHERS:
    RPC_URL = "STELLAR_RPC_URL",
    RPC_HEADERS = "STELLAR_RPC_HEADERS",
    INDEX_URL = "INDEX_URL",
    FACILITATOR_URL = "FACILITATOR_URL",
    SELLER_URL = "SELLER_URL",
    SECRET = "PAYER_SECRET",
    SECRET_FILE = "PAYER_SECRET_FILE",
    PUBLIC = "PAYER_PUBLIC",
    ASSET_SAC = "ASSET_SAC",
    ASSET_CODE = "ASSET_CODE",
    HOME = "STELLARSIGHT_HOME",
    LOG = "STELLARSIGHT_LOG",
    CREDENTIALS = "STELLARSIGHT_CREDENTIALS",
    MAX_ANSWER = "STELLARSIGHT_MAX_ANSWER_MIB",
    ANSWER_STORE = "STELLARSIGHT_ANSWER_STORE_MIB",
}

const PROXIES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

static SPELLED: LazyLock<Vec<(String, &str)>> =
    LazyLock::new(|| all().map(|name| (letters(name), name)).collect());

/// How a name that is no setting looks like one.
#[derive(Clone, Copy)]
pub(super) enum Likeness {
    Of(&'static str),
    /// It has our prefix, and is near no setting.
    Prefix,
}

impl Likeness {
    /// Whether no other program has a claim to the name.
    pub(super) fn is_ours_alone(self) -> bool {
        !matches!(self, Self::Of(name) if !name.starts_with(PREFIX))
    }
}

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    [LIMITS, BOUNDS, OTHERS, PROXIES].into_iter().flatten().copied()
}

pub(super) fn known(name: &str) -> Option<&'static str> {
    all().find(|known| *known == name)
}

/// For a variable of the process, where most names are other programs'.
pub(super) fn likeness(name: &str) -> Option<Likeness> {
    let (spelled, mut words) = (letters(name), name.split('_'));
    let (first, second) = (words.next().unwrap_or_default(), words.next());
    let is_whereabouts = first == PREFIX
        && second.is_some_and(|it| WHEREABOUTS.contains(&it))
        && !words.any(|it| LIMIT_WORDS.contains(&it));
    if spelled.len() <= PREFIX.len() || is_whereabouts {
        return None;
    }
    let prefixed = SPELLED.iter().filter(|(_, known)| known.starts_with(PREFIX));
    let near = prefixed.filter_map(|(known, name)| {
        let max = if LIMITS.contains(name) { MISSPELLING_EDITS_MAX } else { 1 };
        Some((edits(&spelled, known, max)?, *name))
    });
    let is_cap = |(known, name): &&(String, &str)| {
        let is_shortened =
            spelled.strip_prefix("STELLAR").is_some_and(|it| is_cap_word(name, known, it));
        is_shortened || (LIMITS.contains(name) && spelled.contains(known))
    };
    let cap = || SPELLED.iter().find(is_cap).map(|(_, name)| *name);
    let has_prefix = spelled.starts_with(PREFIX)
        || (second.is_some() && edits(&letters(first), PREFIX, PREFIX_EDITS_MAX).is_some());
    let setting = near.min().map(|(_, name)| name).or_else(cap);
    setting.map(Likeness::Of).or(has_prefix.then_some(Likeness::Prefix))
}

/// For a name in an env file, where `payer_secret` and `MAX_PER_CALL` were meant for us too.
pub(super) fn likeness_in_file(name: &str) -> Option<Likeness> {
    let spelled = letters(name);
    let is_meant =
        |(known, name): &&(String, &str)| *known == spelled || is_cap_word(name, known, &spelled);
    SPELLED.iter().find(is_meant).map(|(_, name)| Likeness::Of(name)).or_else(|| likeness(name))
}

/// The setting that `text` ends with, and where that begins.
pub(super) fn at_end_of(text: &str) -> Option<(usize, Likeness)> {
    let start = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
    let word = &text[start..];
    // `PIP_INDEX_URL` is another program's, and so is a proxy in its arguments.
    let ends_it = |known: &&str| {
        let before = word.strip_suffix(known).filter(|_| !PROXIES.contains(known));
        before.is_some_and(|before| known.starts_with(PREFIX) || !before.ends_with('_'))
    };
    if let Some(known) = all().filter(ends_it).max_by_key(|it| it.len()) {
        return Some((text.len() - known.len(), Likeness::Of(known)));
    }
    let at = word.to_ascii_uppercase().rfind(&format!("{PREFIX}_"))?;
    Some((start + at, likeness(&word[at..])?))
}

/// Whether `word` is what follows the prefix of a limit, spelled `known`. `ASSETS` is too common.
fn is_cap_word(name: &str, known: &str, word: &str) -> bool {
    known.strip_prefix(PREFIX) == Some(word) && LIMITS.contains(&name) && name != ASSETS
}

fn edits(one: &str, other: &str, max: usize) -> Option<usize> {
    let foreign = one.bytes().filter(|letter| !other.as_bytes().contains(letter));
    let can_be_near = one.len().abs_diff(other.len()) <= max && foreign.count() <= max;
    can_be_near.then(|| strsim::osa_distance(one, other)).filter(|edits| *edits <= max)
}

/// What is left of a name whatever its case, and whatever stands between its letters.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_uppercase()).collect()
}
