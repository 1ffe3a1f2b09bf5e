//! The blocks of an editor's prompt, as one message.

use agent_client_protocol_schema::v1::{ContentBlock, EmbeddedResourceResource as Resource};
use reqwest::Url;

use crate::agent::Agent;
use crate::deepseek::{ImageUrl, Part};
use crate::session::UserMessage;
use crate::ui::failure::Failure;
use crate::ui::text::fence;

pub struct Prompt {
    pub message: UserMessage,
    /// What the user wrote, without what is attached.
    pub typed: String,
    /// The addresses of the linked files, some of which may be images.
    pub links: String,
}

impl Prompt {
    pub async fn read(blocks: Vec<ContentBlock>, agent: &Agent) -> Result<Self, Failure> {
        let mut prompt =
            Self { message: UserMessage { parts: Vec::new() }, typed: String::new(), links: String::new() };
        for block in blocks {
            match block {
                ContentBlock::Text(block) => {
                    prompt.typed.extend([&block.text, " "]);
                    prompt.add(&block.text);
                }
                ContentBlock::ResourceLink(link) => {
                    prompt.links.extend([&link.uri, " "]);
                    prompt.add(&path_of(&link.uri).map_or(link.uri, |path| format!("@{path}")));
                }
                ContentBlock::Image(image) => prompt.add_image(tr!("the image"), image.data).await?,
                ContentBlock::Resource(embedded) => match embedded.resource {
                    Resource::TextResourceContents(resource) => {
                        let text = redact(agent, &resource.uri, resource.text).await?;
                        let name = path_of(&resource.uri).unwrap_or(resource.uri);
                        prompt.add(&format!("\n{name}:\n{}\n", fence("", &text)));
                    }
                    Resource::BlobResourceContents(resource) => prompt.add_image(&resource.uri, resource.blob).await?,
                    _ => return Err(unsupported()),
                },
                _ => return Err(unsupported()),
            }
        }
        if prompt.message.parts.iter().all(|part| matches!(part, Part::Text { text } if text.trim().is_empty())) {
            return Err(Failure::usage(tr!("The prompt is empty.")));
        }
        Ok(prompt)
    }

    /// Neighbouring texts are one part, so that a message with no image is a plain string in the request.
    fn add(&mut self, more: &str) {
        match self.message.parts.last_mut() {
            _ if more.is_empty() => {}
            Some(Part::Text { text }) => {
                let is_apart = text.ends_with(char::is_whitespace) || more.starts_with(char::is_whitespace);
                text.extend([if is_apart { "" } else { " " }, more]);
            }
            _ => self.message.parts.push(Part::Text { text: more.into() }),
        }
    }

    async fn add_image(&mut self, name: &str, base64: String) -> Result<(), Failure> {
        let read =
            tokio::task::spawn_blocking(move || ImageUrl::from_base64(&base64)).await.map_err(Failure::failed)?;
        let image = read.map_err(|cause| Failure::usage(tr!("Cannot send {name}: {cause}.", name, cause)))?;
        self.message.parts.push(image.into());
        Ok(())
    }
}

/// The user's own words are sent as they are, but they may not know what a file holds. A selection may have a secret
/// without what gives it away.
async fn redact(agent: &Agent, uri: &str, text: String) -> Result<String, Failure> {
    let (workspace, file) = (agent.supplies.workspace.clone(), Url::parse(uri).ok());
    let redacting = tokio::task::spawn_blocking(move || {
        workspace.secrets.study_env_files(|| workspace.project().root);
        file.and_then(|file| file.to_file_path().ok()).inspect(|file| workspace.secrets.study(file));
        workspace.secrets.redact(&text)
    });
    redacting.await.map_err(Failure::failed)
}

/// The path in a `file:` address, with the fragment in which editors name the selected lines.
fn path_of(uri: &str) -> Option<String> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
    Some(format!("{}{lines}", url.to_file_path().ok()?.display()))
}

fn unsupported() -> Failure {
    Failure::usage(tr!("A prompt can hold only text, files and images. Nothing was sent."))
}
