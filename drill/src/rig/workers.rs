//! The worker processes: keeping each one running, and the signals that faults send.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use handsim_policy::Period;
use handsim_server::Backing;
use handsim_sim::{
    event::Life,
    outside::{Change, Sight},
};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::time::sleep;

use super::launch::{Surroundings, last_words};
use crate::{
    Worker, lock,
    stage::{Stage, TICK},
};

const START_LIMIT: Duration = Duration::from_secs(60);
const RESTART_AFTER: Duration = Duration::from_millis(100);
/// A worker that has been up may fail this often in a row with no fault to excuse it.
const FAILED_STARTS: u32 = 5;
/// In leases, between SIGTERM and SIGKILL.
const GRACE: u64 = 3;

#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// How often it has been started.
    pub life: u32,
    pub state: State,
    pub port: u16,
    /// Of the deployment that it was started with.
    pub revision: u32,
    group: Option<Pid>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Down,
    Starting,
    Up,
    Paused,
    Stopping,
}

impl Stage {
    /// Starts a worker, and again whenever it has ended.
    pub async fn supervise(self: Arc<Self>, surroundings: Surroundings) {
        let (mut failures, process) = (FAILED_STARTS - 1, surroundings.process);
        loop {
            let began = Backing::now();
            match self.live_once(&surroundings).await {
                Ok(()) => failures = 0,
                Err(_) if self.book().troubled_until > began || self.is_recovering() => {}
                Err(_) if failures + 1 < FAILED_STARTS => failures += 1,
                Err(error) => {
                    let output = last_words(&self.launcher.log(process));
                    return self.give_up(format!("the worker p{} {error}. {output}", process + 1));
                }
            }
            sleep(RESTART_AFTER).await;
        }
    }

    /// An error is a worker that never came up, or that ended unasked.
    async fn live_once(&self, surroundings: &Surroundings) -> io::Result<()> {
        let process = surroundings.process;
        let (mut child, life, group, port) = {
            let mut book = self.book();
            let (mut command, port) = self.launcher.command(surroundings, &book.deployment, &book.sources)?;
            let child = command.spawn().map_err(|error| io::Error::other(format!("did not start: {error}")))?;
            let group = Pid::from_raw(child.id().expect("it has not been waited for") as i32);
            let life = book.slots[process].life + 1;
            book.slots[process] =
                Slot { life, state: State::Starting, port, revision: book.revision, group: Some(group) };
            lock(&self.janitor).watch(book.slots.iter().filter_map(|slot| slot.group))?;
            (child, Life { process, life }, group, port)
        };
        let ended = tokio::select! {
            status = child.wait() => format!("it ended with {}", status?),
            () = self.attend(life, port) => format!("nothing answered on its PORT within {} seconds", START_LIMIT.as_secs()),
        };
        // A shell dies of SIGTERM at once, and the program under it is still to have its time.
        while self.state_of(life) == State::Stopping && killpg(group, None).is_ok() {
            sleep(TICK).await;
        }
        let _ = killpg(group, Signal::SIGKILL);
        let state = {
            let mut book = self.book();
            book.slots[process].group = None;
            lock(&self.janitor).watch(book.slots.iter().filter_map(|slot| slot.group))?;
            std::mem::take(&mut book.slots[process].state)
        };
        child.wait().await?;
        match state {
            State::Up => {
                let mut book = self.book();
                book.tally.exits += 1;
                book.see_everywhere(Some(life), Sight::Process(Change::Exited));
                Err(io::Error::other(format!("does not stay up: {ended}")))
            }
            State::Starting => Err(io::Error::other(format!("did not start: {ended}"))),
            State::Down | State::Paused | State::Stopping => Ok(()),
        }
    }

    /// Marks a worker as up once it answers, whatever it says. It returns only if that takes too long.
    async fn attend(&self, life: Life, port: u16) {
        let began = Instant::now();
        while self.client.get(format!("http://127.0.0.1:{port}/healthz")).timeout(START_LIMIT).send().await.is_err() {
            if began.elapsed() > START_LIMIT {
                return;
            }
            sleep(TICK).await;
        }
        self.change(life, &[State::Starting], State::Up, &[], Change::Up);
        std::future::pending().await
    }

    pub fn state_of(&self, life: Life) -> State {
        Some(self.book().slots[life.process]).filter(|slot| slot.life == life.life).map_or(State::Down, |it| it.state)
    }

    pub fn kill(&self, life: Life) {
        let living = [State::Starting, State::Up, State::Paused, State::Stopping];
        self.change(life, &living, State::Down, &[Signal::SIGKILL], Change::Killed);
    }

    /// It is paused at once, and goes on by itself.
    pub fn pause(self: &Arc<Self>, life: Life, period: Period) {
        self.change(life, &[State::Up], State::Paused, &[Signal::SIGSTOP], Change::Paused);
        let stage = self.clone();
        tokio::spawn(async move {
            sleep(period.into()).await;
            let whole = stage.change(life, &[State::Paused], State::Up, &[Signal::SIGCONT], Change::Continued);
            stage.book().tally.pauses += u64::from(whole && period > stage.launcher.scale.lease);
        });
    }

    pub fn stop(self: &Arc<Self>, life: Life) {
        let signals = [Signal::SIGTERM, Signal::SIGCONT];
        if !self.change(life, &[State::Up, State::Paused], State::Stopping, &signals, Change::Stopped) {
            return self.kill(life);
        }
        let stage = self.clone();
        tokio::spawn(async move {
            sleep(stage.launcher.scale.leases(GRACE).into()).await;
            stage.kill(life);
        });
    }

    /// `false` if that life is in none of those states.
    fn change(&self, life: Life, from: &[State], to: State, signals: &[Signal], change: Change) -> bool {
        let mut book = self.book();
        let slot = &mut book.slots[life.process];
        let Some(group) = slot.group.filter(|_| slot.life == life.life && from.contains(&slot.state)) else {
            return false;
        };
        slot.state = to;
        // A group that has just ended needs no signal.
        signals.iter().for_each(|signal| _ = killpg(group, *signal));
        book.see_everywhere(Some(life), Sight::Process(change));
        true
    }

    /// What shows that a process of handsim's own has failed by itself.
    pub fn panic_of_a_worker(&self) -> Option<String> {
        let Worker::Serve(_) = self.launcher.worker else { return None };
        let workers = self.book().slots.len();
        let exits = self.book().tally.exits;
        let failed = (0..workers).map(|process| self.launcher.log(process)).find_map(|log| {
            let output = String::from_utf8_lossy(&std::fs::read(&log).ok()?).into_owned();
            let line = output.lines().find(|line| line.contains("panicked at") || line.contains("an actor failed"))?;
            Some(format!("{} has: {line}", log.display()))
        });
        failed.or((exits > 0).then(|| format!("a worker exited by itself; see {}", self.launcher.logs.display())))
    }
}
