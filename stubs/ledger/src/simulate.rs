//! Running a call without keeping its effects.

use std::{fmt::Write, rc::Rc};

use soroban_env_host::{HostError, e2e_invoke::RecordingInvocationAuthMode, events::HostEvent};
use soroban_simulation::simulation::{
    InvokeHostFunctionSimulationResult, SimulationAdjustmentConfig,
    simulate_invoke_host_function_op,
};
use stellar_xdr::{AccountId, DiagnosticEvent, HostFunction};

use crate::{apply::Snapshot, chain::Chain};

pub(crate) struct Trial {
    pub function: HostFunction,
    pub auth: RecordingInvocationAuthMode,
    pub source: AccountId,
    /// Instructions to declare beyond those that were used.
    pub instruction_leeway: u32,
    /// Decides the nonces that are recorded.
    pub seed: [u8; 32],
}

impl Chain {
    pub(crate) fn simulate(
        &self,
        trial: Trial,
    ) -> Result<InvokeHostFunctionSimulationResult, String> {
        let mut margins = SimulationAdjustmentConfig::default_adjustment();
        let leeway = &mut margins.instructions.additive_factor;
        *leeway = trial.instruction_leeway.max(*leeway);
        simulate_invoke_host_function_op(
            Rc::new(Snapshot { entries: self.entries().clone(), ledger: self.latest }),
            &self.settings,
            &margins,
            &self.ledger_info(self.latest),
            trial.function,
            trial.auth,
            &trial.source,
            trial.seed,
            true,
        )
        .map_err(|error| error.to_string())
    }
}

/// A failure as the real RPC words it. Clients search this text for the cause.
pub(crate) fn describe_failure(error: &HostError, events: &[DiagnosticEvent]) -> String {
    let mut text = format!("HostError: {:?}\n\nEvent log (newest first):\n", error.error);
    for (index, logged) in events.iter().rev().enumerate() {
        let failed_call = !logged.in_successful_contract_call;
        let event = HostEvent { event: logged.event.clone(), failed_call };
        writeln!(text, "   {index}: {event}").ok();
    }
    text
}
