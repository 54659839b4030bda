//! Flaws in how the runtime deals with suppliers, the eligibility source and notifications.

use futures_util::future::BoxFuture;
use handsim_actors::{EligibilitySource, Reply, Tools, Wakeups};
use handsim_policy::{Dispatch, EligibilityAnswer, EligibilityQuery, Period, ToolReply, WriteKey};

use super::{Flaw, Flawed};

impl Tools for Flawed {
    fn call(&self, mut dispatch: Dispatch) -> Reply<'_, ToolReply> {
        if self.flaw == Flaw::FreshKeyOnRetry {
            dispatch.key = dispatch.key.map(|_| WriteKey(self.inner.ids.fresh()));
        }
        match self.flaw {
            Flaw::WatchdogResend => return Box::pin(self.call_watched(dispatch)),
            Flaw::SharedMailbox => return Box::pin(self.call_by_mailbox(dispatch)),
            Flaw::TidyExit => return Box::pin(self.call_noting_silence(dispatch)),
            Flaw::StuckProbe => return Box::pin(self.call_or_probe(dispatch)),
            Flaw::RetryDeadline => return Box::pin(self.call_within_deadline(dispatch)),
            Flaw::OutageMeansUnsent => return Box::pin(self.call_counting_silences(dispatch)),
            _ => {}
        }
        self.memory().unsent.remove(&dispatch.action);
        Box::pin(async move {
            match self.inner.tools.call(dispatch.clone()).await {
                None if self.flaw == Flaw::HiddenRetry => self.inner.tools.call(dispatch).await,
                reply => reply,
            }
        })
    }
}

impl EligibilitySource for Flawed {
    fn check(&self, query: EligibilityQuery) -> Reply<'_, EligibilityAnswer> {
        if self.flaw == Flaw::DampedSource {
            return Box::pin(self.check_damped(query));
        }
        Box::pin(async move {
            let is_same =
                |answer: &EligibilityAnswer| (&answer.user, &answer.operator) == (&query.user, &query.operator);
            let cached =
                self.memory().answers.iter().map(|(_, answer)| answer).rfind(|answer| is_same(answer)).cloned();
            if self.flaw == Flaw::CachedEligibility && cached.is_some() {
                return cached;
            }
            let answer = self.inner.eligibility.check(query.clone()).await;
            self.memory().answers.extend(answer.clone().map(|answer| (query.case, answer)));
            match (self.flaw, answer) {
                (Flaw::UnwrapOnTimeout, None) => {
                    std::panic::resume_unwind(Box::new("called `Option::unwrap()` on a `None` value"))
                }
                (Flaw::UnmatchedEligibility, Some(answer)) => {
                    Some(EligibilityAnswer { user: query.user, operator: query.operator, ..answer })
                }
                (Flaw::EligibilityGrace, answer) => self.or_unspent(query.case, answer),
                (Flaw::SecondAnswerUnmatched, None) => self.ask_again(query).await,
                (_, answer) => answer,
            }
        })
    }
}

impl Wakeups for Flawed {
    fn wait(&self, poll: Period) -> BoxFuture<'_, ()> {
        self.inner.wakeups.wait(if self.flaw == Flaw::NotifyOnlyRecovery { Period::LIMIT } else { poll })
    }
}
