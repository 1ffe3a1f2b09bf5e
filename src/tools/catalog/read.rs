//! `read`: a page of a file, with line numbers.

use std::borrow::Cow;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::compress::Source;
use crate::deepseek::{ImageError, ImageUrl, ToolSpec};
use crate::locale::{READER, Reader};
use crate::tools::capture::Captures;
use crate::tools::files::{Files, NOT_UTF8, Page, Target};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

const DEFAULT_LIMIT: usize = 2000;
/// Hashes, signatures and keys are shorter runs of base64 or hex.
const SHORTEST_BLOB: usize = 1000;
/// Enough of a blob to tell what it is.
const SHOWN_OF_BLOB: usize = 24;
/// A run of one or two letters over and over is a rule or padding, and no blob.
const FEWEST_KINDS_OF_BYTE: usize = 10;
const NOTEBOOK: &str = "[a notebook, shown as its cells. `edit` matches the raw JSON, which `grep` shows]";

#[derive(Clone)]
pub(super) struct Read {
    pub(super) files: Files,
    pub(super) captures: Captures,
}

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "path")]
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[async_trait]
impl Tool for Read {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "read",
            "Read a text file or an image. Each line follows its number and a tab, which are not part of the file. A \
             long file comes in pages, and the last line says how to go on.",
            json!({
                "file_path": { "type": "string", "description": "Absolute, or relative to the working folder." },
                "offset": { "type": "integer", "description": "The first line, counted from 1." },
                "limit": { "type": "integer", "description": "How many lines. Default 2000." },
            }),
            &["file_path"],
        )
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Reads
    }

    fn limits_own_output(&self) -> bool {
        true
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        call.on_thread(self, run).await
    }
}

fn run(Read { files, captures }: &Read, call: &Call) -> Result<Output, ToolError> {
    let Arguments { file_path, offset, limit } = call.parse()?;
    let target = files.readable(&file_path)?.existing()?;
    let (first, limit) = (offset.unwrap_or(1).max(1), limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_LIMIT));
    let range = first..=first.saturating_add(limit - 1);
    let cells = target.notebook_page(range.clone());
    let is_notebook = cells.is_some();
    let page = match cells.map_or_else(|| target.page(range), Ok) {
        Ok(page) => page,
        Err(not_text) => return image(&target).unwrap_or(Err(not_text)).map_err(ToolError::from),
    };
    let total = page.total;
    if total == 0 {
        return Ok(target.shown_in(Output::text("(empty file)"), &page, &[]));
    }
    if first > total {
        return Err(format!("offset {first} is past the end of {file_path}, which has {total} lines").into());
    }

    // A page that ends early loses nothing, whereas the budget would cut out its middle.
    let room = files.workspace.settings().compress.max_output_chars;
    // The lines of cells are not those of the file, so their numbers would mislead.
    let Rows { text, last, is_cut, whole } = Rows::of(&page, first, room, !is_notebook);
    let mut output = captures.start(Source::Read).of_redacted(text.strip_suffix('\n').unwrap_or(&text));
    let notes = [
        is_notebook.then(|| NOTEBOOK.to_owned()),
        page.illegible.first().filter(|line| **line <= last).map(|_| NOT_UTF8.to_owned()),
        is_cut.then(|| {
            format!("[line {first} is too long to show whole: use bash, such as `cut -c`, for the rest of it]")
        }),
        (last < total).then(|| format!("[lines {first}-{last} of {total}; continue with offset={}]", last + 1)),
    ];
    notes.iter().flatten().for_each(|note| output.note(note));
    Ok(target.shown_in(output, &page, if is_notebook { &[] } else { &whole }))
}

/// `None` if the file is no image.
fn image(target: &Target<'_>) -> Option<Result<Output, String>> {
    Some(match ImageUrl::from_file(&target.path) {
        Ok(image) => {
            let text = format!("[{} is an image]", target.shown);
            Ok(Output { images: vec![image], touched: Some(target.path.clone()), ..Output::text(text) })
        }
        Err(ImageError::Io(_) | ImageError::NotAFile | ImageError::NotAnImage) => return None,
        Err(cause) => Err(READER.sync_scope(Reader::Model, || format!("{}: {cause}", target.shown))),
    })
}

/// The lines of a page that fit in a result.
struct Rows {
    text: String,
    /// The number of the last one.
    last: usize,
    /// Whether not even the first fits.
    is_cut: bool,
    /// The numbers of those that are shown exactly.
    whole: Vec<usize>,
}

impl Rows {
    fn of(page: &Page, first: usize, mut room: usize, is_numbered: bool) -> Self {
        let mut rows = Self { text: String::new(), last: first, is_cut: false, whole: Vec::new() };
        for (line, number) in page.text.lines().zip(first..) {
            let shown = without_blobs(line);
            let row = if is_numbered { format!("{number}\t{shown}\n") } else { format!("{shown}\n") };
            let Some(left) = room.checked_sub(row.chars().count()).filter(|_| page.cut_line != Some(number)) else {
                rows.is_cut = number == first;
                rows.text.extend(row.chars().take(if rows.is_cut { room } else { 0 }));
                break;
            };
            rows.text.push_str(&row);
            rows.whole.extend((shown == line).then_some(number));
            (room, rows.last) = (left, number);
        }
        rows
    }
}

/// The line, with each long run of base64 or hex shortened.
fn without_blobs<'a>(line: &'a str) -> Cow<'a, str> {
    if line.len() < SHORTEST_BLOB {
        return line.into();
    }
    let is_encoded = |c: char| c.is_ascii_alphanumeric() || "+/=_-".contains(c);
    let shorten = |piece: &'a str| {
        let run = piece.trim_end_matches(|c| !is_encoded(c));
        let kinds = || (0..=u8::MAX).filter(|byte| run.as_bytes()[..SHORTEST_BLOB].contains(byte)).count();
        if run.len() < SHORTEST_BLOB || kinds() < FEWEST_KINDS_OF_BYTE {
            return Cow::from(piece);
        }
        let left_out = run.len() - SHOWN_OF_BLOB;
        format!(
            "{}[{left_out} more characters of encoded data not shown]{}",
            &run[..SHOWN_OF_BLOB],
            &piece[run.len()..]
        )
        .into()
    };
    line.split_inclusive(|c| !is_encoded(c)).map(shorten).collect::<String>().into()
}
