//! Holding a step's outcome against its expectations.

use std::time::Duration;

use serde_json::Value;
use stellarsight_stub_ledger::RETENTION_LEDGERS;
use stellarsight_wallet::PaymentFilter;

use super::{Judge, Runner};
use crate::{
    audit::journal_discrepancy,
    payer::InProcess,
    record::History,
    report::cut,
    scenario::{
        Check, Location, Matcher, Money, Problem, Step, Subject,
        template::{self, follow},
    },
};

/// Real processes start, and real sockets take their time.
const ELAPSED_SLACK_OVER_SOCKETS_MS: f64 = 3000.0;
/// Enough of an actual value to recognise it in a diagnostic.
const SHOWN_CHARS_MAX: usize = 400;

impl Runner<'_> {
    pub(super) async fn check(
        &mut self,
        step: &Step,
        place: &Location,
        results: &[Value],
        elapsed: Duration,
    ) -> Result<(), Problem> {
        if step.expect.is_empty() {
            return Ok(());
        }
        let blame = |cause: String| Problem::new(place.at("expect"), cause);
        self.world.chain().refresh().await.map_err(blame)?;
        let expect = template::fill(&step.expect, &|name| self.lookup(name, 1)).map_err(blame)?;
        for Check { location, subject, matcher } in Check::all(&expect, place)? {
            if self.judge == Judge::WireAndLedger && !subject.is_observable() {
                continue;
            }
            let actuals = self.observe(&subject, place, results, elapsed).await.map_err(blame)?;
            if actuals.is_empty() {
                self.mismatches.push(Problem::new(location, "there was no such request"));
                continue;
            }
            let accepts = |actual: &Option<Value>| match subject {
                Subject::Elapsed if !self.world.is_virtual() => is_about(&matcher, elapsed),
                _ => matcher.accepts(actual.as_ref()),
            };
            if let Some(actual) = actuals.iter().find(|actual| !accepts(actual)) {
                let unit = if subject == Subject::Elapsed { " ms" } else { "" };
                let shown = actual
                    .as_ref()
                    .map_or("nothing".into(), |actual| cut(&actual.to_string(), SHOWN_CHARS_MAX));
                self.mismatches.push(Problem::new(
                    location,
                    format!("expected {matcher}{unit}, found {shown}{unit}"),
                ));
            }
        }
        Ok(())
    }

    /// The values that must each pass: one, one for each result of a burst, or none to look at.
    async fn observe(
        &self,
        subject: &Subject,
        place: &Location,
        results: &[Value],
        elapsed: Duration,
    ) -> Result<Vec<Option<Value>>, String> {
        let recorder = self.world.recorder();
        let count = |count: &dyn Fn(&History) -> usize| Some(recorder.read(count).into());
        let actual = match subject {
            Subject::Result(path) => {
                return Ok(results.iter().map(|result| follow(result, path).cloned()).collect());
            }
            Subject::Tally(outcome) => {
                Some(results.iter().filter(|result| outcome_of(result) == *outcome).count().into())
            }
            Subject::Progress => recorder.read(|history| {
                let call = history
                    .calls
                    .iter()
                    .rfind(|call| call.step == *place)
                    .or(history.calls.last())?;
                Some(call.answer.events.iter().map(|event| event["stage"].clone()).collect())
            }),
            Subject::Approvals => {
                count(&|history| history.calls.iter().map(|call| call.answer.questions.len()).sum())
            }
            Subject::Reconciled => {
                Some(self.journal_discrepancy().await.map_or(true.into(), Value::from))
            }
            Subject::Signatures => count(&|history| history.signatures().len()),
            Subject::Transfers => count(&|history| history.transfers.len()),
            Subject::Requests(hop) => count(&|history| {
                history.wire.iter().filter(|exchange| exchange.matches(hop)).count()
            }),
            Subject::Wire(hop, path) => {
                let view = recorder.read(|history| {
                    history
                        .wire
                        .iter()
                        .rfind(|exchange| exchange.matches(hop))
                        .map(|exchange| exchange.view())
                });
                return Ok(view.iter().map(|view| follow(view, path).cloned()).collect());
            }
            Subject::Balance { account, asset } => {
                Some(match self.world.balance(account, asset).await? {
                    Some(atomic) => Money { atomic, asset: asset.clone() }.to_string().into(),
                    None => "no trustline".into(),
                })
            }
            Subject::Elapsed => Some((elapsed.as_millis() as u64).into()),
        };
        Ok(vec![actual])
    }

    /// Reads the journal as it stands, without reconciling it.
    async fn journal_discrepancy(&self) -> Option<String> {
        let world = self.world;
        let reader = InProcess::new(0).agent(world, "reader", &world.settings());
        let rows = async { reader.wallet()?.payments(&PaymentFilter::default()).await }.await;
        let (names, height) = (world.names(), world.chain().tip().ledger);
        let oldest = height.saturating_sub(world.retention().unwrap_or(RETENTION_LEDGERS));
        match rows {
            Ok(rows) => world
                .recorder()
                .read(|history| journal_discrepancy(&rows, history, &names, height, oldest)),
            Err(rejection) => Some(rejection.to_string()),
        }
    }
}

/// What a tally counts a result under: `ok`, `killed`, `gave-up`, its code, or its HTTP status.
fn outcome_of(result: &Value) -> String {
    let flag = ["ok", "killed", "gave-up"].into_iter().find(|flag| result[flag] == true);
    let named = flag.or(result["code"].as_str()).map(str::to_owned);
    named.unwrap_or_else(|| result["status"].to_string())
}

fn is_about(matcher: &Matcher, elapsed: Duration) -> bool {
    let millis = elapsed.as_secs_f64() * 1000.0;
    let (min, max) = match matcher {
        Matcher::Min(min) => (*min, f64::MAX),
        Matcher::Max(max) => (0.0, *max),
        Matcher::Is(exact) => exact.as_f64().map_or((0.0, 0.0), |exact| (exact, exact)),
        _ => return true,
    };
    (min..=max + ELAPSED_SLACK_OVER_SOCKETS_MS).contains(&millis)
}
