//! A Run's events. They are read off what is stored, in an order that later commits only add to. So any process
//! numbers them alike, nothing is queued for a slow subscriber, and none can be missed.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{StreamExt, stream};
use handsim_policy::{Caller, CaseStatus, Outcome, Reason, Row, RunId};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    Answer, App, Problem, Shared,
    extract::{Id, User},
    views::{Interaction, Run},
};
use crate::bell::{Ring, Subscription};

/// In case a ring is lost; and while the store does not answer.
pub const POLL: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);
/// After this a stream ends, so that its token is checked again when it resumes.
const LONGEST_STREAM: Duration = Duration::from_secs(600);

struct Subscriber {
    app: Arc<App>,
    caller: Caller,
    run: RunId,
    subscription: Subscription,
    /// The id of the last event that it has.
    sent: usize,
    _place: OwnedSemaphorePermit,
}

/// Follow a Run
///
/// Server-sent events: `created`, `executed`, `question` or `confirmation` and then `resolved`, and last `ended`, after
/// which the stream closes. Each has the interaction or the Run as it is when the event is sent.
#[utoipa::path(
    get, path = "/v1/runs/{id}/events",
    params(("id" = Uuid, Path), ("Last-Event-ID" = Option<u32>, Header, nullable = false, description = "Only the events after this one")),
    responses(
        (status = 200, content_type = "text/event-stream", description = "The events"),
        (status = 204, description = "The Run has ended, and the caller has had every event"),
        Problem,
    ),
)]
pub async fn subscribe(State(app): Shared, User(caller): User, Id(id): Id, headers: HeaderMap) -> Answer<Response> {
    let sent = headers.get("last-event-id").map(|value| value.to_str().ok().and_then(|text| text.parse().ok()));
    let sent =
        sent.unwrap_or(Some(0)).ok_or_else(|| Problem::bad_request("`Last-Event-ID` is the number of an event"))?;
    let _place = app.subscribers.clone().try_acquire_owned().map_err(|_| Reason::Busy)?;
    // Before the read, so that no change falls between the two.
    let subscription = app.bell.subscribe(Ring::Event(RunId(id)));
    let (first, has_ended) = events(&app.runtime.status(&caller, RunId(id)).await?, RunId(id), sent)?;
    if has_ended && first.is_empty() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let end = tokio::time::timeout(LONGEST_STREAM, app.stopping.clone().cancelled_owned());
    let subscriber = (!has_ended).then(|| {
        app.metrics.subscribers.inc();
        Subscriber { subscription, app, caller, run: RunId(id), sent: sent + first.len(), _place }
    });
    let batches = stream::unfold(subscriber, async |subscriber| subscriber?.next().await);
    let events = stream::iter(first).chain(batches.flat_map(stream::iter)).take_until(end).map(Ok::<_, Infallible>);
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

impl Subscriber {
    /// The next events, and itself unless they are the last.
    async fn next(mut self) -> Option<(Vec<Event>, Option<Self>)> {
        let mut poll = POLL;
        loop {
            self.subscription.changed(poll).await;
            poll = match self
                .app
                .runtime
                .status(&self.caller, self.run)
                .await
                .and_then(|it| events(&it, self.run, self.sent))
            {
                Ok((new, has_ended)) if has_ended || !new.is_empty() => {
                    self.sent += new.len();
                    return Some((new, (!has_ended).then_some(self)));
                }
                Ok(_) => POLL,
                Err(reason) if reason.is_transient() => RETRY,
                Err(_) => return None,
            };
        }
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.app.metrics.subscribers.dec();
    }
}

/// Whether storing this row can add to the events of its Run. Each one that can costs every subscriber a read.
pub fn may_be_an_event(row: &Row) -> bool {
    match row {
        Row::Seal { proposal, .. } => proposal.turn == 0,
        Row::Result { outcome, .. } => matches!(outcome, Outcome::Answered(_)) || outcome.reason().is_some(),
        Row::Ask { .. } | Row::Consent { .. } | Row::State { .. } => true,
        Row::Conversation(_) | Row::Run(_) | Row::Claim { .. } | Row::Intent { .. } | Row::Remember { .. } => false,
        Row::Publish { .. } | Row::Due { .. } | Row::Correct { .. } | Row::Erase { .. } | Row::Retract { .. } => false,
    }
}

/// Those after the first `sent`, and whether there will be no more.
fn events(case: &CaseStatus, id: RunId, sent: usize) -> Result<(Vec<Event>, bool), Reason> {
    let (run, whole) = (case.runs.iter().find(|run| run.id == id).ok_or(Reason::NotFound)?, Run::of(case, id)?);
    let mut all = vec![("created", None)];
    all.extend(run.executed.then_some(("executed", None)));
    for interaction in &run.interactions {
        all.push((if interaction.is_question() { "question" } else { "confirmation" }, Some(interaction)));
        all.extend(interaction.is_resolved().then_some(("resolved", Some(interaction))));
    }
    all.extend(run.state.has_ended().then_some(("ended", None)));
    let new = (1..).zip(all).skip(sent).map(|(number, (name, interaction)): (usize, _)| {
        let data: Value = interaction.map_or_else(|| json!(whole), |it| json!(Interaction::new(run, it)));
        Event::default().id(number.to_string()).event(name).data(data.to_string())
    });
    Ok((new.collect(), run.state.has_ended()))
}
