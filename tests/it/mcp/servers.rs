//! MCP servers for the tests: a scripted one in bash, one built on the official Rust SDK, and one over HTTP.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use crate::support::Request;
use crate::support::server::{read_request, send_json};

pub const HELLO: &str =
    r#"{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}"#;

pub fn tool(name: &str) -> Value {
    json!({ "name": name, "description": "A tool.", "inputSchema": { "type": "object" } })
}

/// An entry for a server that runs `first`, lists `tools`, and runs `on_call` for each call, where `say TEXT` answers.
/// It ignores SIGTERM and the end of its input.
pub fn scripted(first: &str, tools: &[Value], on_call: &str) -> Value {
    let script = format!(
        r#"trap '' TERM; {first}
        answer() {{ printf '{{"jsonrpc":"2.0","id":%s,"result":%s}}\n' "$id" "$1"; }}
        say() {{ answer "$(printf '{{"content":[{{"type":"text","text":"%s"}}]}}' "$1")"; }}
        while read -r line; do
            id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
            case $line in
                *'"initialize"'*) answer '{HELLO}' ;;
                *server/discover*) printf '{{"jsonrpc":"2.0","id":%s,"error":{{"code":-32601,"message":"no"}}}}\n' "$id" ;;
                *tools/list*) answer "$0" ;;
                *tools/call*) {on_call} ;;
            esac
        done
        sleep 600"#
    );
    json!({ "command": "bash", "args": ["-c", script, json!({ "tools": tools }).to_string()] })
}

struct Sums;

impl ServerHandler for Sums {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = json!({ "type": "object", "properties": { "terms": { "type": "array" } } });
        Ok(ListToolsResult::with_all_items(vec![Tool::new("add", "Adds.", rmcp::model::object(schema))]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        assert_eq!(context.protocol_version(), Some(rmcp::model::ProtocolVersion::LATEST));
        let result = match serde_json::from_value::<Vec<i64>>(json!(request.arguments)["terms"].clone()) {
            Ok(terms) => CallToolResult::success(vec![ContentBlock::text(terms.iter().sum::<i64>().to_string())]),
            Err(_) => CallToolResult::error(vec![ContentBlock::text("no terms")]),
        };
        Ok(result.into())
    }
}

/// An entry for [`Sums`]. It runs in the test's process, and bash joins its socket to the agent's pipes.
pub fn official() -> Value {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let bridge = format!("exec 3<>/dev/tcp/127.0.0.1/{}; cat <&3 & cat >&3", listener.local_addr().unwrap().port());
    thread::spawn(move || {
        let (socket, _) = listener.accept().unwrap();
        socket.set_nonblocking(true).unwrap();
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            Sums.serve(tokio::net::TcpStream::from_std(socket).unwrap()).await.unwrap().waiting().await.unwrap();
        });
    });
    json!({ "command": "bash", "args": ["-c", bridge] })
}

/// The address of a server whose tool `who` answers with the `Authorization` header, and the requests that it gets.
/// Given `die`, it begins to answer and ends.
pub fn over_http() -> (String, mpsc::Receiver<Request>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (heard, requests)) = (format!("http://{}/mcp", listener.local_addr().unwrap()), mpsc::channel());
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let Ok(request) = read_request(&mut BufReader::new(&socket), 0) else { continue };
            let message: Value = serde_json::from_str(&request.raw).unwrap_or_default();
            if message["params"]["arguments"]["die"] == true {
                return socket
                    .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\nid: 1\ndata:\n\n")
                    .unwrap();
            }
            let (status, result) = match message["method"].as_str() {
                Some("initialize") => (200, serde_json::from_str(HELLO).unwrap()),
                Some("tools/list") => (200, json!({ "tools": [tool("who")] })),
                Some("tools/call") => {
                    (200, json!({ "content": [{ "type": "text", "text": request.headers["authorization"] }] }))
                }
                Some("server/discover") => (400, Value::Null),
                Some(_) => (202, Value::Null),
                None => (405, Value::Null),
            };
            let _ = heard.send(request);
            let headers = "content-type: application/json\r\nconnection: close\r\n";
            let reply = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
            let _ = send_json(&mut socket, (status, headers), &reply);
        }
    });
    (url, requests)
}
