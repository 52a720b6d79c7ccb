//! A scripted model on loopback that speaks the three wire formats of the four CLIs.

mod anthropic;
mod google;
mod openai;

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use orca_flow::model::Usage;
use serde_json::{Value, json};

/// One thing that the model does.
#[derive(Clone, Debug)]
pub enum Act {
    Write(String, String),
    Read(String),
    Shell(String),
    /// Calls the tool `whoami` of this MCP server.
    Call(&'static str),
    /// Hands this prompt to a subagent.
    Delegate(&'static str),
    /// Answers 429, with a reset this many seconds away.
    Limit(i64),
    /// Answers 429 the first time that it comes up, and is passed over afterwards.
    Hiccup,
    /// Answers 401.
    Unauthorized,
}

/// A request of a CLI, whatever its wire format.
#[derive(Clone, Default)]
pub struct Asked {
    /// What the user has said in this conversation.
    pub prompts: Vec<String>,
    /// What tools have answered since the last prompt.
    pub results: Vec<String>,
    /// Requests for a title and the like have none.
    has_tools: bool,
    pub body: String,
}

impl Asked {
    pub fn prompt(&self) -> &str {
        self.prompts.last().map_or("", String::as_str)
    }

    /// CLIs put their own notes, in angle brackets, beside what the user said.
    fn hear(&mut self, text: &str) {
        if !text.trim().is_empty() && !text.trim_start().starts_with('<') {
            self.prompts.push(text.to_owned());
            self.results.clear();
        }
    }
}

/// What the model does for the latest prompt: one act a request, and then it says that it is done.
type Script = dyn Fn(&Asked) -> Vec<Act> + Send + Sync;

#[derive(Default)]
struct Record {
    asked: Vec<Asked>,
    served: Usage,
    hiccups: u32,
    mcp_keys: Vec<String>,
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    script: Arc<Script>,
    record: Arc<Mutex<Record>>,
}

impl Model {
    pub fn start(script: impl Fn(&Asked) -> Vec<Act> + Send + Sync + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let model = Self { url, script: Arc::new(script), record: Arc::default() };
        let routes = axum::Router::new().route("/mcp", axum::routing::post(mcp)).fallback(answer);
        let routes = routes.layer(DefaultBodyLimit::disable()).with_state(model.clone());
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await
            })
        });
        model
    }

    /// Every request that was part of a conversation.
    pub fn asked(&self) -> Vec<Asked> {
        self.record.lock().unwrap().asked.clone()
    }

    /// The tokens of every answer, side requests included.
    pub fn served(&self) -> Usage {
        self.record.lock().unwrap().served
    }

    /// The `Authorization` header of each tool call to the MCP server at `/mcp`.
    pub fn mcp_keys(&self) -> Vec<String> {
        self.record.lock().unwrap().mcp_keys.clone()
    }

    /// The next act, and the tokens of its answer. No two answers cost the same.
    fn decide(&self, asked: &Asked, writes_cache: bool) -> (Option<Act>, Usage) {
        let mut acts = if asked.has_tools { (self.script)(asked) } else { Vec::new() };
        let mut record = self.record.lock().unwrap();
        record.asked.extend(asked.has_tools.then(|| asked.clone()));
        if record.hiccups > 0 {
            acts.retain(|act| !matches!(act, Act::Hiccup));
        }
        let act = acts.into_iter().nth(asked.results.len());
        record.hiccups += u32::from(matches!(act, Some(Act::Hiccup)));
        let n = record.asked.len() as u64;
        let cache_write = if writes_cache { 200 + n } else { 0 };
        let usage =
            Usage { input: 100 + n, output: 20 + n, cache_read: 1000 + n, cache_write, usd: None };
        if !matches!(act, Some(Act::Limit(_) | Act::Hiccup | Act::Unauthorized)) {
            record.served += usage;
        }
        (act, usage)
    }
}

async fn answer(State(model): State<Model>, uri: Uri, body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let asked = Asked { body: request.to_string(), ..Asked::default() };
    match uri.path() {
        "/v1/messages" => anthropic::answer(&model, &request, asked),
        "/v1/responses" => openai::answer(&model, &request, asked),
        path if path.ends_with("enerateContent") => google::answer(&model, path, &request, asked),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

/// An MCP server over HTTP, with the one tool `whoami`.
async fn mcp(State(model): State<Model>, headers: HeaderMap, body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let result = match request["method"].as_str().unwrap_or_default() {
        _ if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        "initialize" => json!({
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "remote", "version": "1" },
        }),
        "tools/list" => json!({ "tools": [
            { "name": "whoami", "description": "Names the caller", "inputSchema": { "type": "object" } }
        ]}),
        "tools/call" => {
            let key = headers.get("authorization").map(|key| key.to_str().unwrap().to_owned());
            model.record.lock().unwrap().mcp_keys.extend(key);
            json!({ "content": [{ "type": "text", "text": "somebody" }] })
        }
        _ => {
            let error = json!({ "code": -32601, "message": "no such method" });
            let reply = json!({ "jsonrpc": "2.0", "id": request["id"], "error": error });
            return axum::Json(reply).into_response();
        }
    };
    axum::Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).into_response()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}

/// Server-sent events, each named after its `type` if it has one.
fn events(events: &[Value]) -> Response {
    let name = |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n"));
    let frame = |event| format!("{}data: {event}\n\n", name(event).unwrap_or_default());
    ([("content-type", "text/event-stream")], events.iter().map(frame).collect::<String>())
        .into_response()
}

fn refusal(status: u16, headers: &[(&'static str, String)], body: Value) -> Response {
    let mut response = (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response();
    for (name, value) in headers {
        response.headers_mut().insert(*name, value.parse().unwrap());
    }
    response
}

fn in_seconds(seconds: i64) -> i64 {
    chrono::Utc::now().timestamp() + seconds
}
