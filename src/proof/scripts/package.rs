//! What a call of npm, pnpm, yarn or bun runs: the scripts of a `package.json`.

use std::path::Path;

use anyhow::Result;
use gix::glob::wildmatch;
use serde_json::Value;

use super::files::{self, Tree};
use super::targets::{Body, Targets};
use crate::shell::{self, Arguments, Command};

pub const PROGRAMS: [&str; 7] = ["npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p"];
const FOLDER_OPTIONS: &str = "--prefix -C --dir --cwd";
const WORKSPACE_OPTIONS: &str = "-w --workspace --workspaces -r --recursive -F --filter";

pub fn targets(tree: &dyn Tree, command: &Command, script_folder: &Path) -> Result<Targets> {
    let own_words = command.arguments.split(|word| word == "--").next().unwrap_or_default();
    let arguments = Arguments::parse(own_words, FOLDER_OPTIONS);
    let folder = shell::join(&command.folder, arguments.values(FOLDER_OPTIONS).last().unwrap_or(&""));
    let uses_workspaces = arguments.is_given(WORKSPACE_OPTIONS)
        || matches!(arguments.operands[..], ["workspace" | "workspaces", ..]);
    let manifests = if uses_workspaces {
        files::matching(tree, Path::new("**/package.json"), script_folder)?
    } else {
        files::nearest(tree, &folder, &["package.json"], script_folder)?
    };

    // The programs differ in where a script's name stands, so every operand is tried as one.
    let mut patterns = Vec::new();
    for operand in &arguments.operands {
        let name = if *operand == "t" { "test" } else { operand };
        patterns.extend([format!("pre{name}"), name.to_owned(), format!("post{name}")]);
    }
    let is_called = |name: &str| {
        patterns
            .iter()
            .any(|pattern| wildmatch(pattern.as_str().into(), name.into(), wildmatch::Mode::empty()))
    };
    let mut targets = Targets::default();
    for file in manifests {
        let manifest: Value = serde_json::from_str(&tree.text(&file)?).unwrap_or_default();
        for (name, text) in manifest["scripts"].as_object().into_iter().flatten() {
            if let Some(text) = text.as_str().filter(|_| is_called(name)) {
                targets
                    .bodies
                    .push(Body { text: text.to_owned(), folder: files::folder_of(&file).to_owned() });
            }
        }
    }
    Ok(targets)
}
