//! Faults at a point: whether one strikes, and what it does before and after the request has its effect.

use std::sync::Arc;

use handsim_policy::Period;
use handsim_scenarios::{Fault, Point};
use handsim_server::Backing;
use handsim_sim::{event::Life, outside::Sight};
use tokio::time::sleep;

use super::{Stage, Whose};
use crate::{plan, rig::workers::State};

/// In leases: how long a pause lasts and a late request is held, unless a file says.
const LASTS: u64 = 2;

#[derive(Clone, Copy)]
pub struct Blow {
    pub fault: Fault,
    life: Life,
    lasts: Period,
    at_the_store: bool,
}

impl Stage {
    /// A point has several names if it is a commit of handsim's, the most telling one first.
    pub fn strike(&self, whose: Whose, names: &[Point], life: Life) -> Option<Blow> {
        let (scale, may_strike) = (self.launcher.scale, self.state_of(life) == State::Up);
        let mut book = self.book();
        let pinned = book.telling_of(whose).and_then(|telling| telling.reach(names, may_strike));
        let mut injection = pinned.or_else(|| {
            let index =
                book.armed.iter().position(|armed| may_strike && !self.is_recovering() && armed.at == names[0])?;
            Some(book.armed.remove(index))
        })?;
        let fault = injection.fault;
        let has_length = matches!(fault, Fault::PauseBefore | Fault::PauseAfter | Fault::Late);
        let lasts = injection.lasts.map_or(scale.leases(LASTS), |lasts| scale.wait(lasts));
        let lasts = if has_length { lasts } else { Period::ZERO };
        *book.tally.faults.entry(fault.into()).or_default() += 1;
        if fault != Fault::Duplicate {
            let until = Backing::now() + lasts;
            (book.calm_since, book.troubled_until) = (book.calm_since.max(until), book.troubled_until.max(until));
        }
        book.telling_of(whose).into_iter().for_each(|telling| telling.fired.push(injection.clone()));
        injection.lasts = has_length.then_some(lasts);
        book.see(whose, Some(life), Sight::Fault(injection.into()));
        Some(Blow { fault, life, lasts, at_the_store: plan::is_commit(&names[0]) })
    }

    /// `false` if the request is not to arrive.
    pub async fn before(self: &Arc<Self>, blow: Option<Blow>) -> bool {
        let Some(Blow { fault, life, lasts, .. }) = blow else { return true };
        match fault {
            Fault::CrashBefore => self.crash(life),
            Fault::PauseBefore => self.pause(life, lasts),
            Fault::Deploy => {
                let intended = self.book().intended.clone();
                self.deploy(intended)
            }
            _ => {}
        }
        if matches!(fault, Fault::PauseBefore | Fault::Late) {
            sleep(lasts.into()).await;
        }
        !matches!(fault, Fault::CrashBefore | Fault::LostRequest)
    }

    /// `false` if the reply is lost.
    pub async fn after(self: &Arc<Self>, blow: Option<Blow>) -> bool {
        let Some(Blow { fault, life, lasts, at_the_store }) = blow else { return true };
        match fault {
            Fault::Crash | Fault::CrashAfter => self.crash(life),
            Fault::PauseAfter => self.pause(life, lasts),
            Fault::LostAck => self.book().tally.cut_commits += u64::from(at_the_store),
            Fault::StoreOutage => {
                // The connection at hand ends with the database, and must not take its restart along.
                let stage = self.clone();
                let _ = tokio::spawn(async move { stage.crash_database().await }).await;
            }
            _ => {}
        }
        !matches!(fault, Fault::CrashAfter | Fault::LostAck)
    }

    fn crash(&self, life: Life) {
        let lives = self.state_of(life) != State::Down;
        self.book().tally.kills += u64::from(lives);
        self.kill(life);
    }
}
