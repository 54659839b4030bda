//! The steps of a story that are no request.

use std::sync::Arc;

use handsim_policy::UserName;
use handsim_scenarios::{Verb, redeploy};
use tokio::time::sleep;

use crate::stage::Stage;

pub(super) async fn change(stage: &Arc<Stage>, telling: u64, user: &UserName, verb: &Verb) -> Option<()> {
    match verb {
        Verb::Wait(period) => sleep(stage.launcher.scale.wait(*period).into()).await,
        Verb::Restart => {
            let workers = stage.book().slots.len();
            for process in 0..workers {
                let life = stage.book().life_of(process);
                stage.kill(life);
            }
            stage.calm().await;
        }
        Verb::Deploy(change) => {
            let changed = redeploy(&stage.book().intended, change).ok()?;
            stage.deploy(Arc::new(changed));
            stage.calm().await;
        }
        Verb::Eligibility(states) => states
            .iter()
            .for_each(|(operator, state)| stage.book().telling(telling).eligibility.set(user, operator, *state)),
        Verb::Outage(source) | Verb::Restore(source) => {
            stage.book().telling(telling).suppliers.set_up(source, matches!(verb, Verb::Restore(_)))
        }
        _ => unreachable!("the other verbs are requests"),
    }
    Some(())
}
