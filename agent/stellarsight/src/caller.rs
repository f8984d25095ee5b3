//! The two ends of a tool call: who makes it, and what goes back.

use serde_json::Value;
use stellarsight_wallet::{
    Answer, Approver, CancellationToken, Channel, Handover, OnEvent, Origin, Tap,
};

use crate::tools::Media;

/// Who is calling, and how to reach them while the call runs. The default is a silent model that
/// gets its results as return values.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Caller {
    /// Who chose a `url` argument or a file. A listing's URL never counts as a person's.
    pub origin: Origin,
    /// How results get to the caller, which decides whether the same call again buys again.
    pub channel: Channel,
    /// Waits for a sent payment as long as the wallet does, whatever `timeoutMs` is.
    pub waits_for_answer: bool,
    pub cancel: CancellationToken,
    pub on_event: Option<OnEvent>,
    /// Shows a seller's answer as it arrives.
    pub tap: Option<Tap>,
    pub approver: Option<Approver>,
}

/// A tool's result on its way to the caller.
///
/// Dropped without [`handed_over`](Self::handed_over), a paid answer is kept for the repeat.
#[must_use]
pub struct Reply {
    /// Valid against the tool's [output schema](crate::Tool::output_schema), rejections included.
    pub result: Value,
    /// The seller's whole answer, of which `result` may hold only a part.
    pub answer: Answer,
    pub(crate) media: Vec<Media>,
    pub(crate) handover: Handover,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        self.result["ok"] == true
    }

    /// Records that the result has gone to the caller.
    pub fn handed_over(self) -> Value {
        self.handover.confirm();
        self.result
    }
}

impl From<Value> for Reply {
    fn from(result: Value) -> Self {
        Self { result, answer: Answer::default(), media: Vec::new(), handover: Handover::default() }
    }
}
