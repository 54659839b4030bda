//! The simulator's suppliers as MCP servers.

use std::sync::Arc;

use handsim_policy::{SourceName, ToolName};
use handsim_server::{Backing, meta};
use handsim_sim::{markers::unmarked, world::Order};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, MetaObject},
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::json;

use crate::World;

#[derive(Clone)]
pub struct Supplier {
    world: Arc<World>,
    source: SourceName,
}

pub fn service(world: Arc<World>, source: SourceName) -> StreamableHttpService<Supplier, LocalSessionManager> {
    let supplier = Supplier { world, source };
    StreamableHttpService::new(move || Ok(supplier.clone()), Arc::default(), StreamableHttpServerConfig::default())
}

impl ServerHandler for Supplier {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (tool, arguments) =
            (ToolName::new(&self.source, &request.name), Arc::new(request.arguments.unwrap_or_default()));
        let key = context.meta.0.0.get(meta::KEY).and_then(|key| serde_json::from_value(key.clone()).ok());
        let mut suppliers = self.world.suppliers.lock().expect("nothing panics while it holds the suppliers");
        let order = Order { tool: &tool, arguments: &arguments, key, birth: 0 };
        let (reply, _) = suppliers.receive(&order, self.world.scenario.deployment.config(), Backing::now());
        let said = |text: &str| vec![ContentBlock::text(unmarked(text))];
        let result = match reply.ok_or_else(|| ErrorData::internal_error("the supplier is down", None))? {
            Ok(output) => {
                let mut result = CallToolResult::success(said(&output.text));
                let known =
                    [(meta::DATA_DATE.into(), json!(output.data_date)), (meta::OPENS.into(), json!(output.opens))];
                result.meta = Some(MetaObject(known.into_iter().collect()));
                result
            }
            Err(error) => CallToolResult::error(said(&error)),
        };
        Ok(CallToolResponse::Complete(result))
    }
}
