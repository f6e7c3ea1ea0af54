//! Which untracked files a tool made and can make again.

use std::fs::File;
use std::io::Read;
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

/// Folders that nobody but their tool writes to. A name that people also choose does not belong here.
const TOOL_FOLDERS: [&str; 17] = [
    "__pycache__",
    "CMakeFiles",
    "dist-newstyle",
    "htmlcov",
    "lcov-report",
    "surefire-reports",
    ".build",
    ".gradle",
    ".hypothesis",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".stack-work",
    ".tox",
    ".turbo",
    ".zig-cache",
];
/// How ELF, Mach-O, WebAssembly and Erlang programs begin.
const PROGRAM_SIGNATURES: [&[u8; 4]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\0asm", b"FOR1"];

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

/// Whether the ignored `path` in the checkout at `root` is a place for tools' output. Work can lie there too.
pub fn is_build_output(root: &Path, path: &Path) -> bool {
    is_cache(&root.join(path))
        || is_named(path, &OUTPUT_FOLDERS)
        || has_output_ending(path)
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
            || !is_fixture(part)
                && (at.join("CACHEDIR.TAG").exists() || is_cmake_build(&at) || is_virtualenv(&at))
    })
}

/// Not a source folder in which someone has run CMake.
fn is_cmake_build(folder: &Path) -> bool {
    folder.join("CMakeCache.txt").exists()
        && folder.join("CMakeFiles").is_dir()
        && !folder.join("CMakeLists.txt").exists()
}

/// Test data may look like anything.
fn is_fixture(path: &Path) -> bool {
    path.ancestors().any(|part| is_named(part, &["test", "tests", "fixtures", "testdata", "__tests__"]))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn has_output_ending(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Whether the name or the first bytes of `file` show that a compiler or the like made it.
pub(super) fn is_compiled(file: &Path) -> bool {
    let mut start = [0; 4];
    has_output_ending(file)
        || File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && PROGRAM_SIGNATURES.contains(&&start)
}

/// Whether `folder` is one tool's own, by its name or by its own word.
pub(super) fn is_tool_folder(folder: &Path) -> bool {
    let is_bundler_cache =
        is_hidden(folder) && folder.parent().is_some_and(|parent| parent.ends_with("node_modules"));
    is_named(folder, &TOOL_FOLDERS)
        || has_output_ending(folder)
        || is_bundler_cache
        || folder.join("CACHEDIR.TAG").exists()
        || is_virtualenv(folder)
}

/// What someone may have put at the top of a tool's folder: a clone, or a file such as `target/notes.md`.
pub(super) fn strays_in(root: &Path, folder: &Path) -> Vec<PathBuf> {
    // The other tools keep files of their own at the top.
    let has_only_markers =
        !is_hidden(folder) && !is_named(folder, &TOOL_FOLDERS) && !has_output_ending(folder);
    let mut strays = Vec::new();
    for entry in std::fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
        let Ok(kind) = entry.file_type() else { continue };
        let path = folder.join(entry.file_name());
        let is_clone = kind.is_dir() && entry.path().join(".git").is_dir();
        let is_loose_file = kind.is_file() && !is_hidden(&path) && !is_named(&path, &CACHE_MARKERS);
        if is_clone || has_only_markers && is_loose_file {
            strays.push(path);
        }
    }
    strays
}
