//! Finds and reads the files that hold hooks and deny rules.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use serde_json::Value;

use super::handler::{Handler, HookEvent};
use super::path_pattern::{Bases, PathPattern};
use super::rule::Rule;
use super::salvage::deny_rules_in;
use crate::config::{Paths, read_text};
use crate::os::files::{canonical, children};
use crate::text::{line_at, one_or_more};
use crate::workspace::project::Project;
use crate::workspace::trust::Trust;

const HOOKS_OFF: &str = "disableAllHooks";
const SERVERS_OFF: &str = "disabledMcpjsonServers";
/// The keys that are read or that only describe. `doctor` names any other.
const FILE_KEYS: &[&str] = &["hooks", "permissions", "deny", HOOKS_OFF, SERVERS_OFF, "$schema", "description"];
const PERMISSION_KEYS: &[&str] = &["deny", "allow", "ask"];
const HOOK_KEYS: &[&str] = &["type", "command", "timeout", "if", "description"];

/// All that the files say. They are read once, so what was trusted is what runs, and no edit lifts a rule in a session.
#[derive(Default)]
pub(crate) struct UserRules {
    pub(crate) denied: Vec<Rule>,
    pub(crate) hook_files: Vec<HookFile>,
    /// The servers of the project's `.mcp.json` that are switched off.
    pub(crate) disabled_servers: Vec<String>,
    /// The files that switch hooks off.
    off_switches: Vec<(PathBuf, Owner)>,
    /// What had to be passed over, worded for the user.
    pub(crate) problems: Vec<String>,
    /// What is passed over by design. Only `doctor` mentions it.
    pub(super) unread: Vec<String>,
}

/// The hooks of one file.
pub(crate) struct HookFile {
    pub(crate) path: PathBuf,
    pub(crate) handlers: Vec<Handler>,
    owner: Owner,
    /// Of the hooks alone, because Claude Code rewrites the rest of the file at each approval.
    trust: Trust,
    is_trusted: AtomicBool,
}

impl HookFile {
    pub(crate) fn is_trusted(&self) -> bool {
        self.is_trusted.load(Ordering::Relaxed)
    }

    /// Lets the hooks run. An error means only that the next session will ask again.
    pub(crate) fn trust(&self) -> io::Result<()> {
        self.is_trusted.store(true, Ordering::Relaxed);
        self.trust.give()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    User,
    /// Claude Code's own settings in the home folder. Their hooks were set up for that program.
    OtherAgent,
    Project,
}

/// One file that is being read.
struct Source<'a> {
    path: &'a Path,
    text: String,
    bases: &'a Bases,
}

impl UserRules {
    pub(in crate::workspace) fn read(paths: &Paths, working: &Path) -> Self {
        let project = Project::around(working, &paths.home);
        let folders = project.folders_up_from(working);
        let bases = Bases { home: paths.home.clone(), project: project.root, working: working.into() };
        let at_home = paths.home.join(".claude");
        let mut places = vec![
            (paths.config.clone(), &["hooks.json"][..], Owner::User),
            (at_home, &["settings.json"], Owner::OtherAgent),
        ];
        let names = &["settings.json", "settings.local.json"][..];
        places.extend(folders.iter().rev().map(|folder| (folder.join(".claude"), names, Owner::Project)));

        let (mut rules, mut seen) = (Self::default(), Vec::new());
        for (folder, names, owner) in places {
            for path in files_named(&folder, names) {
                // In the home folder, the user's file would also pass for the project's.
                let real = canonical(&path).unwrap_or_else(|_| path.clone());
                if !seen.contains(&real) {
                    seen.push(real);
                    rules.add_file(&path, owner, &bases, paths);
                }
            }
        }
        rules.drop_switched_off_hooks();
        rules
    }

    /// Any file can switch off a project's hooks, but only the user's own file can switch off the user's.
    fn drop_switched_off_hooks(&mut self) {
        self.hook_files.retain(|file| {
            let reaches = |owner: Owner| file.owner == Owner::Project || owner == Owner::User;
            let Some((switch, _)) = self.off_switches.iter().find(|(_, owner)| reaches(*owner)) else { return true };
            let (path, switch) = (file.path.display(), switch.display());
            self.unread.push(tr!(
                "{path}: its hooks are switched off by `{HOOKS_OFF}` in {switch}",
                path,
                HOOKS_OFF,
                switch
            ));
            false
        });
    }

    /// Whether a rule keeps an absolute path from being read.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        self.denied.iter().any(|rule| rule.hides(path))
    }

    /// What the sandbox is to hide from commands.
    pub(in crate::workspace) fn hidden_places(&self) -> Vec<PathBuf> {
        PathPattern::places(&Vec::from_iter(self.denied.iter().filter_map(Rule::unreadable)))
    }

    fn add_file(&mut self, path: &Path, owner: Owner, bases: &Bases, paths: &Paths) {
        let text = match read_text(path) {
            Ok(text) if text.trim().is_empty() => return,
            Ok(text) => text,
            Err(error) => {
                let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
                return self.add_broken(&Source { path, text, bases }, &format!("{}: {error}", path.display()));
            }
        };
        let source = Source { path, text, bases };
        let settings = match serde_json::from_str::<serde_json::Map<_, _>>(&source.text) {
            Ok(settings) => Value::Object(settings),
            Err(error) => return self.add_broken(&source, &format!("{}:{}: {error}", path.display(), error.line())),
        };
        let (permissions, hooks) = (field(&settings, "permissions"), field(&settings, "hooks"));
        if !permissions.is_object() && !permissions.is_null() {
            let place = source.place_of("permissions");
            self.problems.push(tr!("{place}: `permissions` is skipped, as it is not an object", place));
        }
        let denied = one_or_more(field(permissions, "deny"));
        denied.iter().for_each(|rule| self.add_rule(&source, rule));
        self.add_stray_rules(&source, denied);
        self.add_switches(&source, &settings, owner);
        self.note_unsupported(&source, &settings, FILE_KEYS, tr!("the setting"));
        self.note_unsupported(&source, permissions, PERMISSION_KEYS, tr!("the setting"));
        for kind in ["allow", "ask"].into_iter().filter(|kind| !one_or_more(field(permissions, kind)).is_empty()) {
            self.unread.push(tr!("{path}: {kind} rules are not supported", path = path.display(), kind));
        }
        if owner == Owner::OtherAgent && !hooks.is_null() {
            let own = paths.config.join("hooks.json");
            self.unread.push(tr!(
                "{path}: its hooks do not run; copy them to {own}",
                path = path.display(),
                own = own.display()
            ));
            return;
        }
        let handlers = self.handlers(&source, hooks);
        if !handlers.is_empty() {
            let trust = Trust::in_file(paths, path, &hooks.to_string());
            let is_trusted = (owner == Owner::User || trust.is_given()).into();
            self.hook_files.push(HookFile { path: path.into(), handlers, owner, trust, is_trusted });
        }
    }

    /// The rules that parsing misses: those under a repeated key, or outside `permissions`.
    fn add_stray_rules(&mut self, source: &Source, parsed: &[Value]) {
        let all = deny_rules_in(&source.text).into_iter();
        let stray: Vec<String> = all.filter(|rule| !parsed.iter().any(|known| known == rule)).collect();
        if let Some(first) = stray.first() {
            let (place, stray) = (source.place_of(first), stray.join(", "));
            self.problems.push(tr!(
                "{place}: deny rules belong in one list `permissions.deny`. These are taken all the same: {stray}",
                place,
                stray
            ));
        }
        stray.into_iter().for_each(|rule| self.add_rule(source, &rule.into()));
    }

    fn add_switches(&mut self, source: &Source, settings: &Value, owner: Owner) {
        match field(settings, HOOKS_OFF) {
            Value::Bool(true) => self.off_switches.push((source.path.into(), owner)),
            Value::Bool(false) | Value::Null => {}
            _ => {
                let place = source.place_of(HOOKS_OFF);
                self.problems.push(tr!(
                    "{place}: `{HOOKS_OFF}` is skipped, as it is neither true nor false",
                    place,
                    HOOKS_OFF
                ));
            }
        }
        for name in one_or_more(field(settings, SERVERS_OFF)).iter().filter_map(Value::as_str) {
            self.unread.push(tr!(
                "{path}: the project's MCP server {name} is switched off",
                path = source.path.display(),
                name
            ));
            self.disabled_servers.push(name.into());
        }
    }

    /// Names the keys of `object` that are not among `known`.
    fn note_unsupported(&mut self, source: &Source, object: &Value, known: &[&str], kind: &str) {
        let keys = object.as_object().into_iter().flat_map(|fields| fields.keys());
        for key in keys.filter(|key| !known.iter().any(|name| key.eq_ignore_ascii_case(name))) {
            let line = match HookEvent::named(key) {
                Some(_) => {
                    tr!("{place}: {key} is not supported outside the object `hooks`", place = source.place_of(key), key)
                }
                None => tr!("{place}: {kind} `{key}` is not supported", place = source.place_of(key), kind, key),
            };
            if !self.unread.contains(&line) {
                self.unread.push(line);
            }
        }
    }

    /// Only the deny rules of such a file count.
    fn add_broken(&mut self, source: &Source, fault: &str) {
        let rules = deny_rules_in(&source.text);
        self.problems.push(match rules.is_empty() {
            true => tr!("{fault}. The file is skipped: no hook or deny rule in it is in force", fault),
            false => {
                tr!(
                    "{fault}. The file is skipped, and of its deny rules only these hold: {rules}",
                    fault,
                    rules = rules.join(", ")
                )
            }
        });
        rules.into_iter().for_each(|rule| self.add_rule(source, &rule.into()));
    }

    fn add_rule(&mut self, source: &Source, written: &Value) {
        let text = written.as_str().ok_or_else(|| tr!("it is not text").to_owned());
        match text.and_then(|text| Rule::parse(text, source.path, source.bases)) {
            Ok(rule) => self.denied.push(rule),
            Err(cause) => {
                let place = source.place_of(written.as_str().unwrap_or("deny"));
                self.problems.push(tr!(
                    "{place}: the deny rule {written} is not in force, because {cause}",
                    place,
                    written,
                    cause
                ));
            }
        }
    }

    fn handlers(&mut self, source: &Source, hooks: &Value) -> Vec<Handler> {
        if !hooks.is_object() && !hooks.is_null() {
            self.problems
                .push(tr!("{place}: `hooks` is skipped, as it is not an object", place = source.place_of("hooks")));
        }
        let mut handlers = Vec::new();
        for (name, groups) in hooks.as_object().into_iter().flatten() {
            let mut skip = |cause: &str| {
                let problem = tr!(
                    "{place}: a {name} hook is skipped, because {cause}",
                    place = source.place_of(name),
                    name,
                    cause
                );
                if !self.problems.contains(&problem) {
                    self.problems.push(problem);
                }
            };
            for group in one_or_more(groups) {
                let Some(event) = HookEvent::named(name) else {
                    skip(tr!("that event is not supported"));
                    break;
                };
                if group["hooks"].is_null() {
                    skip(tr!("it has no list `hooks`"));
                }
                for written in one_or_more(&group["hooks"]) {
                    match Handler::parse(event, &group["matcher"], written, source.path, source.bases) {
                        Ok(handler) => handlers.push(handler),
                        Err(cause) => skip(&cause),
                    }
                }
            }
            for written in one_or_more(groups).iter().flat_map(|group| one_or_more(&group["hooks"])) {
                self.note_unsupported(source, written, HOOK_KEYS, tr!("a hook's"));
            }
        }
        handlers
    }
}

impl Source<'_> {
    /// The file, and the line on which a string first stands.
    fn place_of(&self, string: &str) -> String {
        let offset = self.text.find(&Value::from(string).to_string()).unwrap_or(0);
        format!("{}:{}", self.path.display(), line_at(&self.text, offset))
    }
}

/// The regular files with one of these names, in any letter case. Opening a pipe or a device could block for ever.
fn files_named(folder: &Path, names: &[&str]) -> Vec<PathBuf> {
    let is_named =
        |path: &Path| names.iter().any(|name| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)));
    let mut files: Vec<PathBuf> = children(folder).filter(|path| is_named(path) && path.is_file()).collect();
    files.sort();
    files
}

fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let found = object.as_object().and_then(|fields| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)));
    found.map_or(&Value::Null, |(_, value)| value)
}
