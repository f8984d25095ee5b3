//! Asking a person about a price above the operator's threshold.

use stellarsight_core::{Cause, cause::Unapproved};
use tokio::time::timeout;

use super::{call::Call, quote::Quoted};
use crate::Approval;

/// The person's time does not count against the call's.
pub(super) async fn approve(call: &mut Call<'_>, quoted: &Quoted) -> Result<(), Cause> {
    let Quoted { quote, terms, .. } = quoted;
    if !terms.needs_approval {
        return Ok(());
    }
    let answer = match &call.request.approver {
        Some(ask) => {
            call.deadline.run_untimed(timeout(Approval::TIMEOUT, ask(terms.clone()))).await?
        }
        None => Ok(Approval::CannotAsk),
    };
    let why = match answer {
        Ok(Approval::Approved) => return Ok(()),
        Ok(Approval::Declined) => Unapproved::Declined,
        Ok(Approval::CannotAsk) => Unapproved::NobodyToAsk,
        Err(_) => Unapproved::Unanswered { after: Approval::TIMEOUT },
    };
    Err(Cause::Unapproved { asset: quote.allowance.asset.clone(), price: terms.amount, why })
}
