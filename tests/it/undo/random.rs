//! Random turns, crashes, undos and redos, against a model that is only a list of how the tree was after each turn.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dsanchor::agent::{Agent, Extras, Start};
use dsanchor::config::{Config, Paths};
use dsanchor::deepseek::{Reply, Script, ToolSpec};
use dsanchor::session::Entry;
use dsanchor::tools::{Call, Output, Tool, ToolError};
use fastrand::Rng;
use serde_json::json;
use tokio_util::sync::CancellationToken;

const NAMES: [&str; 7] = ["a", "b", "a/c", "a/c/d", "with space", "文档/说明", "文档"];

/// Every path's mode, and a file's bytes or a link's target.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn tree(folder: &Path) -> Tree {
    let describe = |path: PathBuf| {
        let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
        let content = target.or_else(|_| fs::read(&path)).unwrap_or_default();
        (path.clone(), (path.symlink_metadata().unwrap().permissions().mode(), content))
    };
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .map(|entry| describe(entry.unwrap().into_path()))
        .collect()
}

/// Stands in for bash, and changes the tree as its seed says. With `crash`, it never returns.
struct Vandal {
    folder: PathBuf,
    has_crashed: CancellationToken,
}

#[dsanchor::async_trait]
impl Tool for Vandal {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new("bash", "", json!({}), &[])
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let mut random = Rng::with_seed(call.arguments["seed"].as_u64().unwrap());
        for _ in 0..3 {
            let [path, other] = [(); 2].map(|()| self.folder.join(random.choice(NAMES).unwrap()));
            let clear = || fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            let mode = PermissionsExt::from_mode(random.choice([0o700, 0o750, 0o755, 0o777]).unwrap());
            // Many of these fail, because something is in the way or missing.
            let _ = match random.u8(..8) {
                0 => clear(),
                1 => clear().and_then(|()| symlink("/nowhere/at/all", &path)),
                2 => fs::create_dir_all(&path),
                3 => fs::rename(&path, other),
                4 => fs::hard_link(&path, other),
                5 => fs::set_permissions(&path, mode),
                _ => fs::write(&path, format!("text {}", random.u8(..))),
            };
        }
        if call.arguments["crash"] == true {
            self.has_crashed.cancel();
            std::future::pending::<()>().await;
        }
        Ok(Output::text(random.u64(..).to_string()))
    }
}

fn random_call(random: &mut Rng) -> Reply {
    let (file, text) = (random.choice(NAMES).unwrap(), format!("text {}", random.u8(..)));
    match random.u8(..4) {
        0 => Script::call("write", json!({ "file_path": file, "content": text })),
        1 => Script::call(
            "edit",
            json!({ "file_path": file, "old_string": "text", "new_string": text, "replace_all": true }),
        ),
        _ => Script::call("bash", json!({ "seed": random.u64(..) })),
    }
}

async fn wander(seed: u64) {
    let (scratch, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed));
    let home = scratch.path().canonicalize().unwrap();
    let folder = home.join("project");
    fs::create_dir(&folder).unwrap();
    let mut config = Config::new(&folder, Paths { config: home.join("own"), state: home.join("own"), home }).unwrap();
    config.settings.anchor.enabled = false;
    // The tree after each turn, the turn that we are at, and where each undo that can be reversed began.
    let (mut trees, mut at, mut undone) = (vec![tree(&folder)], 0, Vec::new());
    for round in 0..25 {
        let mut replies: Vec<Reply> = (0..random.usize(1..5)).map(|_| random_call(&mut random)).collect();
        let crash = Script::call("bash", json!({ "seed": random.u64(..), "crash": true }));
        let will_crash = random.u8(..4) == 0;
        replies.push(if will_crash { crash } else { Script::say("done") });
        let has_crashed = CancellationToken::new();
        let vandal = Vandal { folder: folder.clone(), has_crashed: has_crashed.clone() };
        let extras = Extras { model: Some(Arc::new(Script::new(replies))), tools: vec![Arc::new(vandal)] };
        let start = if round == 0 { Start::New } else { Start::Continue };
        let mut agent = Agent::open_with(config.clone(), start, Arc::new(|_| ()), extras).unwrap();

        match random.u8(..5) {
            0 | 1 if at > 0 => {
                let turns = random.usize(1..=at.min(3));
                let files = agent.rewind(turns).await.unwrap().unwrap().files;
                assert_eq!((files.spared, files.lost, files.problem), Default::default(), "seed {seed}, round {round}");
                undone.push(at);
                at -= turns;
            }
            2 | 3 if !undone.is_empty() => {
                agent.redo(None).await.unwrap().unwrap();
                at = undone.pop().unwrap();
            }
            _ => {
                has_crashed.run_until_cancelled(agent.turn("go", &CancellationToken::new())).await;
                trees.splice(at + 1.., [tree(&folder)]);
                (at, undone) = (at + 1, Vec::new());
            }
        }
        assert_eq!(tree(&folder), trees[at], "seed {seed}, round {round}");
        assert_eq!(agent.entries().iter().filter(|entry| matches!(entry, Entry::Turn { .. })).count(), at);
    }
}

#[tokio::test]
async fn the_files_stay_in_step_with_the_conversation() {
    // The last one rewinds over a copy that an earlier rewind made.
    for seed in (0..8).chain([163]) {
        wander(seed).await;
    }
}
