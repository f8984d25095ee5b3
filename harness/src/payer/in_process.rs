//! Our agent inside the harness, on the world's network, clock and a seeded source of nonces.

use std::{future::pending, sync::Arc};

use futures_util::future::{BoxFuture, FutureExt, ready};
use parking_lot::Mutex;
use serde_json::{Value, json};
use stellarsight::{Agent, FINISH_BOUND, Tool};
use stellarsight_wallet::{
    Approval as Verdict, Approver, Channel, Entropy, Env, Event, OnEvent, Origin, Terms, Threading,
};

use super::{Caller, Launcher, Payer};
use crate::{
    net::Sender,
    record::{Answer, Variables},
    scenario::Approval,
    world::{Asked, World},
};

/// Launches agents in this process.
pub struct InProcess {
    /// One stream for all of a run's agents, so that a restart repeats no nonce.
    entropy: Entropy,
}

impl InProcess {
    pub fn new(seed: u32) -> Self {
        let random = Mutex::new(fastrand::Rng::with_seed(seed.into()));
        Self { entropy: Entropy::new(move || random.lock().u64(..)) }
    }

    /// An agent that no step drives.
    pub fn agent(&self, world: &World, name: &str, settings: &Variables) -> Agent {
        Agent::builder(Env::from_pairs(settings))
            .http(world.net().http(Sender::agent(name)))
            .clock(world.agent_clock())
            .entropy(self.entropy.clone())
            .threading(if world.is_virtual() { Threading::Inline } else { Threading::OwnThread })
            .build()
    }
}

impl Launcher for InProcess {
    fn launch<'a>(
        &'a self,
        world: &'a World,
        name: &'a str,
        settings: &'a Variables,
    ) -> Asked<'a, Arc<dyn Payer>> {
        ready(Ok(Arc::new(self.agent(world, name, settings)) as Arc<dyn Payer>)).boxed()
    }
}

impl Payer for Agent {
    fn call(&self, tool: Tool, input: Value, caller: Caller) -> BoxFuture<'_, Answer> {
        async move {
            let heard = Arc::new(Mutex::new(Answer::default()));
            let mut agents_caller = stellarsight::Caller::default();
            agents_caller.origin = if caller.typed { Origin::Person } else { Origin::Model };
            agents_caller.channel = if caller.mcp { Channel::Mcp } else { Channel::Direct };
            agents_caller.cancel = caller.cancel;
            agents_caller.on_event = Some(listener(heard.clone()));
            agents_caller.approver = caller.approve.map(|approval| person(approval, heard.clone()));
            let reply = self.call_with(tool, input, agents_caller).await;
            let result = Some(reply.result.clone());
            if !caller.gone {
                reply.handed_over();
            }
            Answer { result, handed_over: !caller.gone, ..std::mem::take(&mut heard.lock()) }
        }
        .boxed()
    }

    fn kill(&self) -> BoxFuture<'_, String> {
        self.wallet().into_iter().for_each(|wallet| wallet.abort());
        ready(String::new()).boxed()
    }

    fn stop(&self) -> BoxFuture<'_, String> {
        async move {
            self.finish(FINISH_BOUND).await;
            self.kill().await
        }
        .boxed()
    }
}

fn listener(heard: Arc<Mutex<Answer>>) -> OnEvent {
    Arc::new(move |event: &Event| {
        heard.lock().events.push(json!({"stage": event.stage(), "detail": format!("{event:?}")}));
    })
}

fn person(approval: Approval, heard: Arc<Mutex<Answer>>) -> Approver {
    Arc::new(move |terms: Terms| {
        heard
            .lock()
            .questions
            .push(json!({"url": terms.url, "price": terms.price, "payTo": terms.pay_to}));
        match approval {
            Approval::Yes => ready(Verdict::Approved).boxed(),
            Approval::No => ready(Verdict::Declined).boxed(),
            Approval::Never => pending().boxed(),
        }
    })
}
