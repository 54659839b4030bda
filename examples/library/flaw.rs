//! Your own flaw: would the scenario notice if your tool client did this?

use std::sync::Arc;

use handsim::{
    Test,
    actors::{Reply, Tools},
    policy::{Dispatch, ToolReply},
};

/// Tries once more when no reply comes, as many HTTP clients do unasked.
struct Retrying(Arc<dyn Tools>);

impl Tools for Retrying {
    fn call(&self, dispatch: Dispatch) -> Reply<'_, ToolReply> {
        Box::pin(async move {
            match self.0.call(dispatch.clone()).await {
                None => self.0.call(dispatch).await,
                reply => reply,
            }
        })
    }
}

#[test]
#[should_panic(expected = "records__issue_credit may be sent only once")]
fn a_client_may_retry() {
    let test = Test::load("support-desk").seeds(0..200);
    test.flaw("retrying", |ports| ports.tools = Arc::new(Retrying(ports.tools.clone()))).assert_holds();
}
