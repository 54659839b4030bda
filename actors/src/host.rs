//! The Host actor: the only way to a supplier. It authorizes each try of each call, sends it once,
//! and screens what comes back.

use std::sync::Arc;

use handsim_policy::{ActionId, Outcome, Snapshot};
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::{
    process::Process,
    run::RunMessage,
    tasks::{Crashed, Tasks},
};

pub(crate) struct HostActor;

pub(crate) enum HostMessage {
    Call(Box<HostCall>),
    Crashed(Crashed),
}

pub(crate) struct HostCall {
    pub snapshot: Snapshot,
    pub report: Report,
}

/// Tells a Run how its call ended, exactly once. If the Host fails first, that is "no reply".
pub(crate) struct Report {
    run: ActorRef<RunMessage>,
    action: ActionId,
    outcome: Option<Outcome>,
}

impl Actor for HostActor {
    type Msg = HostMessage;
    type State = (Arc<Process>, Tasks<HostMessage>);
    type Arguments = Arc<Process>;

    async fn pre_start(
        &self,
        myself: ActorRef<Self::Msg>,
        process: Arc<Process>,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok((process, Tasks::new(myself)))
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        message: Self::Msg,
        state: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let (process, tasks) = state;
        let HostCall { snapshot, report } = match message {
            HostMessage::Call(call) => *call,
            HostMessage::Crashed(Crashed(cause)) => return Err(cause.into()),
        };
        process.ports.clock.pace().await;
        match process.ports.rules.authorize(&snapshot, report.action) {
            Err(reason) => report.send(Some(Outcome::Denied(reason))),
            Ok(dispatch) => {
                let process = process.clone();
                tasks.spawn(async move {
                    let reply = process.ports.tools.call(dispatch.clone()).await;
                    report.send(reply.map(|reply| process.ports.rules.screen(&dispatch, reply)));
                    None
                });
            }
        }
        Ok(())
    }
}

impl From<Crashed> for HostMessage {
    fn from(crashed: Crashed) -> Self {
        Self::Crashed(crashed)
    }
}

impl Report {
    pub fn new(run: ActorRef<RunMessage>, action: ActionId) -> Self {
        Self { run, action, outcome: None }
    }

    fn send(mut self, outcome: Option<Outcome>) {
        self.outcome = outcome;
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        // A Run that has stopped needs no report.
        let _ = self.run.send_message(RunMessage::Returned(self.action, self.outcome.take()));
    }
}
