//! Progress notifications, for a request that asked for them.

use std::{sync::Arc, time::Duration};

use rmcp::{RoleServer, model::ProgressNotificationParam, service::RequestContext};
use stellarsight_wallet::{Event, OnEvent};
use tokio::{sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::stage;

/// Hosts that restart their timeout on progress allow a minute or so of silence.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// Runs `call`, and reports each stage that it tells of, and every few seconds that it still runs.
pub(super) async fn with_progress<T, F: Future<Output = T>>(
    context: &RequestContext<RoleServer>,
    call: impl FnOnce(Option<OnEvent>) -> F,
) -> T {
    let Some(token) = context.meta.get_progress_token() else { return call(None).await };
    let (tell, mut stages) = mpsc::unbounded_channel();
    let on_event: OnEvent = Arc::new(move |event: &Event| drop(tell.send(stage::progress(event))));
    let done = CancellationToken::new();

    let work = async {
        let _done = done.drop_guard_ref();
        call(Some(on_event)).await
    };
    // It ends between notifications, never inside one, so that none can follow the result.
    let report = async {
        let mut message = "Working".to_owned();
        for step in 1u32.. {
            tokio::select! {
                biased;
                () = done.cancelled() => break,
                Some(stage) = stages.recv() => message = stage,
                () = sleep(HEARTBEAT) => {}
            }
            let progress = ProgressNotificationParam::new(token.clone(), step.into());
            if context.peer.notify_progress(progress.with_message(&message)).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(biased; work, report).0
}
