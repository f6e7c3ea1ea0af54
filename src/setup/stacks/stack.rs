//! What is found about one language or build tool.

pub struct Found {
    pub command: String,
    /// The file that suggests it.
    pub because: String,
}

#[derive(Default)]
pub struct Stack {
    /// The file that shows that the project uses it.
    pub because: String,
    pub tests: Option<String>,
    pub setup: Option<String>,
    /// Goes before a script of the project's own, so that the script finds the tools that setup installed.
    pub script_prefix: Option<String>,
    /// Its files often just serve another stack, so it counts only where no other has tests.
    pub may_be_auxiliary: bool,
}

impl Stack {
    /// A stack whose test command fetches the dependencies itself.
    pub fn tested_by(command: impl Into<String>, because: &str) -> Self {
        Self { tests: Some(command.into()), because: because.into(), ..Self::default() }
    }
}

/// What will run the tests, and so use what setup installs.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller<'a> {
    /// The stack's own test command.
    Stack,
    /// A script or a make target of the project's, which may run linters too.
    Script,
    /// The recipe that the user chose.
    User(&'a str),
}
