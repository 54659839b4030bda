//! Plays a story's steps over HTTP. A step is over when its request is answered and its case has come to rest.

mod client;
mod errand;
mod expect;
mod retire;
mod world;

use std::{collections::BTreeMap, sync::Arc};

use handsim_policy::{AgentName, Amendment, Conversation, ConversationId, Period, Text, UserName};
use handsim_scenarios::{Injection, Say, Site, Step, Story, Verb};
use handsim_server::Backing;
use handsim_sim::{
    markers::mark_within,
    outside::{Heard, Inside, RunView, Sight},
};
use tokio::time::sleep;

use self::{client::Client, errand::Errand};
use crate::stage::{Message, Stage, Whose};

const FIRST_POLL: Period = Period::millis(15);
const LONGEST_POLL: Period = Period::millis(200);
/// In leases.
const AFTERMATH: u64 = 5;

pub struct User {
    client: Client,
    story: &'static Story,
    conversation: Option<Text>,
    conversations: Vec<(Text, AgentName)>,
    cases: Vec<Followed>,
    named: BTreeMap<Text, usize>,
    latest: Option<usize>,
    /// In the order in which it learned of them.
    asked: Vec<Asked>,
    /// The case that this step is about, and whether its request was turned away.
    focus: Option<usize>,
    rejected: bool,
}

struct Followed {
    /// Its sender, Conversation and client message id.
    key: (UserName, Text, Text),
    /// As each was last told. There is none until the message is acknowledged.
    runs: Vec<RunView>,
}

struct Asked {
    case: usize,
    id: Text,
    is_confirmation: bool,
    answered: bool,
}

impl User {
    pub fn new(stage: &Arc<Stage>, story: &'static Story, pins: Vec<Injection>, alone: bool) -> Self {
        let telling = stage.book().begin(story, pins, alone);
        Self {
            client: Client { stage: stage.clone(), telling, turn: telling as usize },
            story,
            conversation: None,
            conversations: Vec::new(),
            cases: Vec::new(),
            named: BTreeMap::new(),
            latest: None,
            asked: Vec::new(),
            focus: None,
            rejected: false,
        }
    }

    pub fn telling(&self) -> u64 {
        self.client.telling
    }

    /// Until its last step, or until an invariant fails.
    pub async fn play(&mut self, mut expects: bool) {
        let (stage, number) = (self.client.stage.clone(), self.telling());
        self.import_memories().await;
        for (nth, step) in (1..).zip(&self.story.steps) {
            let whose = Whose { telling: Some(number), case: None };
            let life = {
                let mut book = stage.book();
                let telling = book.telling(number);
                (telling.step, telling.counts) = (nth, BTreeMap::new());
                book.see(whose, None, Sight::Step(nth, step.verb.name()));
                book.life_of(self.client.turn % book.slots.len())
            };
            if let Some(blow) = stage.strike(whose, &[Site::Step.into()], life) {
                stage.before(Some(blow)).await;
                stage.calm().await;
            }
            (self.focus, self.rejected) = (self.latest, false);
            self.rejected |= self.act(nth, step).await.is_none();
            // A request that was turned away may have been the repeat of one that was not.
            if let Some(case) = self.focus {
                self.follow(case, matches!(step.verb, Verb::Say(_) | Verb::Reply { .. } | Verb::Confirm { .. })).await;
            }
            expects &= self.can_expect(step);
            expects.then(|| self.check(nth, &step.expect));
            if self.has_failed() {
                break;
            }
        }
    }

    fn has_failed(&self) -> bool {
        self.client.stage.book().telling(self.telling()).account.violation.is_some()
    }

    /// `None` is a step whose moment never came, or whose request was turned away.
    async fn act(&mut self, nth: usize, step: &'static Step) -> Option<()> {
        let (stage, story) = (self.client.stage.clone(), self.story);
        let sender = step.sender.as_ref().unwrap_or(&story.user);
        let first_run = |id: &Text| self.named.get(id).map(|case| (*case, self.cases[*case].runs[0].id.clone()));
        let (case, errand) = match &step.verb {
            Verb::Say(say) => return self.say(nth, sender, say).await,
            Verb::Reply { text, to } => {
                let (case, interaction) = self.latest_asked(false, to.as_ref())?;
                (case, Errand::Respond { answer: self.written(text, &interaction), interaction })
            }
            &Verb::Confirm { accept, ref to } => self
                .latest_asked(true, to.as_ref())
                .map(|(case, interaction)| (case, Errand::Decide { interaction, accept }))?,
            Verb::Cancel(id) => first_run(id).map(|(case, run)| (case, Errand::Cancel(run)))?,
            Verb::Delete(part) => {
                let (case, run) = first_run(&part.id)?;
                (case, if part.answer { Errand::DeletePublication(run) } else { Errand::DeleteMessage(run) })
            }
            Verb::Keep(kind) => return self.amend(kind, Amendment::Keep).await,
            Verb::Forget(kind) => return self.amend(kind, Amendment::Forget).await,
            verb => return world::change(&stage, self.telling(), &story.user, verb).await,
        };
        self.focus = Some(case);
        let (heard, _) = self.client.send(sender, Some(case), &errand).await;
        if let (Heard::Done, Errand::Respond { interaction, .. } | Errand::Decide { interaction, .. }) =
            (&heard, &errand)
        {
            self.asked.iter_mut().filter(|it| it.id == *interaction).for_each(|it| it.answered = true);
        }
        (heard == Heard::Done).then_some(())
    }

    async fn say(&mut self, nth: usize, sender: &UserName, say: &'static Say) -> Option<()> {
        let with = |agent: &AgentName| self.conversations.iter().rfind(|(_, it)| it == agent).map(|(id, _)| id.clone());
        let conversation = match say.agent.as_ref().map_or(self.conversation.clone(), with) {
            Some(known) => known,
            None => self.open(nth, say).await?,
        };
        let corrects = match &say.corrects {
            Some(id) => Some(self.cases[*self.named.get(id)?].runs[0].id.clone()),
            None => None,
        };
        // Some programs take it to be unique among all messages.
        let client_id: Text =
            format!("{}~{}", say.id.clone().unwrap_or(format!("#{nth}").into()), self.telling()).into();
        let key = (sender.clone(), conversation.clone(), client_id.clone());
        let text = self.written(&say.text, &key);
        let case = self.cases.iter().position(|known| known.key == key).unwrap_or(self.cases.len());
        if case == self.cases.len() {
            self.cases.push(Followed { key, runs: Vec::new() });
        }
        if self.cases[case].runs.is_empty() {
            let agent = self.conversations.iter().find(|(id, _)| *id == conversation)?.1.clone();
            let message =
                Message { id: say.id.clone(), text: text.clone(), agent, scripts: &say.model, results: Vec::new() };
            let mut book = self.client.stage.book();
            let messages = &mut book.telling(self.telling()).messages;
            messages.splice(case..messages.len().min(case + 1), [message]);
        }
        let errand = Errand::Submit { conversation, client_id, text, say, corrects };
        let (Heard::Run(run), _) = self.client.send(sender, Some(case), &errand).await else { return None };
        if self.cases[case].runs.is_empty() {
            self.cases[case].runs.push(*run);
            self.client.stage.book().tally.cases += 1;
        }
        (self.focus, self.latest) = (Some(case), Some(case));
        self.named.extend(say.id.clone().map(|id| (id, case)));
        Some(())
    }

    async fn open(&mut self, nth: usize, say: &Say) -> Option<Text> {
        let (stage, user) = (self.client.stage.clone(), &self.story.user);
        let default = stage.book().intended.config().default_agent.clone();
        let agent = say.agent.clone().or(self.story.agent.clone()).unwrap_or(default);
        let (key, alias) = (Text::from(format!("{}#{nth}", self.telling())), self.client.caller(user).user);
        let usual = ConversationId::opened(&alias, &key);
        let id: Text = match self.client.send(user, None, &Errand::Open { agent: agent.clone(), key }).await {
            (Heard::Nothing | Heard::Refused(403 | 409, _), _) => return None,
            // A program with no such route takes any id.
            (_, opened) => opened["id"].as_str().map_or_else(|| usual.to_string().into(), Into::into),
        };
        let opened = Inside::Opened(Conversation { id: usual, user: alias, agent: agent.clone() });
        stage.book().telling(self.telling()).history.push((Backing::now(), opened));
        self.conversations.push((id.clone(), agent));
        self.conversation = Some(id.clone());
        Some(id)
    }

    /// Keeps the latest candidate of a kind, or forgets every record of it.
    async fn amend(&mut self, kind: &Text, amendment: Amendment) -> Option<()> {
        let (_, listed) = self.client.send(&self.story.user, None, &Errand::Memories).await;
        let mut of_kind = listed["items"].as_array()?.iter().filter(|record| record["kind"] == kind.as_str());
        let chosen: Vec<_> = match amendment {
            Amendment::Keep => vec![of_kind.rfind(|record| record["state"] == "candidate")?],
            Amendment::Forget => of_kind.collect(),
        };
        for record in chosen {
            self.client.send(&self.story.user, None, &Errand::Amend(record["id"].as_str()?.into(), amendment)).await;
        }
        Some(())
    }

    /// Until the case has come to rest. If it `moves`, the story goes on in the target Conversation, as a person would.
    async fn follow(&mut self, case: usize, moves: bool) {
        let (began, user) = (Backing::now(), self.cases[case].key.0.clone());
        let Some(mut run) = self.cases[case].runs.last().map(|run| run.id.clone()) else { return };
        for polls in 1.. {
            let (Heard::Run(view), _) = self.client.send(&user, Some(case), &Errand::Status(run.clone())).await else {
                return;
            };
            let runs = &mut self.cases[case].runs;
            runs.pop_if(|last| last.id == view.id);
            runs.push((*view).clone());
            if let Some(target) = view.target {
                self.conversations.push((target.conversation_id.clone(), target.agent_id));
                self.conversation = moves.then_some(target.conversation_id).or(self.conversation.take());
                run = target.run_id;
                continue;
            }
            let open = view.open_interaction();
            let listed = view.interactions.iter().map(|it| &it.id).chain(open);
            for id in listed {
                if self.asked.iter().all(|known| known.id != *id) {
                    self.asked.push(Asked {
                        case,
                        id: id.clone(),
                        is_confirmation: view.is_confirmation(id),
                        answered: false,
                    });
                }
            }
            let lags = self.asked.iter().any(|it| it.answered && Some(&it.id) == open);
            // After a failure the worker still gets a moment to finish, or the next telling would see its calls.
            let is_given_up = self.has_failed()
                && (lags || Backing::now() > began + self.client.stage.launcher.scale.leases(AFTERMATH));
            if (view.is_at_rest() && !lags) || is_given_up {
                return;
            }
            if self.client.stage.is_overdue(began) {
                return self.client.give_up(Some(case));
            }
            sleep(FIRST_POLL.backoff(polls, LONGEST_POLL).into()).await;
        }
    }

    /// Of the case of the message `to`, or of the whole story.
    fn latest_asked(&self, is_confirmation: bool, to: Option<&Text>) -> Option<(usize, Text)> {
        let of_case = to.map(|id| self.named.get(id));
        let fits =
            |it: &&Asked| it.is_confirmation == is_confirmation && of_case.is_none_or(|case| case == Some(&it.case));
        self.asked.iter().rfind(fits).map(|it| (it.case, it.id.clone()))
    }

    fn written(&self, text: &Text, birth: &impl std::hash::Hash) -> Text {
        let limit = self.client.stage.book().intended.config().limits.message_bytes;
        mark_within(text, &(self.telling(), birth), limit as usize)
    }
}
