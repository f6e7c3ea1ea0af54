//! What a command line does, as far as its own words tell.

use std::path::PathBuf;

use super::scripts::{self, Invocation};
use crate::shell::{self, Output, Script};

/// Programs that look at files and run none of the project's code.
const TEXT_TOOLS: &str = "grep egrep fgrep rg test [ cat head tail wc ls diff cmp awk sed cut sort tr jq git find stat echo true : cd";

/// The files that `command` itself runs or sources, other than those whose output another command reads:
/// these are what is being tested, not the test.
pub fn scripts_run_by(command: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for command in Script::parse(command).commands {
        if command.output != Output::Read
            && let Some(invocation) = Invocation::of(&command)
        {
            files.extend(scripts::normalize(&shell::join(&command.folder, &invocation.file)));
        }
    }
    files
}

/// Whether `command` only looks at files, and runs none of the project's code.
pub fn only_reads_text(command: &str) -> bool {
    let script = Script::parse(command);
    let is_text_tool = |program: &str| TEXT_TOOLS.split(' ').any(|tool| tool == program);
    !script.has_gaps && script.commands.iter().all(|command| is_text_tool(&command.program))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_that_decides_the_result_is_the_test() {
        let runs = |command: &str| scripts_run_by(command).contains(&"t/a.sh".into());
        for command in [
            "sh t/a.sh",
            "X=1 ./t/a.sh -v",
            "make && bash -e 't/a.sh' 2>&1",
            "(timeout 5 sh t/a.sh)",
            "cd t && sh a.sh",
            "bash -c 'cd src; . ../t/a.sh'",
            "sh t/a.sh | tee log",
            "sh < t/a.sh",
            "test -n \"$(date)\" && sh t/a.sh",
        ] {
            assert!(runs(command), "{command}");
        }
        for command in [
            "sh t/a.sh | grep 5",
            "test \"$(sh t/a.sh)\" = 5",
            "sh -n t/a.sh",
            "node --check t/a.sh",
            "grep x t/a.sh",
            "echo '; sh t/a.sh'",
            "cd src; sh t/a.sh",
        ] {
            assert!(!runs(command), "{command}");
        }
    }

    #[test]
    fn a_search_is_told_from_a_run() {
        assert!(only_reads_text("test -f a.rs && ! grep -q old src/a.rs | wc -l"));
        assert!(only_reads_text("test \"$(cat a)\" = 5"));
        assert!(only_reads_text("cd src && sh -c \"grep -E 'rain|snow; sun' a.rs\""));
        assert!(!only_reads_text("test \"$(sh a.sh)\" = 5"));
        assert!(!only_reads_text("[ `./a` = 5 ]"));
        assert!(!only_reads_text("cargo run | grep skip"));
        assert!(!only_reads_text("cat a.sh | sh"));
    }
}
