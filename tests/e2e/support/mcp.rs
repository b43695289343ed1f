//! A minimal MCP client that speaks JSON-RPC lines to the binary.

use serde_json::{Value, json};

use super::{App, Running, has};

pub struct McpClient {
    pub server: Running,
    pub last_id: u32,
    /// From the answer to `initialize`.
    pub instructions: String,
}

impl McpClient {
    pub fn start(app: &App) -> Self {
        let mut client = Self { server: app.spawn(), last_id: 0, instructions: String::new() };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
        client.instructions = client.ask("initialize", hello)["result"]["instructions"].as_str().unwrap().into();
        has(&client.instructions, "[#n] a field");
        client.server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn send(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.server.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.answer()
    }

    /// Waits for the answer to the last request.
    pub fn answer(&mut self) -> Value {
        loop {
            let answer: Value = serde_json::from_str(&self.server.line()).unwrap();
            if answer["id"] == self.last_id {
                return answer;
            }
        }
    }

    /// The answer's text, as an `Err` if it is marked as an error.
    pub fn tool(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let result = &self.ask("tools/call", json!({"name": name, "arguments": arguments}))["result"];
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    pub fn page(&mut self) -> String {
        self.tool("wait", json!({"seconds": 0})).unwrap()
    }

    pub fn hang_up(mut self) {
        self.server.close_stdin();
        self.server.finish().exits(0);
    }
}
