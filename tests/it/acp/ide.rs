//! An editor that speaks JSON-RPC to `dsanchor acp`.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use agent_client_protocol_schema::v1::{RequestPermissionRequest, SessionNotification};
use serde_json::{Value, json};

use crate::support::{Reply, World};

pub struct Ide<'a> {
    world: &'a World,
    pub child: Child,
    pub output: Option<BufReader<ChildStdout>>,
    /// The response to `initialize`.
    pub hello: Value,
    /// Every message of the agent's.
    pub heard: Vec<Value>,
    /// The kind of option that it picks. With none, a question stays open.
    pub choice: Option<&'static str>,
    /// The texts of the open files, by path.
    pub buffers: HashMap<String, String>,
    /// The path of a file whose reads it never answers.
    pub stuck: Option<String>,
    /// Whether a write reaches the disk.
    pub saves: bool,
    last_id: u64,
}

impl<'a> Ide<'a> {
    /// The agent starts in the home folder, not in the workspace.
    pub fn start(world: &'a World, arguments: &[&str], capabilities: Value) -> Self {
        let mut command = world.command(&[&["acp", "--set", "rtk.mode=off"], arguments].concat());
        let mut child =
            command.current_dir(&world.home).stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let (output, (hello, heard, buffers, stuck)) = (child.stdout.take().map(BufReader::new), Default::default());
        let mut ide = Self {
            world,
            child,
            output,
            hello,
            heard,
            choice: Some("reject_once"),
            buffers,
            stuck,
            saves: true,
            last_id: 0,
        };
        ide.hello = ide.call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": capabilities }));
        ide
    }

    pub fn write(&mut self, line: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Sends a request, and returns its id.
    pub fn send(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.write(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }).to_string());
        self.last_id.into()
    }

    /// Reads, and answers the agent's requests, up to the first message that is wanted.
    pub fn wait(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut line = String::new();
            assert!(self.output.as_mut().unwrap().read_line(&mut line).unwrap() > 0, "ended after {:#?}", self.heard);
            let message: Value = serde_json::from_str(&line).expect(&line);
            assert_eq!(message["jsonrpc"], "2.0");
            if let Some(result) = self.answer(&message) {
                self.write(json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string());
            }
            self.heard.push(message.clone());
            if is_wanted(&message) {
                return message;
            }
        }
    }

    fn answer(&mut self, message: &Value) -> Option<Value> {
        let params = &message["params"];
        let path = params["path"].as_str().unwrap_or_default();
        match message["method"].as_str()? {
            "session/update" => serde_json::from_value::<SessionNotification>(params.clone()).map(|_| None).unwrap(),
            "session/request_permission" => {
                let request: RequestPermissionRequest = serde_json::from_value(params.clone()).unwrap();
                let choice = self.choice?;
                let chosen = request.options.iter().find(|option| json!(option.kind) == choice).unwrap();
                Some(json!({ "outcome": { "outcome": "selected", "optionId": chosen.option_id } }))
            }
            "fs/read_text_file" if self.stuck.as_deref() == Some(path) => None,
            "fs/read_text_file" => {
                let saved = || fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
                Some(json!({ "content": self.buffers.get(path).cloned().unwrap_or_else(saved) }))
            }
            "fs/write_text_file" => {
                let text = params["content"].as_str().unwrap();
                self.buffers.insert(path.into(), text.into());
                self.saves.then(|| fs::write(path, text).unwrap());
                Some(Value::Null)
            }
            other => panic!("the agent called {other}"),
        }
    }

    /// The result of the request with this id, or its error.
    pub fn response(&mut self, id: &Value) -> Value {
        let response = self.wait(|message| message.get("method").is_none() && message["id"] == *id);
        response.get("error").unwrap_or(&response["result"]).clone()
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(&id)
    }

    pub fn open(&mut self, folder: &Path) -> String {
        let opened = self.call("session/new", json!({ "cwd": folder, "mcpServers": [] }));
        opened["sessionId"].as_str().unwrap_or_else(|| panic!("{opened}")).into()
    }

    /// Sends a prompt, and returns the request's id.
    pub fn begin(&mut self, session: &str, script: impl IntoIterator<Item = Reply>, text: &str) -> Value {
        self.world.api.script(script);
        self.send("session/prompt", json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }] }))
    }

    /// Runs a prompt, which must end as usual.
    #[track_caller]
    pub fn prompt(&mut self, session: &str, script: impl IntoIterator<Item = Reply>, text: &str) {
        let id = self.begin(session, script, text);
        assert_eq!(self.response(&id), json!({ "stopReason": "end_turn" }));
    }

    pub fn cancel(&mut self, session: &str) {
        self.write(
            json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": session } }).to_string(),
        );
    }

    /// The parameters of each request or notification of this method.
    pub fn received(&self, method: &str) -> Vec<&Value> {
        self.heard.iter().filter(|message| message["method"] == method).map(|message| &message["params"]).collect()
    }

    pub fn updates(&self, session: &str, kind: &str) -> Vec<&Value> {
        let own = self.received("session/update").into_iter().filter(|params| params["sessionId"] == session);
        own.map(|params| &params["update"]).filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn text(&self, session: &str, kind: &str) -> String {
        self.updates(session, kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    pub fn said(&self, session: &str) -> String {
        self.text(session, "agent_message_chunk")
    }

    /// Each call as the editor shows it in the end.
    pub fn calls(&self, session: &str) -> Vec<Value> {
        let mut calls: Vec<Value> = self.updates(session, "tool_call").into_iter().cloned().collect();
        for update in self.updates(session, "tool_call_update") {
            let call = calls.iter_mut().find(|call| call["toolCallId"] == update["toolCallId"]).unwrap();
            call.as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
        }
        calls
    }
}

impl Drop for Ide<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
