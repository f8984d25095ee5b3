//! The five tools: what each takes, does and returns.

mod arguments;
mod budget;
mod excerpt;
mod find;
mod pay;
mod receipt;
mod shape;

use serde_json::{Value, json};
use stellarsight_x402::{Code, Rejection};

use self::arguments::Signature;
pub(crate) use self::arguments::{OBJECT_BYTES_MAX, bad_request};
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

/// What a host is told of a tool.
pub(crate) struct Definition {
    name: &'static str,
    pub title: &'static str,
    pub about: &'static str,
    signature: Signature,
    output: fn() -> Value,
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
        self.definition().signature.schema()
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

    /// This tool's result for a call that was refused before it began.
    pub(crate) fn refusal(self, rejection: Rejection) -> Reply {
        match self {
            Self::Pay => pay::refusal(rejection),
            _ => rejected(&rejection).into(),
        }
    }
}

pub(crate) async fn call(agent: &Agent, tool: Tool, arguments: Value, caller: Caller) -> Reply {
    let attempt = async {
        let arguments = tool.definition().signature.read(arguments)?;
        let result = match tool {
            Tool::Pay => return pay::run(agent, arguments, caller).await,
            Tool::Search => unless_cancelled(&caller, find::search(agent, &arguments)).await,
            Tool::Browse => unless_cancelled(&caller, find::browse(agent, &arguments)).await,
            Tool::Describe => unless_cancelled(&caller, find::describe(agent, &arguments)).await,
            Tool::Budget => unless_cancelled(&caller, budget::run(agent, &arguments)).await,
        };
        result.map(Reply::from)
    };
    Box::pin(attempt).await.unwrap_or_else(|rejection| tool.refusal(rejection))
}

pub(crate) fn rejected(Rejection { code, reason }: &Rejection) -> Value {
    json!({"ok": false, "code": code, "reason": reason, "hint": code.hint()})
}

/// For work that can be dropped anywhere, because it spends nothing.
async fn unless_cancelled<T>(
    caller: &Caller,
    work: impl Future<Output = Result<T, Rejection>>,
) -> Result<T, Rejection> {
    let done = caller.cancel.run_until_cancelled(work).await;
    done.unwrap_or_else(|| Err(Code::Cancelled.because("The call was cancelled.")))
}
