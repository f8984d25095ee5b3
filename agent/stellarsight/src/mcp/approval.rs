//! Asking the person behind the host to approve one exact offer, by elicitation.
//!
//! Before protocol 2026-07-28 the server sends the question and waits. From then on it ends the
//! call with the question, and the host calls again with the answer. Either way the answer travels
//! outside the tool's arguments, where a model cannot write.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use rmcp::{
    Peer, RoleServer, ServiceError,
    model::{
        CallToolRequestParams, CancelledNotificationParam, ClientResult, ElicitRequest,
        ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, InputRequest,
        InputRequiredResult, JsonObject, RequestId, ServerRequest,
    },
    service::{PeerRequestOptions, RequestContext},
};
use sha2::{Digest, Sha256};
use stellarsight_wallet::{Approval, Approver, Terms};
use tokio::time::Instant;

use crate::stage;

/// More than a person can have open; the oldest is forgotten, and asked again if it is answered.
const OPEN_QUESTIONS_MAX: usize = 64;
/// Names both the question among a result's input requests and its one form field.
const APPROVE: &str = "approve";

/// Ties a question to the call that raised it.
type ArgumentsDigest = [u8; 32];

/// The questions that hosts have yet to answer. A host holds only a random handle to one.
#[derive(Default)]
pub(super) struct Questions(Mutex<VecDeque<Question>>);

struct Question {
    handle: String,
    call: ArgumentsDigest,
    terms: Terms,
    asked: Instant,
}

impl Questions {
    fn open(&self, call: ArgumentsDigest, terms: Terms) -> Option<String> {
        let handle = format!("{:016x}{:016x}", getrandom::u64().ok()?, getrandom::u64().ok()?);
        let mut open = self.0.lock();
        open.truncate(OPEN_QUESTIONS_MAX - 1);
        open.push_front(Question { handle: handle.clone(), call, terms, asked: Instant::now() });
        Some(handle)
    }

    /// The terms that `request` answers, and its answer. A question is answered once.
    fn close(
        &self,
        request: &CallToolRequestParams,
        call: ArgumentsDigest,
    ) -> Option<(Terms, Approval)> {
        let handle = request.request_state.as_ref()?;
        let mut open = self.0.lock();
        let place = open.iter().position(|question| question.handle == *handle)?;
        let question = open.remove(place)?;
        let answer = request.input_responses.as_ref()?.get(APPROVE)?;
        let answer = serde_json::from_value(answer.clone()).ok()?;
        (question.call == call && question.asked.elapsed() <= Approval::TIMEOUT)
            .then(|| (question.terms, verdict(&answer)))
    }
}

/// How one call can get an approval.
pub(super) enum Asking {
    Impossible,
    WithinTheCall(Peer<RoleServer>),
    BetweenCalls {
        call: ArgumentsDigest,
        answered: Option<(Terms, Approval)>,
        /// The terms that the wallet asked about and `answered` does not cover.
        unanswered: Arc<Mutex<Option<Terms>>>,
    },
}

impl Asking {
    pub(super) fn begin(
        questions: &Questions,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Self {
        let elicitation = context.client_capabilities().and_then(|client| client.elicitation);
        if !elicitation.is_some_and(|modes| modes.supports_form()) {
            return Self::Impossible;
        }
        if context.protocol_version().is_none_or(|version| version.has_initialize()) {
            return Self::WithinTheCall(context.peer.clone());
        }
        let call = digest(request.arguments.as_ref());
        let answered = questions.close(request, call);
        Self::BetweenCalls { call, answered, unanswered: Arc::default() }
    }

    pub(super) fn approver(&self) -> Option<Approver> {
        match self {
            Self::Impossible => None,
            Self::WithinTheCall(peer) => {
                let peer = peer.clone();
                Some(Arc::new(move |terms| Box::pin(ask(peer.clone(), terms))))
            }
            Self::BetweenCalls { answered, unanswered, .. } => {
                let (answered, unanswered) = (answered.clone(), Arc::clone(unanswered));
                Some(Arc::new(move |terms| {
                    let approval = match &answered {
                        Some((_, Approval::Declined)) => Approval::Declined,
                        Some((asked, answer)) if *asked == terms => *answer,
                        _ => {
                            *unanswered.lock() = Some(terms);
                            Approval::CannotAsk
                        }
                    };
                    Box::pin(std::future::ready(approval))
                }))
            }
        }
    }

    /// What ends the call in place of its refusal, where the host can ask and call again.
    pub(super) fn question_for_host(self, questions: &Questions) -> Option<InputRequiredResult> {
        let Self::BetweenCalls { call, unanswered, .. } = self else { return None };
        let terms = unanswered.lock().take()?;
        let requests = [(APPROVE.to_owned(), InputRequest::Elicitation(form(&terms)))];
        let handle = questions.open(call, terms)?;
        Some(InputRequiredResult::new(Some(requests.into()), Some(handle)))
    }
}

fn digest(arguments: Option<&JsonObject>) -> ArgumentsDigest {
    let mut arguments = serde_json::json!(arguments);
    // A host may reorder keys between the two calls.
    arguments.sort_all_objects();
    Sha256::digest(arguments.to_string()).into()
}

fn form(terms: &Terms) -> ElicitRequest {
    let requested_schema = ElicitationSchema::builder()
        .required_bool_with(APPROVE, |field| {
            field.title("Approve this payment").with_default(false)
        })
        .build_unchecked();
    let message = stage::approval_question(terms);
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message,
        requested_schema,
    })
}

/// Only an explicit yes approves: some hosts accept forms by themselves, with their defaults.
fn verdict(answer: &ElicitResult) -> Approval {
    let ticked = answer.content.as_ref().is_some_and(|content| content[APPROVE] == true);
    if answer.action == ElicitationAction::Accept && ticked {
        Approval::Approved
    } else {
        Approval::Declined
    }
}

async fn ask(peer: Peer<RoleServer>, terms: Terms) -> Approval {
    let request = ServerRequest::ElicitRequest(form(&terms));
    let options = PeerRequestOptions::with_timeout(Approval::TIMEOUT);
    let Ok(sent) = peer.send_request_with_option(request, options).await else {
        return Approval::CannotAsk;
    };
    let mut dialog = OpenDialog { peer, request: Some(sent.id.clone()) };
    let answer = sent.await_response().await;
    dialog.request = None;
    match answer {
        Ok(ClientResult::ElicitResult(answer)) => verdict(&answer),
        Err(ServiceError::Timeout { .. }) => Approval::Declined,
        _ => Approval::CannotAsk,
    }
}

/// Takes the question off the person's screen when its call ends first.
struct OpenDialog {
    peer: Peer<RoleServer>,
    request: Option<RequestId>,
}

impl Drop for OpenDialog {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) =
            (self.request.take(), tokio::runtime::Handle::try_current())
        {
            let (peer, notice) =
                (self.peer.clone(), CancelledNotificationParam::new(Some(id), None));
            runtime.spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}
