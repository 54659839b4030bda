//! Suppliers as an MCP server over streamable HTTP. With `?source=NAME` it is that source's alone.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    Router,
    extract::{Query, Request},
    http::request::Parts,
    middleware::{self, Next},
    response::Response,
};
use handsim_policy::{
    Call, Config, Scope, SourceName, Text, ToolName, UserName, WriteKey,
    config::{self, Effect},
};
use handsim_server::{meta, model::parameters};
use handsim_sim::{hash::digest, world::Order};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, MetaObject,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde::de::DeserializeOwned;
use serde_json::json;
use uuid::Uuid;

use super::{BODY_LIMIT_BYTES, Counterpart, cut, to_the_end};

pub struct ToolCall {
    pub call: Call,
    pub key: Option<Text>,
    pub user: Option<UserName>,
    pub scope: Option<Scope>,
}

struct Supplier<C>(Arc<C>);

/// A handler sets it, and its reply is then not sent.
#[derive(Clone, Default)]
struct Lost(Arc<AtomicBool>);

impl ToolCall {
    pub fn effect(&self, config: &Config) -> Effect {
        config.tool(&self.call.tool).map_or(Effect::Once, |(_, tool)| tool.effect)
    }

    /// A write without a key is a new one each time.
    pub fn order(&self, config: &Config, birth: u64) -> Order<'_> {
        let key =
            || self.key.as_ref().map_or_else(Uuid::new_v4, |key| Uuid::from_u64_pair(digest(0, key), digest(1, key)));
        let key = (self.effect(config) != Effect::Read).then(key).map(WriteKey);
        Order { tool: &self.call.tool, arguments: &self.call.arguments, key, birth }
    }
}

pub fn routes<C: Counterpart>(counterpart: Arc<C>) -> Router<Arc<C>> {
    // With no session, a reply is the body of its own request, and can be lost with it.
    let mut config = StreamableHttpServerConfig::default();
    (config.legacy_session_mode, config.json_response, config.max_request_body_bytes) = (false, true, BODY_LIMIT_BYTES);
    let supplier = move || Ok(Supplier(counterpart.clone()));
    let service = StreamableHttpService::new(supplier, Arc::new(NeverSessionManager::default()), config);
    Router::new().route_service("/mcp", service).layer(middleware::from_fn(unless_lost))
}

async fn unless_lost(mut request: Request, next: Next) -> Response {
    let lost = Lost::default();
    request.extensions_mut().insert(lost.clone());
    let response = next.run(request).await;
    if lost.0.load(Ordering::Relaxed) { cut() } else { response }
}

impl<C: Counterpart> ServerHandler for Supplier<C> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (deployment, only) = (self.0.deployment(), source(&context));
        let sources = deployment.config().sources.iter().filter(|(name, _)| only.as_ref().is_none_or(|it| it == *name));
        let listed = |source: &SourceName, (method, tool): (&Text, &config::Tool)| {
            let name = if only.is_some() { method.to_string() } else { ToolName::new(source, method).to_string() };
            Tool::new(name, tool.about.to_string(), parameters(tool).as_object().cloned().unwrap_or_default())
        };
        let tools = sources.flat_map(|(name, it)| it.tools.iter().map(|tool| listed(name, tool)));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, http) = (&*request.name, context.extensions.get::<Parts>());
        let tool = source(&context).map_or(name.into(), |source| ToolName::new(&source, name));
        let header = || Some(http?.headers.get("idempotency-key")?.to_str().ok()?.into());
        let call = ToolCall {
            call: Call { tool, arguments: Arc::new(request.arguments.unwrap_or_default()) },
            key: known(&context, meta::KEY).or_else(header),
            user: known(&context, meta::USER),
            scope: known(&context, meta::SCOPE),
        };
        let counterpart = self.0.clone();
        let said = |text: &str| vec![ContentBlock::text(text)];
        Ok(CallToolResponse::Complete(match to_the_end(async move { counterpart.supply(call).await }).await {
            Some(Ok(output)) => {
                let mut result = CallToolResult::success(said(&output.text));
                let known =
                    [(meta::DATA_DATE.into(), json!(output.data_date)), (meta::OPENS.into(), json!(output.opens))];
                result.meta = Some(MetaObject(known.into_iter().collect()));
                result
            }
            Some(Err(error)) => CallToolResult::error(said(&error)),
            None => {
                http.and_then(|http| http.extensions.get::<Lost>())
                    .inspect(|lost| lost.0.store(true, Ordering::Relaxed));
                return Err(ErrorData::internal_error("no reply", None));
            }
        }))
    }
}

fn source(context: &RequestContext<RoleServer>) -> Option<SourceName> {
    let query = Query::<BTreeMap<String, SourceName>>::try_from_uri(&context.extensions.get::<Parts>()?.uri);
    query.ok()?.0.remove("source")
}

fn known<T: DeserializeOwned>(context: &RequestContext<RoleServer>, name: &str) -> Option<T> {
    T::deserialize(context.meta.0.0.get(name)?).ok()
}
