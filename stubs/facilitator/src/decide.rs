//! `/verify` and `/settle` from the request to the verdict, with each manner's view of a repeat.

use std::time::Duration;

use stellarsight_stub_wire::{FacilitatorRequest, stellar::hash};
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use crate::{
    Facilitator, Manner,
    memory::Remembered,
    payment::{AuthorizationId, Payment},
    refusal::{Refusal, UNEXPECTED_IN_VERIFY},
    submit::Progress,
};

/// After this Rail402 answers `settlement_pending`, and goes on in the background.
const RAIL402_ANSWERS_WITHIN: Duration = Duration::from_secs(25);

/// What `/settle` has to report.
pub(crate) struct Verdict {
    pub progress: Progress,
    /// Whether an earlier request made this settlement.
    pub is_repeat: bool,
}

fn replay_refused((address, nonce): AuthorizationId) -> Refusal {
    Refusal::prose(format!(
        "The authorization of {address} with nonce {nonce} has already been settled: replay refused"
    ))
}

impl Facilitator {
    pub(crate) async fn verify(
        &self,
        request: &FacilitatorRequest,
        payer: &mut Option<String>,
    ) -> Result<(), Refusal> {
        let payment = self.read_payment(request, payer)?;
        let known = payment.id().and_then(|id| Some((self.0.memory.lock().recall(&id)?, id)));
        let is_final = |known: &Remembered| known.progress.borrow().is_final();
        match (self.0.config.manner, known) {
            (Manner::Stellarsight, Some((known, id))) if is_final(&known) => {
                Err(replay_refused(id))
            }
            (Manner::Rail402, Some((known, _))) if !is_final(&known) => {
                Err(Refusal::settlement("settlement_in_progress"))
            }
            _ => {
                let terms = &request.payment_requirements;
                self.verify_on_ledger(&payment, terms, UNEXPECTED_IN_VERIFY).await.map(drop)
            }
        }
    }

    pub(crate) async fn settle(
        &self,
        request: FacilitatorRequest,
        payer: &mut Option<String>,
    ) -> Result<Verdict, Refusal> {
        let payment = self.read_payment(&request, payer)?;
        let (mut progress, is_repeat) = self.start_or_rejoin(request, payment)?;
        if self.0.config.manner == Manner::Rail402 {
            timeout(RAIL402_ANSWERS_WITHIN, progress.wait_for(Progress::is_final)).await.ok();
            // `settlement_pending` comes with a hash, so one that is not yet sent is waited for.
            progress.wait_for(|now| !matches!(now, Progress::Verifying)).await.ok();
        } else {
            progress.wait_for(Progress::is_final).await.ok();
        }
        let progress = progress.borrow().clone();
        Ok(Verdict { progress, is_repeat })
    }

    /// Follows a settlement of the payment, and tells whether it had already succeeded.
    fn start_or_rejoin(
        &self,
        request: FacilitatorRequest,
        payment: Payment,
    ) -> Result<(watch::Receiver<Progress>, bool), Refusal> {
        let manner = self.0.config.manner;
        let (report, progress) = watch::channel(Progress::Verifying);
        if let Some(id) = payment.id().filter(|_| manner != Manner::Official) {
            let fingerprint = hash(&payment.tx);
            let mut memory = self.0.memory.lock();
            match memory.recall(&id) {
                Some(known) if manner == Manner::Rail402 => return rejoin(known, fingerprint),
                Some(known) if known.progress.borrow().is_final() => {
                    return Err(replay_refused(id));
                }
                // STELLARSIGHT lets the two race, and the ledger takes the first.
                Some(_) => {}
                None => {
                    let (progress, since) = (progress.clone(), Instant::now());
                    memory.remember(id, Remembered { fingerprint, progress, since });
                }
            }
        }
        tokio::spawn(self.clone().carry_out(request, payment, report));
        Ok((progress, false))
    }
}

fn rejoin(
    known: Remembered,
    fingerprint: [u8; 32],
) -> Result<(watch::Receiver<Progress>, bool), Refusal> {
    let is_settled = known.progress.borrow().is_final();
    if known.fingerprint != fingerprint {
        Err(Refusal::settlement("idempotency_conflict"))
    } else if is_settled || known.since.elapsed() >= RAIL402_ANSWERS_WITHIN {
        Ok((known.progress, is_settled))
    } else {
        Err(Refusal::settlement("settlement_in_progress"))
    }
}
