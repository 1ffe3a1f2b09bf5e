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

    /// These files as parts of a message, unless one cannot be sent. A relative path starts from the working folder.
    pub async fn files(&self, files: &[PathBuf]) -> Result<Vec<Part>, Error> {
        let (mut images, settings) = (Vec::new(), self.workspace.settings());
        if !files.is_empty() && is_text_only(&settings) {
            return Err(Error::TakesNoImages(settings.model.clone()));
        }
        for file in files {
            images.push(self.read(&self.workspace.absolute(file)).await?);
        }
        Ok(images)
    }

    /// Adds the images that `typed` names with `@` or by a whole path, and returns the faults of those that cannot be
    /// sent. The user may only mean the file, so on a model that takes no images this is a warning and no fault.
    pub async fn add_named(&self, message: &mut UserMessage, typed: &str) -> Vec<Error> {
        let mut faults = Vec::new();
        for file in self.named(typed).map_err(|warning| self.frontend.warn(warning)).unwrap_or_default() {
            self.read(&file).await.map_or_else(|fault| faults.push(fault), |image| message.parts.push(image));
        }
        faults
    }

    /// The first fault that [`Self::add_named`] would find. It blocks, and tells the user nothing.
    pub(crate) fn fault_in(&self, typed: &str) -> Option<Error> {
        self.named(typed).ok()?.iter().find_map(|file| Some(self.fault(file, ImageUrl::check_file(file).err()?)))
    }

    /// Like [`Self::add_named`], for a message that is sent whatever becomes of its images.
    pub(crate) async fn add_named_or_warn(&self, message: &mut UserMessage, typed: &str) {
        for fault in self.add_named(message, typed).await {
            self.frontend.warn(tr!("{fault}. The model gets only the path", fault));
        }
    }

    /// The images that `typed` names, or why the model gets only their paths.
    fn named(&self, typed: &str) -> Result<Vec<PathBuf>, String> {
        let files = Vec::from_iter(named_images(typed, |path| self.workspace.absolute(path)).take(MOST_NAMED + 1));
        let settings = self.workspace.settings();
        if files.len() > MOST_NAMED {
            Err(tr!("the message names over {MOST_NAMED} images, so the model gets only their paths", MOST_NAMED))
        } else if !files.is_empty() && is_text_only(&settings) {
            let model = &settings.model;
            Err(tr!("{model} takes no images, so it gets only the path. {IMAGE_MODEL} takes them", model, IMAGE_MODEL))
        } else {
            Ok(files)
        }
    }

    async fn read(&self, file: &Path) -> Result<Part, Error> {
        let path = file.to_owned();
        let read = tokio::task::spawn_blocking(move || ImageUrl::from_file(&path)).await;
        let image = read.unwrap_or_else(|error| Err(ImageError::Damaged(error.to_string())));
        let image = image.map_err(|cause| self.fault(file, cause))?;
        self.frontend.tell(tr!("Image: {name}", name = self.workspace.relative(file).display()));
        Ok(image.into())
    }

    fn fault(&self, file: &Path, cause: ImageError) -> Error {
        Error::Image { file: self.workspace.relative(file).into(), cause }
    }
}
