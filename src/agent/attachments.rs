//! Gathers the images that go with a message of the user's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::conversation::Conversation;
use super::named_images::named_images;
use super::outcome::Error;
use crate::deepseek::{IMAGE_MODEL, ImageError, ImageUrl, Part, is_text_only};
use crate::frontend::Frontend;
use crate::session::UserMessage;
use crate::workspace::Workspace;

/// A text that names more is a listing that was pasted.
const MOST_NAMED: usize = 20;

/// Reads images for a session's messages. The user chose them, so the rules for the model's reads do not apply.
pub struct Attachments {
    workspace: Arc<Workspace>,
    frontend: Arc<dyn Frontend>,
}

impl Attachments {
    pub(super) fn new(Conversation { workspace, frontend, .. }: &Conversation) -> Self {
        Self { workspace: workspace.clone(), frontend: frontend.clone() }
    }

    /// Adds these files to `message`, or fails with the first that cannot be sent.
    pub async fn add_files(&self, message: &mut UserMessage, files: &[PathBuf]) -> Result<(), Error> {
        for file in files {
            message.parts.push(self.read(file).await?);
        }
        Ok(())
    }

    /// Adds the images that `typed` names with `@` or by a whole path, and returns the faults of those that cannot be
    /// sent. The user may only mean the file, so on a model that takes no images this is a warning and no fault.
    pub async fn add_named(&self, message: &mut UserMessage, typed: &str) -> Vec<Error> {
        let (workspace, mut faults) = (&self.workspace, Vec::new());
        let place = |path: &Path| workspace.folder.join(workspace.paths.expand_home(path));
        let (files, settings) = (Vec::from_iter(named_images(typed, place).take(MOST_NAMED + 1)), workspace.settings());
        if files.len() > MOST_NAMED {
            self.frontend
                .warn(format!("the message names over {MOST_NAMED} images, so the model gets only their paths"));
        } else if !files.is_empty() && is_text_only(&settings) {
            let model = &settings.model;
            self.frontend.warn(format!("{model} takes no images, so it gets only the path. {IMAGE_MODEL} takes them"));
        } else {
            for file in files {
                self.read(&file).await.map_or_else(|fault| faults.push(fault), |image| message.parts.push(image));
            }
        }
        faults
    }

    /// Like [`Self::add_named`], for a message that is sent whatever becomes of its images.
    pub(crate) async fn add_named_or_warn(&self, message: &mut UserMessage, typed: &str) {
        for fault in self.add_named(message, typed).await {
            self.frontend.warn(format!("{fault}. The model gets only the path"));
        }
    }

    async fn read(&self, file: &Path) -> Result<Part, Error> {
        let (path, name) = (file.to_owned(), file.strip_prefix(&self.workspace.folder).unwrap_or(file));
        let read = tokio::task::spawn_blocking(move || ImageUrl::from_file(&path)).await;
        let image = read.unwrap_or_else(|error| Err(ImageError::Damaged(error.to_string())));
        let image = image.map_err(|cause| Error::Image { file: name.into(), cause })?;
        self.frontend.tell(format!("Read the image {}.", name.display()));
        Ok(image.into())
    }
}
