//! The Host's way to suppliers: an MCP server for each source, and the present deployment for knowledge.

use std::{collections::BTreeMap, sync::Arc};

use handsim_actors::{Reply, Tools};
use handsim_policy::{Dispatch, SourceName, ToolOutput, ToolReply};
use handsim_storage::Store;

use crate::{backing::present, mcp::McpServer, metrics::Metrics};

pub struct Suppliers {
    pub servers: BTreeMap<SourceName, McpServer>,
    pub store: Arc<dyn Store>,
    pub metrics: Arc<Metrics>,
}

impl Tools for Suppliers {
    fn call(&self, dispatch: Dispatch) -> Reply<'_, ToolReply> {
        Box::pin(async move {
            let reply = tokio::time::timeout(dispatch.timeout.into(), self.send(&dispatch)).await;
            let reply = reply.unwrap_or_else(|_| Err(format!("no reply in {}", dispatch.timeout)));
            self.metrics.called("tool", reply.map_err(|cause| format!("{}: {cause}", dispatch.call.tool)))
        })
    }
}

impl Suppliers {
    async fn send(&self, dispatch: &Dispatch) -> Result<ToolReply, String> {
        let (source, method) = dispatch.call.tool.parts().unwrap_or_default();
        if !dispatch.searches {
            let server = self.servers.get(source).ok_or("this process was started without it in [serve.sources]")?;
            return server.call(method, dispatch).await;
        }
        let deployment = present(&*self.store).await.map_err(|error| error.to_string())?;
        let query = dispatch.call.arguments.get("query").and_then(|query| query.as_str()).unwrap_or_default();
        let found = deployment.config().knowledge.get(source).into_iter().flat_map(|knowledge| knowledge.find(query));
        Ok(Ok(ToolOutput { documents: found.cloned().collect(), ..ToolOutput::default() }))
    }
}
