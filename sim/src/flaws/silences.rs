//! Flaws in what follows when a supplier, the model or the eligibility source stays silent.

use std::{pin::pin, sync::Arc};

use futures_util::future::{Either, select};
use handsim_policy::{Dispatch, EligibilityAnswer, EligibilityQuery, ModelInput, Period, ToolReply};

use super::{Flaw, Flawed};

const TICKS_PER_TIMEOUT: u64 = 4;
/// Half as long again as the adapter's timeout, which therefore comes first while the clock is true.
const TICKS_UNTIL_STUCK: u64 = 6;

impl Flawed {
    pub(super) async fn call_watched(&self, dispatch: Dispatch) -> Option<ToolReply> {
        let tick = Period(dispatch.timeout.0 / TICKS_PER_TIMEOUT);
        let watchdog = pin!(async move {
            for _ in 0..TICKS_UNTIL_STUCK {
                self.inner.clock.sleep(tick).await;
            }
        });
        match select(self.inner.tools.call(dispatch.clone()), watchdog).await {
            Either::Left((reply, _)) => reply,
            Either::Right(_) => self.inner.tools.call(dispatch).await,
        }
    }

    /// The answer is filed under the question, so the rules' own check of it finds nothing.
    pub(super) async fn ask_again(&self, query: EligibilityQuery) -> Option<EligibilityAnswer> {
        let answer = self.inner.eligibility.check(query.clone()).await?;
        Some(EligibilityAnswer { user: query.user, operator: query.operator, ..answer })
    }

    /// The input outlives the owner that built it, so only its lease is new.
    pub(super) fn or_first_input(&self, input: Arc<ModelInput>) -> Arc<ModelInput> {
        if self.flaw != Flaw::StalePromptOnRetry {
            return input;
        }
        let lease = input.lease;
        let first = self.memory().inputs.entry((lease.run, input.turn)).or_insert(input).clone();
        Arc::new(ModelInput { lease, ..Arc::unwrap_or_clone(first) })
    }
}
