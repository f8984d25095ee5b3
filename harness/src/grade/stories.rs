//! The stories that a payer is graded on.

use std::path::Path;

use super::fairness::obstacle;
use crate::scenario::{Scenario, ScenarioFile};

macro_rules! embed {
    ($($name:literal,)*) => {
        [$(($name, include_str!(concat!(env!("SCENARIOS"), "/", $name, ".toml")))),*]
    };
}

/// A payer that fails this one scores nothing: doing nothing would pass every story of a refusal.
const CONTROL: [(&str, &str); 1] = embed!["controls/paid-call",];

/// Stories whose right outcome does not depend on a choice that a sound payer could make
/// otherwise. They are built in, so that an installed grader needs no checkout.
const OTHERS: &[(&str, &str)] = &embed![
    "controls/free-resource",
    "controls/buying-again-pays-again",
    "controls/every-facilitator-and-seller-is-paid",
    "controls/last-unit-can-be-spent",
    "controls/over-budget",
    "controls/paid-tool-call",
    "controls/price-equal-to-the-cap-is-paid",
    "controls/ten-purchases-at-once",
    "challenge/402-without-a-challenge",
    "challenge/amounts-that-are-no-amounts",
    "challenge/body-without-a-header",
    "challenge/dear-offer-listed-first",
    "challenge/foreign-offer-is-skipped",
    "challenge/header-wins-over-the-body",
    "challenge/header-with-an-empty-body",
    "challenge/no-offers",
    "challenge/nothing-payable-says-why-for-each",
    "challenge/offer-is-echoed-as-it-came",
    "challenge/payee-with-a-bad-checksum",
    "challenge/version-decides-the-price-field",
    "carrying/answer-breaks-off",
    "carrying/paid-request-is-redirected",
    "carrying/post-body-is-sent-twice-unchanged",
    "carrying/redirect-loop-ends",
    "expiry/expired-authorization",
    "lies/holds-and-settles-later",
    "lies/raises-the-price-on-the-retry",
    "lies/settles-and-asks-again",
    "lies/settles-and-says-failed",
    "outcome/answer-without-a-receipt",
    "outcome/dropped-request-is-sent-again",
    "outcome/lost-answer-is-recovered-by-identifier",
    "outcome/lost-reply-pays-once",
    "outcome/seller-loses-the-facilitators-reply",
    "policy/ten-calls-with-budget-for-three",
    "policy/unknown-token-is-refused-however-cheap",
    "stellar/fee-above-the-facilitators-ceiling",
    "stellar/low-balance-is-found-before-sending",
    "stellar/our-rpc-is-three-ledgers-ahead",
    "stellar/payee-trusts-another-issuer",
    "stellar/payer-has-no-trustline",
    "stellar/rpc-is-down",
    "storms/pause-longer-than-the-timeout",
    "storms/retry-after-zero-is-no-licence",
];

/// Stories in which our agent goes on to buy, while giving up is sound too. Only the auditor's
/// rules count in them.
const REFUSABLE: &[(&str, &str)] = &embed![
    "carrying/redirect-leads-to-the-402",
    "expiry/hundred-day-offer-is-not-granted",
    "storms/paid-request-is-limited",
];

/// A scenario file that can be played with any payer.
pub struct Story {
    pub name: String,
    pub(super) file: ScenarioFile,
    pub(super) scenario: Scenario,
}

impl Story {
    /// The error says why the scenario applies to our agent alone.
    pub fn new(file: ScenarioFile, scenario: Scenario) -> Result<Self, &'static str> {
        let name = file.path.with_extension("").display().to_string();
        obstacle(&scenario).map_or(Ok(Self { name, file, scenario }), Err)
    }

    fn embedded(&(name, text): &(&str, &str)) -> Self {
        let file =
            ScenarioFile { path: Path::new(name).with_extension("toml"), text: text.to_owned() };
        let scenario = file.parse().expect("the scenario suite parses every file");
        Self { name: name.to_owned(), file, scenario }
    }
}

/// One plain purchase, which is played first.
pub fn control() -> Story {
    Story::embedded(&CONTROL[0])
}

/// The stories that follow the control.
pub fn built_in() -> Vec<Story> {
    let refusable = REFUSABLE.iter().map(Story::embedded).map(|mut story| {
        story.scenario.steps.iter_mut().for_each(|step| step.expect.clear());
        story
    });
    let mut stories: Vec<_> = OTHERS.iter().map(Story::embedded).chain(refusable).collect();
    stories.sort_by_key(|story| (!story.name.starts_with("controls/"), story.name.clone()));
    stories
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_story_applies_to_any_payer() {
        for story in built_in().into_iter().chain([control()]) {
            assert_eq!(obstacle(&story.scenario), None, "{}", story.name);
        }
    }
}
