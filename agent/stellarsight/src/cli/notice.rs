//! Refusals and warnings, worded for a person at a shell.

use stellarsight_rejection::{Audience, Rejection};

use super::{
    page::{Page, accent, bad, caution, plain},
    terminal,
};

pub(super) fn refusal<'a>(page: &'a mut Page, rejection: &Rejection) -> &'a mut Page {
    page.line([bad(rejection.code), plain(": "), plain(rejection.reason_for(Audience::Shell))])
        .blank()
        .line([accent("hint: "), plain(rejection.hint_for(Audience::Shell))])
}

pub(super) fn warn(warning: impl AsRef<str>) {
    terminal::tell(Page::default().line([caution("warning: "), plain(warning.as_ref())]));
}
