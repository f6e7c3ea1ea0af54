//! `deno test`.

use super::findings::Findings;
use super::parse::{number_before, regex, sections};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    found.failed_to_build |=
        output.contains("error: Type checking failed") || output.contains("error: Module not found");
    if run.always_has("deno test", &["--no-run"]) || output.contains("error: No test modules found") {
        found.count_nothing();
    }
    if !output.contains(" passed ") {
        return;
    }
    let summaries: Vec<_> = regex!(r"^(?:ok|FAILED) \| [0-9]+ passed .*").find_iter(output).collect();
    if summaries.is_empty() {
        return;
    }
    let mut load_errors = regex!(r" \(uncaught error\)\nerror: ").find_iter(output).count() as u32;
    found.failed_to_build |= load_errors > 0;
    for summary in summaries.iter().map(|line| line.as_str()) {
        let reported = number_before(summary, &["failed"]);
        let failed = reported.saturating_sub(load_errors);
        load_errors -= reported - failed;
        let skipped = number_before(summary, &["ignored"]);
        found.count(TestCounts { passed: number_before(summary, &["passed"]), failed, skipped });
    }
    for (heading, details) in sections(output, regex!(r"^(.*) => (?:\./)?(.*):[0-9]+:[0-9]+\nerror: ")) {
        // The line of source, and the caret under it, follow the message.
        let lines: Vec<_> = details.lines().collect();
        let caret = lines.iter().position(|line| line.trim() == "^").unwrap_or(lines.len() + 1);
        let message = lines[..caret.saturating_sub(1)].join("\n");
        found.name_failure(&format!("{} > {}", &heading[2], &heading[1]), &message);
    }
}
