//! Finding out what a server speaks.
//!
//! Most servers take `initialize`, so that comes first. One that refuses it may speak only
//! 2026-07-28, or else HTTP+SSE, which answers a POST to its stream with 400, 404 or 405.

use http::HeaderValue;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use stellarsight_core::{
    Cause, ToolCall,
    cause::{ChallengeFault, SellerFault},
};

use super::{
    legacy,
    link::{Link, is_event_stream},
    message::{self, Members},
    routing,
    session::{PER_REQUEST_VERSION, Session, Transport, client_info},
};
use crate::seller::{Reply, ReplyKind};

/// The newest version that has `initialize`. A server answers with an older one if it must.
const OFFERED_VERSION: &str = "2025-11-25";
const UNSUPPORTED_VERSION: i64 = -32022;
/// A server's icons may be in its greeting.
const GREETING_BYTES_MAX: usize = 1024 * 1024;
const TOOL_PAGE_BYTES_MAX: usize = 4 * 1024 * 1024;
const TOOL_PAGES_MAX: usize = 20;
/// A schema becomes a tree, which takes many times its size.
const SCHEMA_BYTES_MAX: usize = 128 * 1024;

/// Why there is no session.
pub(super) enum NoSession {
    /// What the server said in place of a handshake, such as a redirect.
    Refused(Box<Reply>),
    Failed(Cause),
}

impl From<Cause> for NoSession {
    fn from(cause: Cause) -> Self {
        Self::Failed(cause)
    }
}

impl From<Reply> for NoSession {
    fn from(reply: Reply) -> Self {
        match reply.kind {
            ReplyKind::PaymentRequired => Self::Failed(ChallengeFault::BeforeAnyCall.into()),
            ReplyKind::Delivered => Self::Failed(SellerFault::NoHandshake.into()),
            ReplyKind::Failed(_) => Self::Refused(Box::new(reply)),
        }
    }
}

pub(super) async fn open(link: Link, tool: &ToolCall) -> Result<Session, NoSession> {
    let mut session = Session::new(link);
    let Some(refusal) = initialize(&mut session).await? else { return Ok(session) };
    let is_misdirected = matches!(refusal.status, 400 | 404 | 405);
    let code = message::error_code(&refusal.body.bytes);

    if refusal.status == 400 || (code.is_some() && (is_misdirected || refusal.status == 200)) {
        session.transport = Transport::PerRequest;
        session.link.set_version(HeaderValue::from_static(PER_REQUEST_VERSION));
        let is_named = code == Some(UNSUPPORTED_VERSION)
            && refusal.body.text().is_some_and(|text| text.contains(PER_REQUEST_VERSION));
        if is_named || discover(&mut session).await? {
            add_routing(&mut session, tool).await?;
            return Ok(session);
        }
        session.link.forget_version();
    }

    if is_misdirected {
        let response = session.link.listen(None).await?;
        if response.status().is_redirection() {
            return Err(session.link.refusal(response).await.into());
        }
        if is_event_stream(&response) {
            let stream = legacy::Stream::open(&session.link, response).await;
            let stream = stream.ok_or(Cause::from(SellerFault::NoHandshake))?;
            session.transport = Transport::Legacy(Box::new(stream));
            return match initialize(&mut session).await? {
                None => Ok(session),
                // A location here is relative to the endpoint, and is no new address of the server.
                Some(refusal) if (300..400).contains(&refusal.status) => {
                    Err(Cause::from(SellerFault::NoHandshake).into())
                }
                Some(refusal) => Err(refusal.into()),
            };
        }
    }
    Err(refusal.into())
}

/// Returns the server's reply if it is no agreement.
async fn initialize(session: &mut Session) -> Result<Option<Reply>, Cause> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Greeting {
        protocol_version: String,
    }
    let mut params = Members::default();
    params.add("protocolVersion", OFFERED_VERSION);
    params.add("capabilities", json!({}));
    params.add("clientInfo", client_info());
    let reply = session.request("initialize", params, GREETING_BYTES_MAX).await?;

    // A tool call is the same in every version with `initialize`, so any of them will do.
    let version = result_of::<Greeting>(&reply).and_then(|it| it.protocol_version.parse().ok());
    let Some(version) = version else { return Ok(Some(reply)) };
    session.link.set_version(version);
    session.notify("notifications/initialized").await;
    Ok(None)
}

/// Whether the server says that it speaks [`PER_REQUEST_VERSION`].
async fn discover(session: &mut Session) -> Result<bool, Cause> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Discovery {
        supported_versions: Vec<String>,
    }
    let reply = session.request("server/discover", Members::default(), GREETING_BYTES_MAX).await?;
    let versions = result_of::<Discovery>(&reply).map(|it| it.supported_versions);
    Ok(versions.unwrap_or_default().iter().any(|version| version == PER_REQUEST_VERSION))
}

async fn add_routing(session: &mut Session, tool: &ToolCall) -> Result<(), Cause> {
    routing::add(&mut session.routing, routing::NAME, &tool.name);
    if !tool.arguments.is_empty()
        && let Some(schema) = input_schema(session, &tool.name).await?
    {
        routing::add_params(&mut session.routing, &schema, &tool.arguments);
    }
    Ok(())
}

/// `None` where the server does not list the tool. The call may succeed all the same.
async fn input_schema(session: &mut Session, name: &str) -> Result<Option<Value>, Cause> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page<'a> {
        #[serde(borrow)]
        tools: Vec<Listed<'a>>,
        next_cursor: Option<String>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Listed<'a> {
        name: String,
        #[serde(borrow)]
        input_schema: Option<&'a RawValue>,
    }

    let mut params = Members::default();
    for _ in 0..TOOL_PAGES_MAX {
        let reply = session.request("tools/list", params, TOOL_PAGE_BYTES_MAX).await?;
        let Some(Page { tools, next_cursor }) = result_of(&reply) else { break };
        if let Some(tool) = tools.iter().find(|tool| tool.name == name) {
            let schema = tool.input_schema.filter(|raw| raw.get().len() <= SCHEMA_BYTES_MAX);
            return Ok(schema.and_then(|raw| serde_json::from_str(raw.get()).ok()));
        }
        let Some(cursor) = next_cursor else { break };
        params = Members::default();
        params.add("cursor", cursor);
    }
    Ok(None)
}

fn result_of<'a, T: Deserialize<'a>>(reply: &'a Reply) -> Option<T> {
    matches!(reply.kind, ReplyKind::Delivered).then(|| message::result(&reply.body.bytes))?
}
