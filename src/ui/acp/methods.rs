//! The requests that an editor can make.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{
    CancelNotification, ClientCapabilities, CloseSessionRequest, Error, ErrorCode, InitializeRequest,
    ListSessionsRequest, LoadSessionRequest, NewSessionRequest, PromptRequest, ResumeSessionRequest, SessionId,
    SetSessionModeRequest,
};
use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::peer::{Peer, Request, error};
use super::session::{Origin, Session, unauthorised};
use crate::agent::Start;
use crate::config::Paths;
use crate::os::files::canonical;
use crate::session::{self, Listing};
use crate::ui::cli::Cli;

pub struct Server<'a> {
    cli: &'a Cli,
    peer: Arc<Peer>,
    client: RefCell<ClientCapabilities>,
    sessions: RefCell<HashMap<String, Rc<Session<'a>>>>,
}

impl<'a> Server<'a> {
    pub fn new(cli: &'a Cli, peer: Arc<Peer>) -> Self {
        Self { cli, peer, client: RefCell::default(), sessions: RefCell::default() }
    }

    pub async fn handle(&self, request: Result<Request, (Value, Error)>) {
        let Request { id, method, params } = match request {
            Ok(request) => request,
            Err((id, error)) => return self.peer.respond(id, Err(error)),
        };
        let mut opened = None;
        let result = self.answer(&method, params, &mut opened).await;
        if let Some(id) = id {
            self.peer.respond(id, result);
        }
        // Only now does the editor know the session.
        if let Some(session) = opened {
            session.introduce().await;
        }
    }

    async fn answer(&self, method: &str, params: Value, opened: &mut Option<Rc<Session<'a>>>) -> Result<Value, Error> {
        match method {
            "initialize" => return Ok(self.initialize(parse(params)?)),
            // The login runs in the editor's terminal, so all that is left is to look for its key.
            "authenticate" => self.cli.config().and_then(|config| config.require_key()).map_err(unauthorised)?,
            "session/list" => return list(parse(params)?),
            "session/new" => {
                let NewSessionRequest { cwd, mcp_servers, .. } = parse(params)?;
                *opened = Some(self.open(Origin { cli: self.cli, cwd, mcp_servers }, Start::New)?);
            }
            "session/load" => {
                let LoadSessionRequest { session_id, cwd, mcp_servers, .. } = parse(params)?;
                opened.insert(self.reopen(&session_id, Origin { cli: self.cli, cwd, mcp_servers })?).replay().await?;
            }
            "session/resume" => {
                let ResumeSessionRequest { session_id, cwd, mcp_servers, .. } = parse(params)?;
                *opened = Some(self.reopen(&session_id, Origin { cli: self.cli, cwd, mcp_servers })?);
            }
            "session/set_mode" => {
                let SetSessionModeRequest { session_id, mode_id, .. } = parse(params)?;
                self.session(&session_id)?.set_mode(parse(json!(mode_id))?)?;
            }
            "session/prompt" => {
                let PromptRequest { session_id, prompt, .. } = parse(params)?;
                return Ok(json!({ "stopReason": self.session(&session_id)?.prompt(prompt).await? }));
            }
            "session/cancel" => self.session(&parse::<CancelNotification>(params)?.session_id)?.cancel(),
            "session/close" => {
                let session = self.session(&parse::<CloseSessionRequest>(params)?.session_id)?;
                self.sessions.borrow_mut().remove(session.id());
                session.close().await;
            }
            _ => return Err(error(ErrorCode::MethodNotFound, format!("dsanchor has no method {method}."))),
        }
        Ok(opened.as_ref().map_or_else(|| json!({}), |session| session.description()))
    }

    fn initialize(&self, InitializeRequest { client_capabilities, .. }: InitializeRequest) -> Value {
        let login = client_capabilities.auth.terminal.then(
            || json!({ "type": "terminal", "id": "login", "name": tr!("Enter a DeepSeek API key"), "args": ["--login"] }),
        );
        self.client.replace(client_capabilities);
        json!({
            "protocolVersion": 1,
            "agentInfo": { "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") },
            "agentCapabilities": {
                "loadSession": true,
                "sessionCapabilities": { "list": {}, "resume": {}, "close": {} },
                "mcpCapabilities": { "http": true },
                "promptCapabilities": { "embeddedContext": true, "image": true },
            },
            "authMethods": Vec::from_iter(login),
        })
    }

    fn open(&self, origin: Origin<'a>, start: Start) -> Result<Rc<Session<'a>>, Error> {
        let session = Rc::new(Session::open(origin, start, self.peer.clone(), self.client.borrow().fs.clone())?);
        self.sessions.borrow_mut().insert(session.id().into(), session.clone());
        Ok(session)
    }

    /// A log has one writer, so a session that is still open here is taken as it is.
    fn reopen(&self, id: &SessionId, origin: Origin<'a>) -> Result<Rc<Session<'a>>, Error> {
        self.session(id).or_else(|_| self.open(origin, Start::Resume(id.to_string())))
    }

    fn session(&self, id: &SessionId) -> Result<Rc<Session<'a>>, Error> {
        let session = self.sessions.borrow().get(&*id.0).cloned();
        session.ok_or_else(|| error(ErrorCode::ResourceNotFound, tr!("No session {id} is open.", id)))
    }

    /// Ends every process that a session started.
    pub async fn close(&self) {
        join_all(self.sessions.take().values().map(|session| session.close())).await;
    }
}

fn list(ListSessionsRequest { cwd, .. }: ListSessionsRequest) -> Result<Value, Error> {
    let paths = Paths::from_env().map_err(|cause| error(ErrorCode::InternalError, cause))?;
    let real = cwd.as_ref().map(|cwd| canonical(cwd).unwrap_or_else(|_| cwd.clone()));
    let describe = |Listing { id, folder, title, modified, .. }| {
        let updated = jiff::Timestamp::try_from(modified).ok().map(|time| time.to_string());
        let folder = cwd.as_ref().map_or(folder, |cwd| cwd.display().to_string());
        json!({ "sessionId": id, "cwd": folder, "title": title, "updatedAt": updated })
    };
    let listings = session::list(&paths, real.as_deref()).into_iter().filter(|listing| !listing.folder.is_empty());
    Ok(json!({ "sessions": Vec::from_iter(listings.map(describe)) }))
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(if params.is_null() { json!({}) } else { params })
        .map_err(|cause| error(ErrorCode::InvalidParams, format!("The parameters are wrong: {cause}.")))
}
