//! A question for the user, as a request for permission.

use std::time::Duration;

use agent_client_protocol_schema::v1::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
use agent_client_protocol_schema::v1::{RequestPermissionOutcome, RequestPermissionResponse};
use serde_json::json;

use super::call::content;
use super::view::{OpenCall, View};
use crate::agent::{Answer, Question};
use crate::ui::text::{fence, visible};
use crate::ui::wording::Wording;

const CANCEL_LAG: Duration = Duration::from_millis(500);

/// The labels for allowing once, allowing always, and refusing. A choice that the question lacks has none.
fn labels(question: &Question) -> [Option<String>; 3] {
    let (once, always) = match question {
        Question::Escalate { lasting, .. } => (
            Some(tr!("Run once outside the sandbox")),
            (!lasting.is_empty())
                .then(|| tr!("Always allow in this project: {commands}", commands = lasting.join(", "))),
        ),
        Question::Unsandboxed { .. } => (Some(tr!("Run")), Some(tr!("Run all in this session").into())),
        Question::AllowFolder { .. } => (Some(tr!("Allow for this session")), None),
        Question::TrustProject { .. } | Question::TrustHooks { .. } => (None, Some(tr!("Trust them").into())),
        Question::ConfirmCall { .. } => (Some(tr!("Run")), None),
        Question::CarryOutPlan { .. } => {
            return [Some(tr!("Carry it out").into()), None, Some(tr!("Keep planning").into())];
        }
    };
    [once.map(Into::into), always, Some(tr!("Refuse").into())]
}

pub async fn ask(view: &View, question: Question) -> Answer {
    let Wording { context, subject, text } = Wording::of(&question);
    let (title, kind) = match question {
        Question::Escalate { .. } | Question::Unsandboxed { .. } => (subject.as_str(), "execute"),
        Question::CarryOutPlan { .. } => (text, "switch_mode"),
        _ => (text, "other"),
    };
    // The model or a project wrote some of it, so none of it is read as Markdown.
    let shown = |text: &str| text.split('\n').map(visible).collect::<Vec<_>>().join("\n");
    let texts = [&context, &subject].into_iter().filter(|text| !text.is_empty());
    let blocks = Vec::from_iter(texts.map(|text| content(&fence("", &shown(text)))));
    let mut call = json!({ "title": shown(title), "kind": kind, "status": "pending", "content": blocks });
    // A question about a command belongs to its call. Any other comes before its call, or has none.
    let is_its_call = |open: &&OpenCall| open.command.as_ref() == Some(&subject);
    let running = view.state().calls.values().find(is_its_call).map(|open| open.id.clone());
    let id = running.clone().unwrap_or_else(|| {
        let id = view.start_call(call.clone());
        view.state().calls.insert(id.clone(), OpenCall { id: id.clone(), command: None, output: String::new() });
        id
    });
    call["toolCallId"] = json!(id);

    let choices = [(AllowOnce, Answer::Once), (AllowAlways, Answer::Always), (RejectOnce, Answer::No)].into_iter();
    let choices = choices.zip(labels(&question)).filter_map(|((kind, answer), label)| Some((kind, label?, answer)));
    let choices = Vec::from_iter(choices);
    let options =
        choices.iter().map(|(kind, label, _)| json!({ "optionId": kind, "kind": kind, "name": shown(label) }));
    let params = json!({ "toolCall": call, "options": Vec::from_iter(options) });
    let response = view.request("session/request_permission", params).await;
    let answer = match response.ok().and_then(|response| serde_json::from_value(response).ok()) {
        Some(RequestPermissionResponse { outcome: RequestPermissionOutcome::Selected(selected), .. }) => {
            let chosen = choices.iter().find(|(kind, ..)| json!(kind) == json!(selected.option_id));
            chosen.map_or(Answer::No, |(.., answer)| *answer)
        }
        // The cancel that goes with this may be a moment behind, and the turn must not go on meanwhile.
        Some(_) => {
            let cancel = view.state().cancel.clone();
            cancel.run_until_cancelled(tokio::time::sleep(CANCEL_LAG)).await;
            Answer::No
        }
        None => Answer::No,
    };
    if running.is_none() {
        view.state().calls.remove(&id);
        view.end_call(&id, answer != Answer::No, json!({}));
    } else if answer != Answer::No {
        view.update("tool_call_update", json!({ "toolCallId": id, "status": "in_progress" }));
    }
    answer
}
