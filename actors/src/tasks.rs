//! Slow work beside an actor's mailbox. It reports back, ends with its actor, and cannot fail unseen.

use std::{any::Any, panic::AssertUnwindSafe};

use futures_util::FutureExt;
use ractor::{ActorRef, Message};
use tokio::task::JoinSet;

/// A task panicked or met a broken assumption. Its actor must fail, so that the supervisor hears of it.
#[derive(Debug)]
pub(crate) struct Crashed(pub String);

pub(crate) struct Tasks<M> {
    actor: ActorRef<M>,
    running: JoinSet<()>,
}

impl<M: Message + From<Crashed>> Tasks<M> {
    pub fn new(actor: ActorRef<M>) -> Self {
        Self { actor, running: JoinSet::new() }
    }

    pub fn spawn(&mut self, task: impl Future<Output = Option<M>> + Send + 'static) {
        let actor = self.actor.clone();
        let reporting = AssertUnwindSafe(task).catch_unwind().map(move |ended| {
            if let Some(report) = ended.unwrap_or_else(|panic| Some(Crashed(describe(&*panic)).into())) {
                // An actor that has stopped needs no report.
                let _ = actor.send_message(report);
            }
        });
        while self.running.try_join_next().is_some() {}
        // Boxed, because spawning copies its future several times over, and is compiled anew for each type.
        self.running.spawn(reporting.boxed());
    }

    pub async fn finish(&mut self) {
        while self.running.join_next().await.is_some() {}
    }
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    text.unwrap_or("a panic without a message").into()
}
