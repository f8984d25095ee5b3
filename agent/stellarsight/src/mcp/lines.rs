//! Readies the host's lines for rmcp, which refuses `null` for a call's arguments, and gives no
//! answer at all to a call that is JSON but that it cannot hold.

use std::io;

use bytes::Bytes;
use futures_util::stream;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

use crate::tools::OBJECT_BYTES_MAX;

/// Room for the largest `params` even when a host sends it as an escaped string.
pub(super) const LINE_BYTES_MAX: usize = 2 * OBJECT_BYTES_MAX + 64 * 1024;

/// The key in `_meta` that marks a call whose arguments could not be read.
pub(super) const UNREADABLE: &str = "stellarsight/unreadable";

/// A tool call without its arguments. Serde skips those whatever their depth or escapes.
#[derive(Deserialize, Serialize)]
struct BareCall {
    jsonrpc: String,
    id: Value,
    method: String,
    params: BareParams,
}

#[derive(Deserialize, Serialize)]
struct BareParams {
    name: String,
    #[serde(rename = "_meta", default)]
    meta: Map<String, Value>,
}

/// A line over the limit passes in pieces, for rmcp to refuse.
pub(super) fn mended(input: impl AsyncRead + Send + Unpin) -> impl AsyncRead + Send + Unpin {
    let lines = stream::try_unfold(BufReader::new(input), |mut input| async {
        let mut line = Vec::new();
        let length = (&mut input).take(LINE_BYTES_MAX as u64).read_until(b'\n', &mut line).await?;
        if !line.ends_with(b"\n") && length < LINE_BYTES_MAX {
            // A last request without its line end is still a request.
            line.push(b'\n');
        }
        let mended = line.strip_suffix(b"\n").and_then(mend);
        let line = mended.map_or_else(|| line.into(), |json| Bytes::from(json + "\n"));
        io::Result::Ok((length > 0).then_some((line, input)))
    });
    StreamReader::new(Box::pin(lines))
}

/// `None` where the line can go on as it is.
fn mend(line: &[u8]) -> Option<String> {
    match serde_json::from_slice::<Value>(line) {
        Ok(mut message) => {
            let params = message.get_mut("params")?.as_object_mut()?;
            params.remove("arguments")?.is_null().then(|| message.to_string())
        }
        Err(_) => {
            let mut call: BareCall = serde_json::from_slice(line).ok()?;
            call.params.meta.insert(UNREADABLE.into(), true.into());
            serde_json::to_string(&call).ok()
        }
    }
}
