//! The five tools. Each has one input type and one result type, from which come its schemas, its
//! JSON and the command line's view.

mod arguments;
mod attachments;
mod brief;
mod budget;
mod definition;
mod excerpt;
mod find;
mod media;
mod pay;
mod pay_input;
mod pay_output;
mod price;
mod schema;

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use stellarsight_core::Cause;
use stellarsight_rejection::Rejection;

use self::definition::Definition;
pub(crate) use self::{
    arguments::{OBJECT_BYTES_MAX, bad_request},
    brief::brief,
    budget::{AssetOutput, BudgetOutput, budget},
    definition::to_json,
    find::{browse, describe, search},
    media::Media,
    pay::pay,
    pay_output::{Paid, PayOutput},
};
use crate::{Agent, Caller, Reply};

/// One of the agent's tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Search,
    Browse,
    Describe,
    Pay,
    Budget,
}

impl Tool {
    pub const ALL: [Self; 5] =
        [Self::Search, Self::Browse, Self::Describe, Self::Pay, Self::Budget];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    /// The name in MCP, such as `stellarsight_pay`.
    pub fn name(self) -> &'static str {
        self.definition().name
    }

    pub fn input_schema(self) -> Value {
        schema::published(self.definition().input.clone())
    }

    /// Covers the tool's rejections too.
    pub fn output_schema(self) -> Value {
        (self.definition().output)()
    }

    pub(crate) fn definition(self) -> &'static Definition {
        match self {
            Self::Search => &find::SEARCH,
            Self::Browse => &find::BROWSE,
            Self::Describe => &find::DESCRIBE,
            Self::Pay => &pay::PAY,
            Self::Budget => &budget::BUDGET,
        }
    }
}

pub(crate) async fn call(agent: &Agent, tool: Tool, arguments: Value, caller: Caller) -> Reply {
    let calling = async {
        match tool {
            Tool::Pay => pay(agent, &arguments, caller).await.into(),
            Tool::Search => spending_nothing(&caller, search(agent, &arguments)).await,
            Tool::Browse => spending_nothing(&caller, browse(agent, &arguments)).await,
            Tool::Describe => spending_nothing(&caller, describe(agent, &arguments)).await,
            Tool::Budget => spending_nothing(&caller, budget(agent, &arguments)).await,
        }
    };
    Box::pin(calling).await
}

/// The tool's result for a call that is refused before it begins. It asks no Bazaar.
pub(crate) async fn refuse(
    agent: &Agent,
    tool: Tool,
    arguments: Value,
    rejection: Rejection,
    caller: Caller,
) -> Reply {
    match tool {
        Tool::Pay => {
            Box::pin(pay::refuse(agent, &arguments, rejection, caller, Duration::ZERO)).await.into()
        }
        _ => to_json(&Err::<(), _>(rejection)).into(),
    }
}

/// Such work can be dropped anywhere.
async fn spending_nothing(
    caller: &Caller,
    work: impl Future<Output = Result<impl Serialize, Rejection>>,
) -> Reply {
    let done = caller.cancel.run_until_cancelled(work).await;
    to_json(&done.unwrap_or_else(|| Err(Cause::Cancelled.into()))).into()
}
