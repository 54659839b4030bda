//! What is told when: each story without faults, and then the walk or the load.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::join_all, stream};
use handsim_policy::Period;
use handsim_scenarios::{Fault, Injection, Story};
use handsim_sim::{dice::Seed, hash::digest, tell::plural};
use tokio::time::sleep;

use crate::{
    Drill, Mode, lock,
    plan::{self, DRAWS_PER_LEASE, Trial},
    rig::launch::last_words,
    stage::Stage,
    users::User,
};

/// A telling is read back when this many later ones have ended, so that memory stays flat.
const KEPT_TELLINGS: usize = 512;
const RETIRED_AT_ONCE: usize = 8;

pub struct Schedule {
    pub stage: Arc<Stage>,
    pub standing: Mutex<Standing>,
    ended: Mutex<VecDeque<User>>,
}

#[derive(Default)]
pub struct Standing {
    /// From 0 to 1.
    pub done: f64,
    /// Of the faults that were planned.
    pub digest: u64,
    /// Planned faults whose point did not come this time.
    pub unfired: Vec<Injection>,
    pub covered: String,
    pub notes: Vec<String>,
}

impl Schedule {
    pub fn new(stage: Arc<Stage>) -> Self {
        Self { stage, standing: Mutex::default(), ended: Mutex::default() }
    }

    pub async fn play(&self, drill: &Drill) -> Result<(), String> {
        let scenario = self.stage.scenario;
        self.stage.start().await.map_err(|error| format!("cannot listen on loopback: {error}"))?;
        if let Some(replay) = &scenario.replay {
            for story in &scenario.stories {
                let own = replay.faults.iter().filter(|it| it.story.as_ref() == Some(&story.name)).cloned();
                let (pins, others): (Vec<_>, Vec<_>) =
                    own.partition(|it| plan::faults_at(scenario, &it.at).concat().contains(&it.fault));
                lock(&self.standing).unfired.extend(others);
                self.tell_alone(story, pins, replay.faults.is_empty()).await;
            }
        } else {
            let trials = self.rehearse().await?;
            match drill.mode {
                _ if self.has_failed() => {
                    self.cover("each story with no fault. One fails even so, and no fault was tried")
                }
                Mode::Walk { short } => self.walk(trials, short).await,
                Mode::Load { lasts, clients } => self.load(&trials, lasts, clients, Seed::new(drill.seed)).await?,
            }
        }
        self.retire_all().await;
        if scenario.replay.is_none() && self.stage.book().tally.faults.is_empty() && !self.has_failed() {
            return Err("no fault fired, so nothing was shown. Allow more in [chaos], leave out --short, or give --for more time".into());
        }
        Ok(())
    }

    /// Tells each story with no fault, which shows its points.
    async fn rehearse(&self) -> Result<Vec<Trial>, String> {
        let (stage, mut trials) = (&self.stage, Vec::new());
        for story in &stage.scenario.stories {
            let number = self.tell_alone(story, Vec::new(), true).await;
            let mut book = stage.book();
            book.tally.calm_tellings += 1;
            trials.extend(plan::trials(stage.scenario, story, &book.telling(number).reached));
        }
        let (cases, thoughts, mishap) = {
            let book = stage.book();
            (book.tally.cases, book.tally.thoughts, book.last_mishap.clone())
        };
        if cases == 0 || thoughts == 0 {
            let lacks =
                if cases == 0 { "no worker took a message" } else { "no worker asked the model at OPENAI_BASE_URL" };
            let (process, said) =
                mishap.filter(|_| cases == 0).map_or((0, String::new()), |(process, it)| (process, format!(": {it}")));
            return Err(format!(
                "nothing can be judged, since {lacks}{said}. {}",
                last_words(&stage.launcher.log(process))
            ));
        }
        self.retire_all().await;
        Ok(trials)
    }

    async fn walk(&self, mut trials: Vec<Trial>, short: bool) {
        trials.sort_by_key(|trial| !trial.is_sharp);
        let sharp = trials.iter().filter(|trial| trial.is_sharp).count();
        let (planned, mut tried) = (if short { sharp } else { trials.len() }, 0);
        // What has failed once is not tried again in that story: it may take a long wait each time.
        let mut failed: Vec<(&str, Fault)> = Vec::new();
        for (nth, Trial { story, pin, .. }) in trials[..planned].iter().enumerate() {
            if nth == sharp {
                self.retire_all().await;
                if self.has_failed() {
                    break;
                }
            }
            lock(&self.standing).done = nth as f64 / planned as f64;
            if nth < sharp || !failed.contains(&(&story.name, pin.fault)) {
                let number = self.tell_alone(story, vec![pin.clone()], false).await;
                let fails = self.stage.book().telling(number).account.violation.is_some();
                failed.extend(fails.then_some((story.name.as_str(), pin.fault)));
                tried += 1;
            }
        }
        let missed = lock(&self.standing).unfired.len();
        let rest = match trials.len() - tried {
            0 => String::new(),
            left if self.has_failed() => format!(". The other {left} are for when these hold"),
            left => format!(". Without --short it tries {left} more"),
        };
        let missed = if missed > 0 { format!(", of which {missed} never came to their point") } else { String::new() };
        self.cover(&format!(
            "each story alone, under one fault at a time: {}{missed}{rest}",
            plural(tried as u64, "trial")
        ));
    }

    async fn load(&self, trials: &[Trial], lasts: Period, clients: usize, seed: Seed) -> Result<(), String> {
        let (stage, began) = (&self.stage, Instant::now());
        let stories: Vec<_> = stage.scenario.stories.iter().filter(|story| plan::is_sociable(story)).collect();
        if stories.is_empty() {
            return Err("each story has a `restart` or a `deploy`, so none can play under load".into());
        }
        let trials: Vec<_> = trials.iter().filter(|trial| plan::is_sociable(trial.story)).cloned().collect();
        let alone = stage.book().tally.anonymous > 0;
        let clients = if alone { 1 } else { clients };
        let left_out = stage.scenario.stories.len() - stories.len();
        let notes = [
            alone.then(|| "The worker's calls do not say whose they are, so one story played at a time.".into()),
            (left_out > 0)
                .then(|| format!("Stories with a `restart` or a `deploy` did not play under load: {left_out}.")),
        ];
        lock(&self.standing).notes.extend(notes.into_iter().flatten());
        self.cover(&format!("{} under seeded faults for {lasts}", plural(clients as u64, "client")));

        let lasts = Duration::from(lasts);
        let goes_on = || began.elapsed() < lasts && !self.has_failed();
        let weather = async {
            let (mut dice, gap) =
                (seed.dice(&"faults"), Duration::from(Period(stage.launcher.scale.lease.0 / DRAWS_PER_LEASE)));
            for nth in (1..=(lasts.as_micros() / gap.as_micros()) as u32).take_while(|_| !self.has_failed()) {
                tokio::time::sleep_until((began + gap * nth).into()).await;
                let Some(fault) = plan::draw(&mut dice, &trials) else { continue };
                let (mut standing, mut book) = (lock(&self.standing), stage.book());
                (standing.digest, standing.done) =
                    (digest(standing.digest, &fault), (gap * nth).div_duration_f64(lasts));
                book.armed.retain(|armed| *armed != fault);
                book.armed.push(fault);
            }
            stage.book().armed.clear();
        };
        let client = async |nth: usize| {
            let mut dice = seed.dice(&("stories", nth));
            while goes_on() {
                let story = dice.pick(&stories);
                if alone {
                    self.tell_alone(story, Vec::new(), false).await;
                } else {
                    let mut user = User::new(stage, story, Vec::new(), false);
                    user.play(false).await;
                    self.end(user).await;
                }
            }
        };
        tokio::join!(weather, join_all((0..clients).map(client)));
        stage.calm().await;
        Ok(())
    }

    async fn tell_alone(&self, story: &'static Story, pins: Vec<Injection>, expects: bool) -> u64 {
        let stage = &self.stage;
        let planned = digest(0, &pins);
        let mut user = User::new(stage, story, pins, true);
        user.play(expects).await;
        let number = user.telling();
        let unfired = std::mem::take(&mut stage.book().telling(number).pins);
        if !Arc::ptr_eq(&stage.book().intended, &stage.scenario.deployment) {
            stage.deploy(stage.scenario.deployment.clone());
        }
        stage.calm().await;
        // A worker that was held up, or a second one that took the same request, may not have done yet.
        let lingers = |it: &Injection| {
            matches!(it.fault, Fault::Duplicate | Fault::Late | Fault::PauseBefore | Fault::PauseAfter)
        };
        if stage.book().telling(number).fired.iter().any(lingers) {
            sleep(Duration::from(stage.launcher.scale.lease) / 2).await;
        }
        {
            let mut standing = lock(&self.standing);
            standing.digest = standing.digest.wrapping_add(planned);
            standing.unfired.extend(unfired);
        }
        self.end(user).await;
        number
    }

    async fn end(&self, user: User) {
        self.stage.book().playing.remove(&user.telling());
        let oldest = {
            let mut ended = lock(&self.ended);
            ended.push_back(user);
            (ended.len() > KEPT_TELLINGS).then(|| ended.pop_front()).flatten()
        };
        if let Some(oldest) = oldest {
            oldest.retire().await;
        }
    }

    async fn retire_all(&self) {
        let ended = std::mem::take(&mut *lock(&self.ended));
        stream::iter(ended).for_each_concurrent(RETIRED_AT_ONCE, User::retire).await;
    }

    fn has_failed(&self) -> bool {
        !self.stage.book().findings.is_empty()
    }

    fn cover(&self, covered: &str) {
        lock(&self.standing).covered = covered.into();
    }
}
