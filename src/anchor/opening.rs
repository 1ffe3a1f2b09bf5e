//! The entries that open a phase: its system prompt, its catalog and, at promotion, the context.

use serde::Deserialize;

use super::context::{Section, render, topics, whole};
use super::phase::{head, is_on, phase, postponed};
use crate::config::{AnchorSettings, PersonaScope};
use crate::deepseek::ToolSpec;
use crate::session::{Briefing, Entry, Head, NoticeKind, Phase, Switch, Topics, UserMessage};

pub(crate) const STANDARD_PROMPT: &str = "You are a coding agent working in the user's project. Look before you change \
                                          anything, follow the project's conventions, check your work, and report the \
                                          outcome briefly.";
const CONTINUE: &str = "Your reply was cut off by an output limit, which is now lifted. Continue the task.";
const FINISH: &str = "Your reply above is a draft, written before you had the project's rules. Give your final answer \
                      under those rules, complete in itself, and use the tools first if the task needs them.";

/// The name of the pair's second tool.
pub(crate) const EDITOR_TOOL: &str = "str_replace_editor";

/// The Minimal pair, `bash` and `str_replace_editor`, exactly as DeepSeek Harness describes them.
pub fn minimal_tools() -> Vec<ToolSpec> {
    serde_json::from_str(include_str!("minimal.json")).expect("the file is part of the source")
}

/// One of the pair.
pub(crate) fn minimal_tool(name: &str) -> ToolSpec {
    minimal_tools().into_iter().find(|tool| tool.name == name).expect("the pair has these two names")
}

/// Everything that a session could show the model.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Materials {
    /// Every tool, the pair first.
    pub tools: Vec<ToolSpec>,
    /// The environment, the instruction files and the skills.
    pub context: Vec<Section>,
}

/// Whether [`opening`] will look at [`Materials::context`]. The Minimal request does not, so nothing is read for it.
pub fn needs_context(settings: &AnchorSettings, entries: &[Entry]) -> bool {
    phase(settings, entries) == Phase::Promoted || !settings.minimal_persona
}

/// The entries to append before the next request, or before the user's next message. Empty once the session is
/// promoted: from then on the head is fixed, whatever the settings say, so the prompt only grows.
pub fn opening(settings: &AnchorSettings, entries: &[Entry], materials: &Materials) -> Vec<Entry> {
    match (phase(settings, entries), head(entries)) {
        (Phase::Promoted, Some(head)) if head.phase == Phase::Promoted => Vec::new(),
        (Phase::Promoted, _) => promotion(settings, entries, materials),
        (Phase::Bootstrap, current) => {
            let wanted = bootstrap_head(settings, materials);
            if current == Some(&wanted) { Vec::new() } else { vec![Entry::Head(wanted)] }
        }
    }
}

fn bootstrap_head(settings: &AnchorSettings, materials: &Materials) -> Head {
    let tools = tools_for(Phase::Bootstrap, settings, &materials.tools);
    if settings.minimal_persona {
        return persona_head(Phase::Bootstrap, settings, tools);
    }
    let shown = materials.context.iter().filter(|section| !(section.from_project && settings.strip_context));
    standard_head(Phase::Bootstrap, &shown.cloned().collect::<Vec<_>>(), tools)
}

fn promotion(settings: &AnchorSettings, entries: &[Entry], materials: &Materials) -> Vec<Entry> {
    let tools = tools_for(Phase::Promoted, settings, &materials.tools);
    let waiting: Vec<Entry> = postponed(entries).cloned().map(Entry::User).collect();
    let nudge = nudge(entries).filter(|_| waiting.is_empty());
    let keeps_persona = settings.minimal_persona && settings.persona_scope == PersonaScope::Always;
    let mut opening = Vec::new();
    if keeps_persona && is_on(settings, entries) {
        let Briefing { text: context, topics } = whole(&materials.context);
        let text = nudge.map_or_else(|| context.clone(), |nudge| format!("{context}\n\n{nudge}"));
        opening.push(Entry::Head(persona_head(Phase::Promoted, settings, tools)));
        opening.push(Entry::Notice { kind: NoticeKind::Context, text, topics });
    } else {
        opening.push(Entry::Head(standard_head(Phase::Promoted, &materials.context, tools)));
        opening.extend(nudge.map(|nudge| Entry::notice(NoticeKind::Reminder, nudge)));
    }
    opening.extend(waiting);
    opening
}

/// What to ask of the model when its turn goes on after a reply that made no call.
fn nudge(entries: &[Entry]) -> Option<&'static str> {
    match entries {
        [.., Entry::Assistant { reply, .. }] if reply.cut_off => Some(CONTINUE),
        [.., Entry::Assistant { .. }, Entry::Anchor { switch: Switch::Promote }] => Some(FINISH),
        _ => None,
    }
}

/// The nudge that came with the context, if the model has not replied to it yet. A fresh context does not have it.
pub(crate) fn open_nudge(entries: &[Entry]) -> Option<&'static str> {
    match entries {
        [before @ .., Entry::Head(_), Entry::Notice { kind: NoticeKind::Context, .. }] => nudge(before),
        _ => None,
    }
}

fn persona_head(phase: Phase, settings: &AnchorSettings, tools: Vec<ToolSpec>) -> Head {
    Head { phase, system: settings.persona_text.clone(), tools, topics: Topics::new() }
}

fn standard_head(phase: Phase, context: &[Section], tools: Vec<ToolSpec>) -> Head {
    Head { phase, system: format!("{STANDARD_PROMPT}\n\n{}", render(context)), tools, topics: topics(context) }
}

/// The tools that a phase shows, in the catalog's order, so that the pair stays first.
pub fn tools_for(phase: Phase, settings: &AnchorSettings, catalog: &[ToolSpec]) -> Vec<ToolSpec> {
    let names = tool_names(phase, settings);
    catalog.iter().filter(|tool| includes(names, &tool.name)).cloned().collect()
}

/// In a list of tools, this word stands for every tool.
pub(crate) const ALL_TOOLS: &str = "all";

/// Whether a setting that lists tools includes `tool`.
pub(crate) fn includes(names: &[String], tool: &str) -> bool {
    names.iter().any(|name| name == ALL_TOOLS || name == tool)
}

/// The setting that chooses the tools of a phase.
pub(crate) fn tool_names(phase: Phase, settings: &AnchorSettings) -> &[String] {
    match phase {
        Phase::Bootstrap if settings.zero_anchor => &[],
        Phase::Bootstrap => &settings.bootstrap_tools,
        Phase::Promoted => &settings.promoted_tools,
    }
}

/// The entries that log a message from the user. The zero anchor keeps it back and sends a stand-in.
pub fn user_message(settings: &AnchorSettings, entries: &[Entry], message: UserMessage) -> Vec<Entry> {
    if !settings.zero_anchor || phase(settings, entries) == Phase::Promoted {
        return vec![Entry::User(message)];
    }
    let mut logged = vec![Entry::Postponed(message)];
    if postponed(entries).next().is_none() {
        logged.push(Entry::notice(NoticeKind::StandIn, &settings.zero_anchor_text));
    }
    logged
}
