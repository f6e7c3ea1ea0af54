//! A script that stands in for the Anthropic Messages API, on loopback.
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
    Use { tool: &'static str, input: Value },
    Refuse(Refusal),
}

/// A refusal lasts until the script is replaced, however often the CLI retries.
#[derive(Clone, Copy)]
pub enum Refusal {
    BadKey,
    UsageLimit { resets_at: jiff::Timestamp },
}

impl Turn {
    pub fn bash(command: &str) -> Self {
        Self::Use { tool: "Bash", input: json!({"command": command}) }
    }

    pub fn claim(summary: &str) -> Self {
        Self::Use { tool: "StructuredOutput", input: json!({"status": "complete", "summary": summary}) }
    }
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
                let is_for_a_message = request.url().split('?').next() == Some("/v1/messages");
                let response = match serde_json::from_reader(request.as_reader()) {
                    Ok(body) if is_for_a_message => script.lock().unwrap().answer(body),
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

    /// The messages that each run of the CLI opened with, as JSON text.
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
    fn answer(&mut self, request: Value) -> Response {
        let (number, model) = (self.requests.len(), request["model"].clone());
        self.requests.push(request);
        let (block, delta, stop_reason) = match self.next_turn() {
            Turn::Refuse(refusal) => return refusal.response(),
            Turn::Say(words) => (
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": words}),
                "end_turn",
            ),
            Turn::Use { tool, input } => (
                json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": tool, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                "tool_use",
            ),
        };
        let message = json!({
            "type": "message", "id": format!("msg_{number}"), "role": "assistant", "model": model,
            "content": [], "usage": {"input_tokens": 0, "output_tokens": 0},
        });
        event_stream(&[
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
            json!({"type": "message_stop"}),
        ])
    }

    fn next_turn(&mut self) -> Turn {
        match self.turns.front() {
            Some(refusal @ Turn::Refuse(_)) => refusal.clone(),
            _ => self.turns.pop_front().unwrap_or(Turn::Say("The script has run out.")),
        }
    }
}

impl Refusal {
    fn response(self) -> Response {
        match self {
            Self::BadKey => error(401, "authentication_error"),
            Self::UsageLimit { resets_at } => error(429, "rate_limit_error")
                .with_header(header("anthropic-ratelimit-unified-status", "rejected"))
                .with_header(header("anthropic-ratelimit-unified-representative-claim", "five_hour"))
                .with_header(header("anthropic-ratelimit-unified-reset", &resets_at.as_second().to_string())),
        }
    }
}

fn event_stream(events: &[Value]) -> Response {
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    Response::from_data(events.iter().map(frame).collect::<String>())
        .with_header(header("content-type", "text/event-stream"))
}

fn error(status: u16, kind: &str) -> Response {
    let body = json!({"type": "error", "error": {"type": kind, "message": "the script says no"}});
    Response::from_data(body.to_string())
        .with_status_code(status)
        .with_header(header("content-type", "application/json"))
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).unwrap()
}
