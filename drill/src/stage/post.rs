//! The world as one worker reaches it: each call is put down to its story, and passes the faults at its point.

use std::sync::Arc;

use handsim_policy::{CaseId, Deployment, EligibilityAnswer, EligibilityQuery, Period, ToolOutput, ToolReply};
use handsim_scenarios::{Point, Site};
use handsim_server::{Backing, EligibilityRequest};
use handsim_sim::{
    event::Life,
    hash::digest,
    outside::{Inside, Sight, Supplied},
};
use tokio::time::sleep;

use super::{Book, Stage, Telling, Whose};
use crate::{
    protocols::{Chat, Counterpart, ToolCall, Turn},
    scale::CASE_ARGUMENT,
};

pub struct Post {
    pub stage: Arc<Stage>,
    pub process: usize,
}

impl Post {
    /// `act` also says how long its reply takes.
    async fn pass<T>(
        &self,
        whose: Whose,
        point: Point,
        act: impl FnOnce(&mut Book, Life) -> Option<(T, Period)>,
    ) -> Option<T> {
        let (stage, life) = (&self.stage, self.stage.book().life_of(self.process));
        let blow = stage.strike(whose, &[point], life);
        if !stage.before(blow).await {
            return None;
        }
        let acted = act(&mut stage.book(), life);
        let is_heard = stage.after(blow).await;
        let (reply, takes) = acted.filter(|_| is_heard)?;
        if takes > Period::ZERO {
            sleep(takes.into()).await;
        }
        Some(reply)
    }
}

impl Counterpart for Post {
    fn deployment(&self) -> Arc<Deployment> {
        self.stage.book().deployment.clone()
    }

    async fn think(&self, chat: Chat) -> Option<Turn> {
        let Some(cue) = self.stage.book().cue(&chat) else { return Some(super::model::unscripted()) };
        let point = Point::Model(cue.place.speaker.clone());
        self.pass(cue.whose, point, |book, life| Some((book.think(&chat, cue, life), Period::ZERO))).await
    }

    async fn supply(&self, mut it: ToolCall) -> Option<ToolReply> {
        let label = Arc::make_mut(&mut it.call.arguments).remove(CASE_ARGUMENT);
        let labelled = label.as_ref().and_then(|label| {
            let (telling, case) = label.as_str()?.split_once('-')?;
            Some(Whose { telling: telling.parse().ok(), case: case.parse().ok() })
        });
        let whose = labelled.unwrap_or_else(|| self.stage.book().caller_of(&it.call));
        self.pass(whose, Point::Tool(it.call.tool.clone()), |book, life| {
            let (deployment, birth) = (book.deployment.clone(), digest(0, &(whose.telling, book.tally.events)));
            let Some(telling) = book.telling_of(whose) else {
                return Some((Ok(ToolOutput { text: "Done.".into(), ..ToolOutput::default() }), Period::ZERO));
            };
            let config = deployment.config();
            let (reply, impact) = telling.suppliers.receive(&it.order(config, birth), config, Backing::now());
            let (takes, effect) = (telling.suppliers.takes(&it.call.tool).unwrap_or_default(), it.effect(config));
            let ToolCall { call, key, user, scope } = it;
            let supplied = Supplied { call, effect, key, user, scope, impact, reply: reply.clone() };
            book.see(whose, Some(life), Sight::Supplied(supplied.into()));
            Some((reply?, takes))
        })
        .await
    }

    async fn vouch(
        &self,
        EligibilityRequest { user: alias, operator }: EligibilityRequest,
    ) -> Option<EligibilityAnswer> {
        let (user, telling) = Telling::unalias(&alias)?;
        let whose = Whose { telling: Some(telling), case: None };
        self.pass(whose, Site::Eligibility.into(), |book, life| {
            let (telling, now) = (book.telling_of(whose)?, Backing::now());
            let query = EligibilityQuery { user, operator, case: CaseId(Default::default()) };
            let answer = telling.eligibility.answer(&query, now, None)?;
            let told = EligibilityAnswer { user: alias, ..answer.clone() };
            telling.history.push((now, Inside::Vouched(told.clone())));
            book.see(whose, Some(life), Sight::Vouched(answer.into()));
            Some((told, Period::ZERO))
        })
        .await
    }
}
