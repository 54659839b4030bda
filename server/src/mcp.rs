//! One MCP server, over stdio or streamable HTTP. It is only ever called: what it lists or announces grants nothing.

use std::sync::Arc;

use handsim_policy::{Dispatch, ToolOutput, ToolReply};
use rmcp::{
    RoleClient, ServiceError, ServiceExt,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, ErrorCode, MetaObject, RequestMetaObject},
    service::RunningService,
    transport::{
        StreamableHttpClientTransport, TokioChildProcess, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::json;
use tokio::{process::Command, sync::Mutex};

use crate::config::Transport;

/// The names in `_meta`.
pub mod meta {
    /// Of a call.
    pub const KEY: &str = "handsim/idempotencyKey";
    pub const USER: &str = "handsim/user";
    pub const SCOPE: &str = "handsim/scope";
    /// Of a result.
    pub const DATA_DATE: &str = "handsim/dataDate";
    pub const OPENS: &str = "handsim/opens";
}

const RESULT_LIMIT_BYTES: usize = 1 << 20;
/// Past this a reply is not even read, so the call has none.
const MESSAGE_LIMIT_BYTES: usize = 16 << 20;
const CALLS_AT_ONCE: usize = 256;
/// All else in the environment may be another source's secret.
const INHERITED: [&str; 7] = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER"];

type Session = Arc<RunningService<RoleClient, ()>>;

pub struct McpServer {
    transport: Transport,
    client: reqwest::Client,
    /// Made by the first call, and by the first after it has broken.
    session: Mutex<Option<Session>>,
}

impl McpServer {
    pub fn new(transport: Transport, client: reqwest::Client) -> Self {
        Self { transport, client, session: Mutex::default() }
    }

    /// An error is no reply: the call may have taken effect.
    pub async fn call(&self, method: &str, dispatch: &Dispatch) -> Result<ToolReply, String> {
        let known = [
            (meta::KEY, json!(dispatch.key)),
            (meta::USER, json!(dispatch.user)),
            (meta::SCOPE, json!(dispatch.scope)),
        ];
        let known = known.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value));
        let mut params =
            CallToolRequestParams::new(method.to_owned()).with_arguments((*dispatch.call.arguments).clone());
        params.meta = Some(RequestMetaObject(MetaObject(known.collect())));
        let session = self.session().await?;
        match session.call_tool_once(params).await {
            Ok(CallToolResponse::Complete(result)) => Ok(reply(result)),
            Ok(_) => Err("it asked for more input or made a task, and neither is supported".into()),
            // Only these say that the tool was not run. An internal error may have come after its effect.
            Err(ServiceError::McpError(error))
                if [ErrorCode::METHOD_NOT_FOUND, ErrorCode::INVALID_PARAMS].contains(&error.code) =>
            {
                Ok(Err(within_limit(error.message.into_owned()).into()))
            }
            Err(ServiceError::McpError(error)) => Err(format!("it answered with the error code {}", error.code.0)),
            // The text of these may quote the server's reply.
            Err(error) => {
                self.session.lock().await.take_if(|present| Arc::ptr_eq(present, &session));
                Err(if let ServiceError::TransportSend(_) = error {
                    "the request could not be sent"
                } else {
                    "the connection broke"
                }
                .into())
            }
        }
    }

    async fn session(&self) -> Result<Session, String> {
        let mut present = self.session.lock().await;
        if let Some(session) = present.as_ref().filter(|session| !session.is_transport_closed()) {
            return Ok(session.clone());
        }
        let session = match &self.transport {
            Transport::Http { url, key } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                (config.auth_header, config.max_concurrent_requests) = (key.clone(), CALLS_AT_ONCE);
                (config.max_json_response_size, config.max_sse_event_size) = (MESSAGE_LIMIT_BYTES, MESSAGE_LIMIT_BYTES);
                // This sends a call again only after a 404 for its session, which says that it was not taken.
                config.reinit_on_expired_session = true;
                ().serve(StreamableHttpClientTransport::with_client(self.client.clone(), config)).await
            }
            Transport::Stdio { command, env, folder } => {
                let mut child = Command::new(&command[0]);
                child.args(&command[1..]).current_dir(folder).env_clear().kill_on_drop(true);
                child
                    .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
                    .envs(env.iter().cloned());
                let spawned = TokioChildProcess::builder(child).max_line_length(MESSAGE_LIMIT_BYTES).spawn();
                ().serve(spawned.map_err(|error| format!("cannot start {}: {error}", command[0]))?.0).await
            }
        };
        let session = session.map_err(|_| "it could not be reached, or did not finish the MCP handshake")?;
        Ok(present.insert(Arc::new(session)).clone())
    }
}

fn reply(result: CallToolResult) -> ToolReply {
    let texts = result.content.iter().map(|block| block.as_text().map_or("[content that is not text]", |it| &it.text));
    let text = match (texts.collect::<Vec<_>>().join("\n"), result.structured_content) {
        (text, Some(structured)) if text.is_empty() => within_limit(structured.to_string()),
        (text, _) => within_limit(text),
    };
    if result.is_error == Some(true) {
        return Err(text.into());
    }
    let meta = result.meta.unwrap_or_default().0;
    let data_date =
        meta.get(meta::DATA_DATE).and_then(|date| date.as_str()).filter(|date| date.len() <= 64).map(Into::into);
    Ok(ToolOutput {
        text: text.into(),
        data_date,
        opens: meta.get(meta::OPENS) == Some(&json!(true)),
        ..ToolOutput::default()
    })
}

/// A write that succeeded has still succeeded when its result is too long to keep.
fn within_limit(text: String) -> String {
    if text.len() <= RESULT_LIMIT_BYTES {
        return text;
    }
    format!("[a result of {} bytes, which is over the limit of {RESULT_LIMIT_BYTES} and was not kept]", text.len())
}
