//! A submission whose caller would rather wait for what comes of it than follow its events.

use std::time::Duration;

use handsim_policy::{Caller, CaseId, CaseStatus, Reason, Request, RunState, Submission};
use serde::Deserialize;
use tokio::time::timeout;
use utoipa::IntoParams;

use super::{App, events::POLL};
use crate::bell::Ring;

const LONGEST_WAIT_SECONDS: u32 = 600;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Answer with the case's latest Run once that has ended or waits on the user, or after this many seconds, at most 600.
    pub wait: Option<u32>,
}

/// The case once it has come to rest. If the time runs out or the process stops, it is the case as it is then.
pub async fn submit_and_wait(
    app: &App,
    caller: &Caller,
    message: Submission,
    seconds: u32,
) -> Result<CaseStatus, Reason> {
    let case = CaseId::submitted(&caller.user, message.conversation, &message.client_id);
    // Before the submission, so that no change falls between the two.
    let mut subscription = app.bell.subscribe(Ring::Rest(case));
    let _place = app.waiters.try_acquire().map_err(|_| Reason::Busy)?;
    let mut status = app.runtime.request(caller, Request::Submit(message)).await?;
    let end = timeout(Duration::from_secs(seconds.min(LONGEST_WAIT_SECONDS).into()), app.stopping.cancelled());
    let (mut end, mut is_over) = (std::pin::pin!(end), false);
    while status.latest().state == RunState::Running && !is_over {
        tokio::select! {
            _ = &mut end => is_over = true,
            () = subscription.changed(POLL) => {}
        }
        status = app.runtime.status(caller, case.first_run()).await?;
    }
    Ok(status)
}
