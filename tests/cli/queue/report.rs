//! `report`. The ignored test opens its page in the real Chromium that `TEST_CHROMIUM` names.

use super::queue;
use crate::lab::{CLAIM, Lab};

const HOSTILE: &str = "</title></pre><script>document.title='pwned'</script><img src=x.png>";

/// drip-1 is Done, drip-2 needs a person, and drip-3 is in Testing, from two runs. All their text is hostile.
fn after_a_night() -> Lab {
    let lab = queue(0, "");
    lab.write("../hostile", format!("{HOSTILE} {}\n", "long".repeat(80)));
    lab.agent(
        r#"test $GIT_TF_TICKET = drip-2 && { echo '{"status": "eject", "summary": "No key."}'; exit; }
        cp $LAB/hostile $GIT_TF_TICKET; echo $GIT_TF_TICKET > requirements.txt
        echo '{"status": "complete", "cost_usd": 0.25}'"#,
    );
    lab.role("review", &format!(r#"echo "{{\"approve\": true, \"findings\": [{{\"blocking\": false, \"text\": \"Remark {HOSTILE}\"}}]}}""#));
    lab.write(".env", "DB_PASS=correct-horse-battery\n");
    lab.write(".worktreeinclude", ".env\n");
    lab.ok("git tf new \"$(cat ../hostile)\" --ac Works --check 'cat .env drip-1'; git tf new Stuck --check false
        git tf new Quiet --ac 'It is quiet'; git tf flow 3");
    lab.exits(2, "git tf flow --serial");
    lab
}

#[test]
fn it_starts_with_what_needs_the_person_and_covers_every_run_since_the_last() {
    let lab = after_a_night();
    let report = lab.out("git tf report");
    let mut rest = report.as_str();
    for words in [
        "2 landed, 5 agent calls, $0.50",
        "Needs you",
        "No key.",
        "git tf note drip-2 TEXT",
        "git tf accept drip-3",
        "Landed",
        "AC1  proven",
        "before: failed",
        "Remark",
        "requirements.txt",
    ] {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("{words} is not next in:\n{report}")).1;
    }

    lab.ok("git tf accept 3; git tf report")
        .says("Nothing new")
        .says("AC1  proven")
        .never_says("accept drip-3");
    lab.ok("git tf new More --check 'test -f drip-4'; git tf flow 4");
    let ids = |flags: &str| {
        let report = lab.json(&format!("git tf report --json {flags}"));
        assert_eq!(report["needs_you"][0]["ticket"], "drip-2");
        report["landed"]
            .as_array()
            .unwrap()
            .iter()
            .map(|landed| landed["ticket"].to_string())
            .collect::<String>()
    };
    assert_eq!(ids("--since 1d"), r#""drip-1""drip-3""drip-4""#);
    assert_eq!((ids("--since 2999-01-01"), ids("")), (String::new(), r#""drip-4""#.into()));
    lab.exits(129, "git tf report --since soon");
}

#[test]
fn a_ticket_that_has_its_answer_needs_only_to_be_carried_on() {
    let lab = after_a_night();
    lab.ok("git tf note 2 'The key is under the pot'");
    assert_eq!(lab.json("git tf report --json")["needs_you"][0]["next"]["command"], "git tf flow drip-2");
}

#[test]
fn no_form_of_it_holds_a_local_value() {
    let lab = Lab::with_ticket();
    lab.ok("echo PUMP_TOKEN=$(git rev-parse HEAD) > .env; git tf init");
    lab.agent(r#"echo '{"status": "eject", "summary": "'$(cat .env)' is refused."}'"#);
    lab.exits(2, "git tf flow 1");
    lab.ok("git tf report; git tf report --json").says("is refused").never_says(&lab.tip("main"));
}

#[test]
fn work_that_an_agent_finished_outside_a_run_needs_the_person() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("touch rain.txt; {CLAIM}"));
    lab.ok("git tf pickup 1; git tf report").says("Nothing needs you");
    lab.ok("git tf implement 1");
    assert_eq!(lab.json("git tf report --json")["needs_you"][0]["next"]["command"], "git tf finish drip-1");
}

#[test]
fn the_page_has_diffs_and_output_as_text_and_no_local_value() {
    let lab = after_a_night();
    lab.ok("git tf report --html ../page.html");
    let page = lab.read("../page.html");
    for part in [
        "+&lt;/title&gt;",
        "drip-1: No such file",
        "DB_PASS=[redacted]",
        "class=\"implementing\"",
        "class=\"verifying\"",
    ] {
        assert!(page.contains(part), "{part} is not in {page}");
    }
    assert!(!page.contains("<script") && !page.contains("<img") && !page.contains("correct-horse"));
}

#[test]
#[ignore = "needs Chromium in TEST_CHROMIUM"]
fn in_a_browser_the_page_loads_and_runs_nothing_and_fits_a_phone() {
    let chromium =
        std::env::var("TEST_CHROMIUM").expect("TEST_CHROMIUM names a Chromium; .ci/run installs one");
    let lab = after_a_night();
    lab.ok("git tf report --html ../page.html");
    lab.write(
        "../frame.html",
        r#"<body><iframe src="page.html" width="340" onload="
            const page = contentDocument, root = page.documentElement;
            document.body.textContent = `foreign: ${page.querySelectorAll('script, img, link, iframe').length};
                loaded: ${contentWindow.performance.getEntriesByType('resource').length};
                overflow: ${root.scrollWidth - root.clientWidth}; bars: ${page.querySelectorAll('.track i').length > 5};
                shown: ${page.body.innerText.includes('<img src=x.png>')}`"></iframe>"#,
    );
    let flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --allow-file-access-from-files";
    let seen = lab.ok(&format!("{chromium} {flags} --dump-dom file://$LAB/frame.html"));
    seen.says("foreign: 0;").says("loaded: 0;").says("overflow: 0;").says("bars: true").says("shown: true");
}
