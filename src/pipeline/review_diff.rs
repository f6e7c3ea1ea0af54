//! A change as the reviewer sees it. No file, however large, can push another out of the prompt.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use crate::exec::is_lock_file;
use crate::repo::{FileChange, Oid, Patch, Repo};
use crate::text;

/// In bytes. The reviewer can read the rest itself.
const ROOM_FOR_PATCHES: usize = 120_000;
const ROOM_FOR_NAMES: usize = 60_000;
const ROOM_FOR_A_LOCK_FILE: usize = 2_000;
/// Less of a patch than this tells the reviewer nothing.
const LEAST_ROOM: usize = 1_000;

/// How many changed files each top folder holds.
type Crowds<'a> = HashMap<&'a Path, usize>;

/// The names of the changed files, then their patches, as Markdown. The paths `left_out` are no part of the work.
pub fn diff_for_review(repo: &Repo, from: &Oid, to: &Oid, left_out: &[String]) -> Result<String> {
    let mut patches = repo.patches(from, to)?;
    patches.retain(|patch| !left_out.iter().any(|path| patch.file.path.starts_with(path)));
    let crowds = crowds(&patches);
    Ok(format!(
        "It touches {}:\n\n{}\n\n{}",
        text::count(patches.len(), "file"),
        text::quoted(&names(&patches, &crowds)),
        text::quoted(&fit(&patches, &crowds))
    ))
}

/// Gives each patch an equal share of the room, and the larger ones what the smaller ones do not need.
/// A folder with too many files to show, such as a generated one, gets only what is left.
fn fit(patches: &[Patch], crowds: &Crowds) -> String {
    let wanted = |patch: &Patch| {
        if is_lock_file(&patch.file.path) {
            patch.text.len().min(ROOM_FOR_A_LOCK_FILE)
        } else {
            patch.text.len()
        }
    };
    let mut patches: Vec<_> = patches.iter().collect();
    let is_crowded = |patch: &Patch| crowds[top_folder(&patch.file.path)] > ROOM_FOR_PATCHES / LEAST_ROOM;
    patches.sort_by_key(|patch| (is_crowded(patch), wanted(patch)));

    let mut room = ROOM_FOR_PATCHES;
    let mut shown = Vec::new();
    let uncrowded = patches.iter().filter(|patch| !is_crowded(patch)).count();
    for (index, patch) in patches.iter().enumerate() {
        let sharers = if index < uncrowded { uncrowded - index } else { patches.len() - index };
        let share = (room / sharers).max(LEAST_ROOM).min(room);
        let part = &patch.text[..patch.text.floor_char_boundary(wanted(patch).min(share))];
        room -= part.len();
        shown.push((patch, part));
    }
    shown.sort_by_key(|(patch, _)| &patch.file.path);

    let mut out = String::new();
    for (patch, part) in shown.iter().filter(|(_, part)| !part.is_empty()) {
        out += part;
        if part.len() < patch.text.len() {
            out += "\n[The rest of this file's diff is left out. Run the command to read it.]\n";
        }
    }
    if shown.iter().any(|(_, part)| part.is_empty()) {
        out += "\n[The diffs of the other files are left out. Run the command to read them.]\n";
    }
    out
}

/// One line for each file. Folders with few changed files come first, so that a generated tree hides nothing.
fn names(patches: &[Patch], crowds: &Crowds) -> String {
    let mut files: Vec<_> = patches.iter().map(|patch| &patch.file).collect();
    files.sort_by_key(|file| crowds[top_folder(&file.path)]);
    let mut out = String::new();
    for (index, FileChange { path, edit }) in files.iter().enumerate() {
        if out.len() > ROOM_FOR_NAMES {
            return format!("{out}and {} more", files.len() - index);
        }
        out += &format!("{edit} {}\n", text::one_line(&path.to_string_lossy()));
    }
    out
}

fn crowds(patches: &[Patch]) -> Crowds<'_> {
    let mut counts = HashMap::new();
    for patch in patches {
        *counts.entry(top_folder(&patch.file.path)).or_default() += 1;
    }
    counts
}

/// The first part of a path, which for a file at the top is the file itself.
fn top_folder(path: &Path) -> &Path {
    path.iter().next().map_or(path, Path::new)
}
