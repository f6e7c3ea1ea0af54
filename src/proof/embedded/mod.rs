//! Files that are only partly about tests, and moving that part from one version to another.

mod manifest;
pub mod rust;

use std::path::Path;

use manifest::Manifest;

#[derive(Clone, Copy, PartialEq)]
pub enum Embedded {
    Rust,
    Manifest(&'static Manifest),
    SetupCfg,
}

/// The part of a file that is moved.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// Tests, and what they depend on.
    TestCode,
    /// The source's dependencies and a workspace's members, if none of the old ones is changed or gone.
    AddedDependencies,
    /// Tests, and what decides which of them run.
    Yardstick,
    LintSettings,
}

impl Embedded {
    pub fn of(path: &Path) -> Option<Self> {
        match path.file_name()?.to_str()? {
            name if name.ends_with(".rs") => Some(Self::Rust),
            "setup.cfg" => Some(Self::SetupCfg),
            name => manifest::ALL.iter().find(|manifest| manifest.name == name).map(Self::Manifest),
        }
    }

    /// `host` with that part as `donor` has it. None if it has it so already, or either does not parse.
    pub fn graft(self, part: Part, host: &str, donor: &str) -> Option<String> {
        match (self, part) {
            (Self::Rust, Part::TestCode | Part::Yardstick) => rust::graft_tests(host, donor),
            (Self::Manifest(manifest), _) => manifest.graft(part, host, donor),
            (Self::SetupCfg, Part::Yardstick) => {
                let sections = |text: &str, is_pytest: bool| -> String {
                    let text = format!("\n{text}");
                    let sections = text
                        .split("\n[")
                        .skip(1)
                        .filter(|body| body.starts_with("tool:pytest]") == is_pytest);
                    sections.map(|body| format!("[{}\n", body.trim_end())).collect()
                };
                (sections(host, true) != sections(donor, true))
                    .then(|| sections(host, false) + &sections(donor, true))
            }
            _ => None,
        }
    }

    pub fn has_tests(self, source: &str) -> bool {
        self.graft(Part::TestCode, source, "").is_some()
    }

    pub fn lock_files(self) -> impl Iterator<Item = &'static str> {
        let names = if let Self::Manifest(manifest) = self { manifest.lock_files } else { "" };
        names.split_whitespace()
    }
}
