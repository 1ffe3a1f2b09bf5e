//! Splits a shell script into its pipelines and commands.

/// A simple command.
pub struct Simple {
    pub words: Vec<String>,
    /// Its standard output goes to a file.
    pub redirected: bool,
}

/// Splits a script into pipelines of simple commands, skipping here-documents. A rough reading is enough:
/// a mistake changes only which stages may look at the output.
pub fn pipelines(script: &str) -> Vec<Vec<Simple>> {
    let mut pipelines = vec![Vec::new()];
    let mut rest = script;
    let mut here_document = None;
    while !rest.is_empty() {
        let (text, after) = rest.split_at(command_end(rest));
        let words = shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
        if let Some((_, marker)) = text.split_once("<<").filter(|(_, marker)| !marker.starts_with('<')) {
            here_document = marker.split(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty());
        }
        let redirected = words.iter().any(|word| word.starts_with('>') && !word.starts_with(">&"));
        if let Some(pipeline) = pipelines.last_mut().filter(|_| !words.is_empty()) {
            pipeline.push(Simple { words, redirected });
        }
        let operator = if ["||", "&&", "|&"].iter().any(|operator| after.starts_with(operator)) { 2 } else { 1 };
        if !after.starts_with('|') || after.starts_with("||") {
            pipelines.push(Vec::new());
        }
        rest = after.get(operator..).unwrap_or("");
        if let Some(marker) = here_document.take_if(|_| after.starts_with('\n')) {
            let body: usize = rest.split_inclusive('\n').take_while(|line| line.trim() != marker).map(str::len).sum();
            // With no closing line it was a shift, or quoted.
            if body < rest.len() {
                rest = rest[body..].split_once('\n').map_or("", |(_, rest)| rest);
            }
        }
    }
    pipelines
}

/// Where the first unquoted operator is. Command substitutions count as quoted.
fn command_end(script: &str) -> usize {
    let (mut closer, mut escaped, mut previous) = (None, false, b' ');
    for (at, byte) in script.bytes().enumerate() {
        match (closer, byte) {
            _ if escaped => escaped = false,
            (Some(end), _) if byte == end => closer = None,
            (None | Some(b'"'), b'\\') => escaped = true,
            (Some(_), _) => {}
            (None, b'\'' | b'"' | b'`') => closer = Some(byte),
            (None, b'(') if previous == b'$' => closer = Some(b')'),
            (None, b'#') if previous.is_ascii_whitespace() => {
                return script[at..].find('\n').map_or(script.len(), |end| at + end);
            }
            (None, b'&') if previous == b'>' => {}
            (None, b'|' | b'&' | b';' | b'\n' | b'(' | b')') => return at,
            (None, _) => {}
        }
        previous = byte;
    }
    script.len()
}
