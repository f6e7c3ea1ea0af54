//! JUnit XML, which most runners can write.

use roxmltree::{Document, Node};

use super::findings::Findings;
use super::run::Run;
use crate::ledger::TestCounts;

pub struct TestCase {
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    pub outcome: Outcome,
}

pub enum Outcome {
    Passed,
    Skipped,
    /// With the runner's message.
    Failed(String),
}

/// None if `xml` is no JUnit report.
pub fn parse(xml: &str) -> Option<Vec<TestCase>> {
    let document = Document::parse(xml).ok()?;
    let root = document.root_element();
    if !root.has_tag_name("testsuites") && !root.has_tag_name("testsuite") {
        return None;
    }
    Some(root.descendants().filter(|node| node.has_tag_name("testcase")).map(test_case).collect())
}

fn test_case(node: Node) -> TestCase {
    let child = |name| node.children().find(|child| child.has_tag_name(name));
    let outcome = if let Some(failure) = child("failure").or_else(|| child("error")) {
        let message = failure.attribute("message").filter(|message| !message.is_empty());
        Outcome::Failed(message.or(failure.text()).unwrap_or_default().to_owned())
    } else if child("skipped").is_some() || matches!(node.attribute("status"), Some("notrun" | "disabled")) {
        Outcome::Skipped
    } else {
        Outcome::Passed
    };
    TestCase {
        class: node.attribute("classname").unwrap_or_default().to_owned(),
        name: node.attribute("name").unwrap_or_default().to_owned(),
        file: node.attribute("file").map(str::to_owned),
        outcome,
    }
}

impl TestCase {
    /// Such as `WaterTest.wet`, after its file if the report gives one.
    pub fn full_name(&self) -> String {
        let mut name = self.name.clone();
        if !self.class.is_empty() && self.class != self.name {
            name = format!("{}.{name}", self.class);
        }
        match &self.file {
            Some(file) => format!("{file} > {name}"),
            None => name,
        }
    }
}

pub fn add(cases: &[TestCase], name_of: fn(&TestCase) -> String, found: &mut Findings) {
    let mut counts = TestCounts::default();
    for case in cases {
        match &case.outcome {
            Outcome::Passed => counts.passed += 1,
            Outcome::Skipped => counts.skipped += 1,
            Outcome::Failed(message) => {
                counts.failed += 1;
                found.name_failure(&name_of(case), message);
            }
        }
    }
    found.count(counts);
}

/// Reads the reports that any runner wrote or printed. Where a runner was recognised they would count its tests twice.
pub fn read_if_nothing_is_counted(run: &Run, found: &mut Findings) {
    if found.counts.is_some() || found.has_passes() || found.has_failures() {
        return;
    }
    let written = run.reports.iter().map(|(_, text)| text.as_str());
    for cases in written.chain(printed_report(run.output)).filter_map(parse) {
        add(&cases, TestCase::full_name, found);
    }
}

fn printed_report(output: &str) -> Option<&str> {
    let from_start = &output[output.find("<testsuite")?..];
    let closing = from_start.rfind("</testsuite")?;
    let end = closing + from_start[closing..].find('>')?;
    Some(&from_start[..=end])
}
