//! What a shell command runs, as far as its words tell.

use std::path::PathBuf;

const INTERPRETERS: [&str; 10] =
    ["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl", "source", "."];
const TEXT_TOOLS: &str =
    "grep egrep fgrep rg test [ cat head tail wc ls diff cmp awk sed cut sort tr jq git find stat echo true";
const PREFIXES: [&str; 10] = ["env", "exec", "!", "if", "then", "else", "do", "time", "{", "timeout"];

/// The pipelines of a command line, each as the words of its commands, from the program on.
fn pipelines(command: &str) -> Vec<Vec<Vec<String>>> {
    let words = |simple: &str| {
        // Cutting the line can leave a quote open.
        let words = simple.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned());
        let is_prefix = |word: &String| {
            word.contains('=') || PREFIXES.contains(&word.as_str()) || word.parse::<u32>().is_ok()
        };
        words.skip_while(is_prefix).collect()
    };
    // What `$(…)` captures is read by another command, as if it were piped there.
    let command = command.replace("||", ";").replace(">&", ">").replace("$(", "|").replace(')', "|:");
    command.split([';', '&', '\n', '(']).map(|pipeline| pipeline.split('|').map(words).collect()).collect()
}

/// The files whose exit code decides `command`. One whose output is piped on or captured is what is
/// being tested, not the test.
pub fn scripts_run_by(command: &str) -> Vec<PathBuf> {
    let script = |words: &Vec<String>| {
        let (program, arguments) = words.split_first()?;
        let only_parses = |word: &&String| ["-n", "-c", "--check"].contains(&word.as_str());
        let script = match INTERPRETERS.contains(&program.rsplit('/').next()?) {
            true => arguments.iter().find(|word| !word.starts_with('-') || only_parses(word))?,
            false => program,
        };
        Some(script.trim_start_matches("./").into())
    };
    let command = if command.contains("$(") { command.to_owned() } else { command.replace(')', ";") };
    pipelines(&command).iter().filter_map(|pipeline| script(pipeline.last()?)).collect()
}

/// Whether it looks at files and runs none of the project's code.
pub fn only_reads_text(command: &str) -> bool {
    let is_text_tool =
        |program: &String| program.starts_with(':') || TEXT_TOOLS.split(' ').any(|tool| tool == program);
    pipelines(command).iter().flatten().filter_map(|words| words.first()).all(is_text_tool)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_that_decides_the_result_is_the_test() {
        let runs = |command: &str| scripts_run_by(command).contains(&"a.sh".into());
        for command in ["sh a.sh", "X=1 ./a.sh -v", "make && bash -e 'a.sh' 2>&1", "(timeout 5 sh a.sh)"] {
            assert!(runs(command), "{command}");
        }
        for command in ["sh a.sh | grep 5", "test \"$(sh a.sh)\" = 5", "sh -n a.sh", "grep x a.sh"] {
            assert!(!runs(command), "{command}");
        }
    }

    #[test]
    fn a_search_is_told_from_a_run() {
        assert!(only_reads_text("test -f a.rs && ! grep -q old src/a.rs | wc -l"));
        assert!(only_reads_text("test \"$(cat a)\" = 5"));
        assert!(!only_reads_text("test \"$(sh a.sh)\" = 5"));
        assert!(!only_reads_text("cargo run | grep skip"));
    }
}
