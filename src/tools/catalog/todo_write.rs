//! `todo_write`: the model's plan, which the user sees and which outlives compaction.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deepseek::ToolSpec;
use crate::session::{Detail, Todo, TodoStatus};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

pub(super) struct TodoWrite;

#[derive(Deserialize)]
struct Arguments {
    todos: Vec<Todo>,
}

#[async_trait]
impl Tool for TodoWrite {
    fn spec(&self) -> ToolSpec {
        let item = json!({
            "type": "object",
            "properties": {
                "content": { "type": "string" },
                "status": { "type": "string", "enum": ["pending", "in_progress", "completed"] },
            },
            "required": ["content", "status"],
        });
        ToolSpec::new(
            "todo_write",
            "Replace your todo list, which the user sees. Keep one for work of several steps, and update it as you go.",
            json!({ "todos": { "type": "array", "items": item } }),
            &["todos"],
        )
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::ReadsInOrder
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let Arguments { todos } = call.parse()?;
        let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        let text = format!("Todo list updated: {done} of {} done.", todos.len());
        Ok(Output { detail: Some(Detail::Todos { todos }), ..Output::text(text) })
    }
}
