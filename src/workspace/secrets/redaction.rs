//! A session's secrets: learns them, hides them, and puts them back where a file needs them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, fs};

use bstr::{ByteSlice, ByteVec};
use globset::GlobBuilder;
use tokio::process::Command;

use super::env_files;
use super::marks::{Marks, marks_in};
use super::memory::Memory;
use super::stream::{Sink, Stream};
use super::variables::{Named, Recipient, Withheld};
use crate::config::{Config, KEY_VARIABLE};
use crate::os::files::version;
use crate::sync::locked;

/// Files of settings and keys are smaller than this.
const LARGEST_STUDIED: u64 = 256 << 10;

/// The secret values that this process knows of. It gets to know more from each text that it redacts.
#[derive(Default)]
pub(crate) struct Secrets {
    withheld: Withheld,
    memory: Mutex<Memory>,
    /// The entries of `secrets.reveal`.
    revealed: Vec<String>,
    env_files: OnceLock<Vec<PathBuf>>,
    /// The version of each file that was studied.
    studied: Mutex<HashMap<PathBuf, String>>,
}

impl Secrets {
    /// Reads no file of the project.
    pub(crate) fn gather(config: &Config) -> Self {
        let (settings, revealed) = (&config.settings, config.settings.secrets.reveal.clone());
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables: Vec<_> =
            env::vars_os().map(|(name, value)| Named { name: text(name), value: text(value) }).collect();
        let key_names: Vec<&str> = settings.api.key_env.as_deref().into_iter().chain([KEY_VARIABLE]).collect();
        let in_variables = variables.iter().filter(|variable| key_names.contains(&variable.name.as_str()));
        let keys = config.api_key.clone().into_iter().chain(config.paths.stored_keys());
        let keys = keys.chain(in_variables.map(|variable| variable.value.trim().to_owned()));
        let mut given: Vec<_> =
            keys.map(|value| Named { name: "API_KEY".into(), value }).filter(Named::is_real_key).collect();
        let withheld = Withheld::among(&variables, &key_names, &given, &settings.shell.pass_env);

        let (shown, hidden): (Vec<_>, Vec<_>) =
            variables.iter().partition(|variable| revealed.contains(&variable.name));
        given.extend(hidden.into_iter().flat_map(Named::secret_lines));
        let headers = settings.api.headers.clone().into_iter();
        given.extend(headers.flat_map(|(name, value)| Named { name, value }.secret_words()));
        let mut memory = Memory::new(given, revealed.clone(), Marks::salted_by(config.paths.state.join("mark-salt")));
        shown.iter().for_each(|variable| memory.publish(variable.value.as_bytes()));
        Self { withheld, memory: Mutex::new(memory), revealed, ..Self::default() }
    }

    /// The secrets among some other set of variables. Use [`Self::redact_given`] with them.
    pub(crate) fn among(variables: impl Iterator<Item = (String, String)>) -> Self {
        let given = variables.flat_map(|(name, value)| Named { name, value }.secret_lines()).collect();
        Self { memory: Mutex::new(Memory::new(given, Vec::new(), Marks::default())), ..Self::default() }
    }

    /// The variables that commands do not get.
    pub(crate) fn withheld(&self) -> &[String] {
        &self.withheld.from_commands
    }

    /// Takes out of a program's environment what its kind may not have.
    pub(crate) fn withhold_from(&self, program: &mut Command, recipient: Recipient) {
        self.withheld.take_from(program, recipient);
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let mut clean = Vec::with_capacity(text.len());
        let learnt = self.scan(text.as_bytes(), &mut marked(&mut clean));
        if learnt > 0 {
            // A secret may also stand before the line that gave it away.
            clean.clear();
            self.scan(text.as_bytes(), &mut marked(&mut clean));
        }
        clean.into_string_lossy()
    }

    /// Hides only the secrets that the agent was started with.
    pub(crate) fn redact_given(&self, text: &str) -> String {
        let memory = locked(&self.memory);
        let found = memory.find_all(text.as_bytes()).filter_map(|place| text.get(place));
        let mut given: Vec<&str> = found.filter(|value| memory.was_given(value.as_bytes())).collect();
        // One may be a part of another.
        given.sort_by_key(|&value| (std::cmp::Reverse(value.len()), value));
        given.dedup();
        given.into_iter().fold(text.to_owned(), |text, value| text.replace(value, &memory.mark(value.as_bytes())))
    }

    /// For what the user typed. They chose to show it, so from now on its values are left alone everywhere.
    pub(crate) fn redact_typed(&self, text: &str) -> String {
        let text = self.redact_given(text);
        self.leave_alone(&text);
        text
    }

    /// Takes note of a text that the API has seen, so that hiding its values would only confuse the model.
    pub(crate) fn leave_alone(&self, text: &str) {
        locked(&self.memory).publish(text.as_bytes());
    }

    pub(crate) fn redactor(self: &Arc<Self>) -> Redactor {
        Redactor { secrets: Arc::clone(self), stream: Stream::default() }
    }

    /// Whether `secrets.reveal` has a pattern for this file. One without a slash matches a name at any depth.
    pub(crate) fn reveals(&self, file: &Path, workspace: &Path) -> bool {
        self.revealed.iter().any(|pattern| {
            let forms = [file.strip_prefix(workspace).ok(), Some(file), file.file_name().map(Path::new)];
            let glob = GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
            glob.map(|glob| glob.compile_matcher())
                .is_ok_and(|glob| forms.iter().flatten().any(|form| glob.is_match(form)))
        })
    }

    /// Learns the secrets of a small file, so that they are also known where only a part of it is shown.
    pub(crate) fn study(&self, file: &Path) {
        let Some(found) = fs::metadata(file).ok().filter(|found| found.is_file() && found.len() <= LARGEST_STUDIED)
        else {
            return;
        };
        // Held to the end, so that a call beside this one does not go on before the file's secrets are known.
        let (mut studied, version) = (locked(&self.studied), version(&found));
        if studied.insert(file.to_owned(), version.clone()) != Some(version) {
            self.scan(&fs::read(file).unwrap_or_default(), &mut |_, _| ());
        }
    }

    /// Learns the secrets of the `.env` and key files below the folder that `project` gives. They are looked for once.
    pub(crate) fn study_env_files(&self, project: impl FnOnce() -> PathBuf) {
        self.env_files.get_or_init(|| env_files::below(&project())).iter().for_each(|file| self.study(file));
    }

    /// The model's `text` for a file, with each mark replaced by the secret of that file that it stands for.
    ///
    /// A mark that the file has as text stays. Any other is the error.
    pub(crate) fn restore<'t>(&self, text: &'t str, file: &[u8]) -> Result<String, &'t str> {
        let marks: Vec<&str> = marks_in(text).filter(|mark| !file.contains_str(mark)).collect();
        let mut values = HashMap::new();
        if !marks.is_empty() {
            self.scan(file, &mut |piece, mark| values.extend(mark.map(|mark| (mark.to_owned(), piece.to_vec()))));
        }
        marks.into_iter().try_fold(text.to_owned(), |text, mark| {
            // The user may have typed the value since the model saw its mark.
            let value = values.get(mark).cloned().or_else(|| self.known_by(mark, file)).ok_or(mark)?;
            Ok(text.replace(mark, &value.to_str_lossy()))
        })
    }

    fn known_by(&self, mark: &str, file: &[u8]) -> Option<Vec<u8>> {
        let memory = locked(&self.memory);
        let mut known = memory.find_all(file).map(|place| &file[place]);
        known.find(|value| memory.mark(value) == mark).map(<[u8]>::to_vec)
    }

    /// Goes through a whole text, and returns how many secrets that has added.
    fn scan(&self, text: &[u8], sink: Sink<'_>) -> usize {
        let (mut memory, mut stream) = (locked(&self.memory), Stream::default());
        let known = memory.len();
        stream.push(text, &mut memory, sink);
        stream.end_line(&mut memory, sink);
        memory.len() - known
    }
}

/// Redacts a stream, also where a secret straddles two reads.
pub(crate) struct Redactor {
    secrets: Arc<Secrets>,
    stream: Stream,
}

impl Redactor {
    pub(crate) fn push(&mut self, bytes: &[u8], sink: &mut impl FnMut(&[u8])) {
        // The sink gets one piece for each push, since it has work to do for each.
        let mut clean = Vec::with_capacity(bytes.len());
        self.stream.push(bytes, &mut locked(&self.secrets.memory), &mut marked(&mut clean));
        sink(&clean);
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        self.stream.end_line(&mut locked(&self.secrets.memory), &mut marked(&mut rest));
        rest
    }
}

/// A sink that adds the text to `clean`, with marks for its secrets.
fn marked(clean: &mut Vec<u8>) -> impl FnMut(&[u8], Option<&str>) {
    |piece, mark| clean.extend_from_slice(mark.map_or(piece, str::as_bytes))
}
