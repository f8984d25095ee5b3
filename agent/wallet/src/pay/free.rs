//! An answer that cost nothing. It streams like a paid one, and ends with its call.

use stellarsight_core::Cause;
use url::Url;

use super::call::Call;
use crate::{answer::Intake, seller::Reply};

pub(super) async fn receive(
    call: &mut Call<'_>,
    intake: &Intake,
    mut reply: Reply,
    url: &Url,
) -> Result<(), Cause> {
    let mut arrival = intake.begin(&mut reply, url, None);
    call.request.tap.iter().for_each(|tap| tap.show(arrival.answer()));
    let taking = async {
        match arrival.start().await {
            Some(ended) => ended,
            None => match arrival.take_first().await {
                Some(ended) => ended,
                None => arrival.take_rest().await,
            },
        }
    };
    let ended = call.wait_for_answer(taking).await;
    call.response.answer = arrival.end(ended.is_ok()).await;
    ended
}
