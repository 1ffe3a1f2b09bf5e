//! Adds a server to the user's `mcp.json`, or removes one, and keeps the rest of the file with its comments.

use std::fs;
use std::io;
use std::path::Path;

use bstr::ByteSlice;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::file::{LIST_KEYS, SYNTAX, is_list_key, not_json, text_of};
use super::lock::lock_beside;
use crate::os::files::{private_file, resolve};
use crate::os::replace::write_atomically;
use crate::text::as_text;

pub(super) async fn add(file: &Path, name: &str, entry: &Value) -> Result<(), String> {
    change(file, |top| {
        if !entries_named(top, name).is_empty() {
            return Err(tr!("it already has a server named {name}; remove that first", name));
        }
        let list = lists(top).next().or_else(|| top.object_value_or_create(LIST_KEYS[0]));
        list.ok_or(tr!("its `mcpServers` is not an object"))?.append(name, as_input(entry));
        Ok(())
    })
    .await
}

pub(super) async fn remove(file: &Path, name: &str) -> Result<(), String> {
    change(file, |top| {
        let entries = entries_named(top, name);
        if entries.is_empty() {
            return Err(tr!("it has no server named {name}", name));
        }
        entries.into_iter().for_each(CstObjectProp::remove);
        Ok(())
    })
    .await
}

async fn change(file: &Path, edit: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<(), String> {
    let changing = async {
        let _turn = lock_beside(file).await.map_err(|error| error.to_string())?;
        let root = CstRootNode::parse(&text_of(file)?, &SYNTAX).map_err(not_json)?;
        edit(&root.object_value_or_create().ok_or(tr!("it is not a JSON object"))?)?;
        save(file, root.to_string()).map_err(|error| error.to_string())
    };
    changing.await.map_err(|cause| tr!("{file} was not changed: {cause}", file = file.display(), cause))
}

fn save(file: &Path, text: String) -> io::Result<()> {
    // A link into a folder of dotfiles stays a link.
    let file = resolve(file)?;
    // An entry may hold a token, so a new file is private. An old one keeps its mode.
    private_file().append(true).create(true).open(&file)?;
    let text = if fs::read(&file)?.contains_str("\r\n") { text.replace('\n', "\r\n") } else { text };
    write_atomically(&file, text.as_bytes())
}

fn lists(top: &CstObject) -> impl Iterator<Item = CstObject> {
    let is_list = |property: &CstObjectProp| property.decoded_name().is_some_and(|key| is_list_key(&key));
    top.properties().into_iter().filter(is_list).filter_map(|property| property.object_value())
}

fn entries_named(top: &CstObject, name: &str) -> Vec<CstObjectProp> {
    lists(top)
        .flat_map(|list| list.properties())
        .filter(|entry| entry.decoded_name().as_deref() == Some(name))
        .collect()
}

fn as_input(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(as_input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), as_input(value))).collect())
        }
        text => as_text(text).into(),
    }
}
