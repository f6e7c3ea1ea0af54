//! Which untracked files a tool made and can make again.

use std::path::{Path, PathBuf};

/// Installed packages that work from any path, so a worktree can start with a copy.
const DEPENDENCIES: [&str; 6] =
    ["node_modules", "bower_components", "jspm_packages", "vendor", "Pods", "deps"];
/// Caches whose tools notice a changed or deleted source file.
const CACHES: [&str; 8] =
    [".gradle", ".build", "_build", ".zig-cache", ".tox", ".nox", "dist-newstyle", ".stack-work"];
/// Files by which a folder says that it is such a cache, or a virtualenv.
const CACHE_MARKERS: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg"];
/// Output that could outlive its source, as Python's bytecode does across an edit within one second.
const OUTPUT_FOLDERS: [&str; 12] = [
    "__pycache__",
    "target",
    "build",
    "dist",
    "coverage",
    "htmlcov",
    ".nyc_output",
    ".next",
    ".nuxt",
    ".turbo",
    ".cache",
    ".hypothesis",
];
const OUTPUT_ENDINGS: [&str; 10] =
    [".pyc", ".o", ".a", ".so", ".dylib", ".class", ".egg-info", ".tsbuildinfo", ".coverage", ".DS_Store"];

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|wanted| name == *wanted))
}

fn is_marked_cache(folder: &Path) -> bool {
    CACHE_MARKERS.iter().any(|marker| folder.join(marker).exists())
}

/// A copy of one would still run, and could repoint, the checkout that it came from.
pub fn is_virtualenv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").is_dir()
}

pub fn is_dependency_folder(ignored: &Path) -> bool {
    is_named(ignored, &DEPENDENCIES) && ignored.is_dir()
}

/// Whether an ignored path is safe, and worth it, to keep from one verification to the next.
pub fn is_cache(ignored: &Path) -> bool {
    is_dependency_folder(ignored) || is_named(ignored, &CACHES) || is_marked_cache(ignored)
}

/// Whether the ignored `path` in the checkout at `root` can be deleted without losing work.
pub fn is_build_output(root: &Path, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_cache(&root.join(path))
        || is_named(path, &OUTPUT_FOLDERS)
        || OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || is_litter(root, path)
}

/// Whether the untracked `path` is a tool's litter, even in a project that forgot to ignore it.
pub fn is_litter(root: &Path, path: &Path) -> bool {
    path.ancestors().filter(|part| !part.as_os_str().is_empty()).any(|part| {
        let at = root.join(part);
        is_named(part, &["__pycache__", ".DS_Store"])
            || is_named(part, &["node_modules"])
                && !is_fixture(part)
                && at.with_file_name("package.json").exists()
            || !is_fixture(part) && (at.join("CACHEDIR.TAG").exists() || is_virtualenv(&at))
    })
}

/// Test data may look like anything.
fn is_fixture(path: &Path) -> bool {
    path.ancestors().any(|part| is_named(part, &["test", "tests", "fixtures", "testdata", "__tests__"]))
}

/// Repositories at the top of an ignored folder, which may hold someone's commits.
pub fn repositories_in(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let paths = [folder.to_owned()].into_iter().chain(folders.map(|entry| folder.join(entry.file_name())));
    paths.filter(|path| root.join(path).join(".git").is_dir()).collect()
}
