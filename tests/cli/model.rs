//! A script that stands in for the APIs of Anthropic, OpenAI and Gemini, on loopback.
//!
//! There is no model here: each request gets the next turn that the test wrote, whatever it asks.

use std::collections::VecDeque;
use std::io::Cursor;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Server};

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

/// Enough for every turn to cost whole cents; the CLI works out the price.
const OUTPUT_TOKENS: u32 = 10_000;

#[derive(Clone)]
pub enum Turn {
    Say(&'static str),
    /// Uses whichever tool the CLI has for that.
    Shell(String),
    Use {
        tool: &'static str,
        input: Value,
    },
    Refuse(Refusal),
}

/// A refusal lasts until the script is replaced, however often the CLI retries.
#[derive(Clone, Copy)]
pub enum Refusal {
    BadKey,
    Overloaded,
    PromptTooLong,
    UsageLimit { resets_at: jiff::Timestamp },
}

impl Turn {
    pub fn bash(command: &str) -> Self {
        Self::Shell(command.into())
    }

    pub fn claim(summary: &str) -> Self {
        Self::Use { tool: "StructuredOutput", input: json!({"status": "complete", "summary": summary}) }
    }
}

#[derive(Clone, Copy)]
enum Api {
    Anthropic,
    OpenAi,
    Gemini,
}

/// What the model says in a turn.
enum Reply {
    Words(&'static str),
    Call(&'static str, Value),
}

#[derive(Default)]
struct Script {
    turns: VecDeque<Turn>,
    requests: Vec<Value>,
}

pub struct ScriptedModel {
    server: Arc<Server>,
    script: Arc<Mutex<Script>>,
}

impl ScriptedModel {
    pub fn start() -> Self {
        let model = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), script: Arc::default() };
        let (server, script) = (Arc::clone(&model.server), Arc::clone(&model.script));
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let api = Api::at(request.url());
                let response = match (api, serde_json::from_reader(request.as_reader())) {
                    (Some(api), Ok(body)) => script.lock().unwrap().answer(api, body),
                    _ => error(404, "not_found_error"),
                };
                // A test may have ended the CLI in the meantime.
                let _ = request.respond(response);
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// Replaces the turns that are still to come.
    pub fn play(&self, turns: impl IntoIterator<Item = Turn>) {
        self.script.lock().unwrap().turns = turns.into_iter().collect();
    }

    /// The body of every request for a message, oldest first.
    pub fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }

    /// The messages that each run of Claude Code opened with, as JSON text.
    pub fn openings(&self) -> Vec<String> {
        let is_opening = |messages: &&Value| {
            messages.as_array().unwrap().iter().all(|message| message["role"] != "assistant")
        };
        self.requests()
            .iter()
            .map(|body| &body["messages"])
            .filter(is_opening)
            .map(Value::to_string)
            .collect()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Script {
    fn answer(&mut self, api: Api, request: Value) -> Response {
        let (number, model) = (self.requests.len(), request["model"].clone());
        self.requests.push(request);
        let reply = match (self.next_turn(), api) {
            (Turn::Refuse(refusal), _) => return refusal.response(),
            (Turn::Say(words), _) => Reply::Words(words),
            (Turn::Use { tool, input }, _) => Reply::Call(tool, input),
            (Turn::Shell(line), Api::Anthropic) => Reply::Call("Bash", json!({"command": line})),
            (Turn::Shell(line), Api::OpenAi) => Reply::Call("exec_command", json!({"cmd": line})),
            (Turn::Shell(line), Api::Gemini) => Reply::Call("run_shell_command", json!({"command": line})),
        };
        event_stream(&match api {
            Api::Anthropic => reply.for_anthropic(number, &model),
            Api::OpenAi => reply.for_openai(number),
            Api::Gemini => reply.for_gemini(),
        })
    }

    fn next_turn(&mut self) -> Turn {
        match self.turns.front() {
            Some(refusal @ Turn::Refuse(_)) => refusal.clone(),
            _ => self.turns.pop_front().unwrap_or(Turn::Say("The script has run out.")),
        }
    }
}

impl Api {
    fn at(url: &str) -> Option<Self> {
        match url.split('?').next()? {
            "/v1/messages" => Some(Self::Anthropic),
            "/v1/responses" => Some(Self::OpenAi),
            path => path.ends_with(":streamGenerateContent").then_some(Self::Gemini),
        }
    }
}

impl Reply {
    fn for_anthropic(self, number: usize, model: &Value) -> Vec<Value> {
        let (block, delta, stop_reason) = match self {
            Self::Words(words) => (
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": words}),
                "end_turn",
            ),
            Self::Call(tool, input) => (
                json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": tool, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                "tool_use",
            ),
        };
        let message = json!({
            "type": "message", "id": format!("msg_{number}"), "role": "assistant", "model": model,
            "content": [], "usage": {"input_tokens": 0, "output_tokens": 0},
        });
        vec![
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
            json!({"type": "message_stop"}),
        ]
    }

    fn for_openai(self, number: usize) -> Vec<Value> {
        let item = match self {
            Self::Words(words) => {
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}]})
            }
            Self::Call(tool, input) => {
                json!({"type": "function_call", "call_id": format!("call_{number}"), "name": tool, "arguments": input.to_string()})
            }
        };
        let usage =
            json!({"input_tokens": 1, "output_tokens": OUTPUT_TOKENS, "total_tokens": OUTPUT_TOKENS + 1});
        vec![
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": format!("resp_{number}"), "usage": usage}}),
        ]
    }

    /// Words come in two pieces.
    fn for_gemini(self) -> Vec<Value> {
        let usage = json!({"promptTokenCount": 1, "candidatesTokenCount": OUTPUT_TOKENS, "totalTokenCount": OUTPUT_TOKENS + 1});
        let piece = |part: Value, finish: Option<&str>| {
            let candidate = json!({"content": {"role": "model", "parts": [part]}, "finishReason": finish});
            json!({"candidates": [candidate], "usageMetadata": usage})
        };
        match self {
            Self::Words(words) => {
                let (start, end) = words.split_at(words.len() / 2);
                vec![piece(json!({"text": start}), None), piece(json!({"text": end}), Some("STOP"))]
            }
            Self::Call(tool, input) => {
                vec![piece(json!({"functionCall": {"name": tool, "args": input}}), Some("STOP"))]
            }
        }
    }
}

impl Refusal {
    fn response(self) -> Response {
        match self {
            Self::BadKey => error(401, "authentication_error"),
            Self::Overloaded => error(529, "overloaded_error"),
            Self::PromptTooLong => error(400, "invalid_request_error"),
            Self::UsageLimit { resets_at } => error(429, "rate_limit_error")
                .with_header(header("anthropic-ratelimit-unified-status", "rejected"))
                .with_header(header("anthropic-ratelimit-unified-representative-claim", "five_hour"))
                .with_header(header("anthropic-ratelimit-unified-reset", &resets_at.as_second().to_string())),
        }
    }
}

fn event_stream(events: &[Value]) -> Response {
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    Response::from_data(events.iter().map(frame).collect::<String>())
        .with_header(header("content-type", "text/event-stream"))
}

fn error(status: u16, kind: &str) -> Response {
    let message = match status {
        400 => "prompt is too long: 250000 tokens > 200000 maximum",
        401 => "API key not valid",
        _ => "the script says no",
    };
    let body = json!({"type": "error", "error": {"type": kind, "code": status, "message": message}});
    Response::from_data(body.to_string())
        .with_status_code(status)
        .with_header(header("content-type", "application/json"))
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).unwrap()
}
