//! The policy of a running wallet, which follows the operator's edits.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use stellarsight_core::Policy;
use stellarsight_rejection::{Code, Rejection};

use super::{Env, Settings, name, rules, sources::Sources};

/// An edit counts once the files have rested this long, so half of a save never does.
const REST: Duration = Duration::from_millis(100);
const RESTS_MAX: usize = 10;

pub(crate) struct LivePolicy {
    /// What the wallet started with, where its policy came from there.
    at_start: Option<Env>,
    latest: Mutex<Reading>,
}

#[derive(Clone)]
struct Reading {
    policy: Arc<Policy>,
    sources: Option<Arc<Sources>>,
    /// Why the files, as last read, stop payments.
    fault: Option<Rejection>,
}

impl LivePolicy {
    /// A policy that was written or changed in code stays as it is.
    pub(crate) fn of(settings: &Settings) -> Self {
        let policy = &settings.policy;
        let gave_it = |env: &Env| rules::policy(env, policy.network).is_ok_and(|it| it == *policy);
        let at_start = settings.env.clone().filter(|env| env.sources.is_some() && gave_it(env));
        let sources = at_start.as_ref().and_then(|env| env.sources.clone()).map(Arc::new);
        let latest = Reading { policy: Arc::new(policy.clone()), sources, fault: None };
        Self { at_start, latest: Mutex::new(latest) }
    }

    /// The last policy that could be read. It labels and shows; only a current one permits.
    pub(crate) fn latest(&self) -> Arc<Policy> {
        Arc::clone(&self.latest.lock().policy)
    }

    pub(crate) async fn current(&self) -> Result<Arc<Policy>, Rejection> {
        let mut reading = self.latest.lock().clone();
        if let (Some(at_start), Some(sources)) = (&self.at_start, &reading.sources)
            && let Some(edited) = sources.changed()?
        {
            let edited = at_rest(edited).await?;
            match edited_policy(at_start, &edited, &reading.policy) {
                Ok(policy) => (reading.policy, reading.fault) = (Arc::new(policy), None),
                Err(fault) => reading.fault = Some(fault),
            }
            reading.sources = Some(Arc::new(edited));
            *self.latest.lock() = reading.clone();
        }
        reading.fault.map_or(Ok(reading.policy), Err)
    }
}

async fn at_rest(mut sources: Sources) -> Result<Sources, Rejection> {
    for _ in 0..RESTS_MAX {
        tokio::time::sleep(REST).await;
        match sources.changed()? {
            Some(later) => sources = later,
            None => return Ok(sources),
        }
    }
    Err(Code::ConfigMissing.because("An env file keeps changing. Call again once it is saved."))
}

fn edited_policy(at_start: &Env, edited: &Sources, earlier: &Policy) -> Result<Policy, Rejection> {
    let env = edited.compose()?;
    let is_edited = |name: &&str| env.get(name) != at_start.get(name);
    if let Some(bound) = name::BOUNDS.iter().copied().find(is_edited) {
        let why =
            format!("{bound} was edited, and only a new start applies it. Restart the wallet.");
        return Err(Code::ConfigMissing.because(why));
    }
    let is_followed = |name: &&str| {
        name::LIMITS.contains(name) || [name::ASSET_SAC, name::ASSET_CODE].contains(name)
    };
    for setting in name::all().filter(|name| is_edited(name) && !is_followed(name)) {
        tracing::warn!("{setting} was edited, and only a new start applies it");
    }
    if let Some(notice) = env.notice().filter(|notice| at_start.notice() != Some(notice)) {
        tracing::warn!("{notice}");
    }
    rules::policy(&env, earlier.network)
}
