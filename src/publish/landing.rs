//! The scan of a ticket's commits before they land.

use anyhow::Result;

use super::Publisher;
use super::finding::{Finding, Kind};
use super::scan::{Scanner, Tip};
use super::search::Engine;
use crate::repo::{Oid, Repo};
use crate::report::{Report, Reporter};

const MOST_PLACES: usize = 3;

/// One line for each secret in the files and messages of the commits `trunk..tip`. No line holds a secret's value.
///
/// The rules are the accepted ones on `trunk`, and what a person allowed with `publish allow` is excused. Nothing on
/// the branch can weaken this scan. What it cannot read is left to the scan before a push.
pub fn secrets_in_commits(repo: &Repo, trunk: &Oid, tip: &Oid) -> Result<Vec<String>> {
    let publisher = Publisher::new(repo, &Silent);
    let mut rules = publisher.accepted_rules(trunk)?;
    // The branch may have added the comment. A secret that trunk has already is not reported anyway.
    rules.honours_comments = false;
    let scanner = Scanner::new(repo, Engine::new(rules), &Silent);
    let tips = [Tip { name: "HEAD".into(), oid: tip.clone() }];
    let mut findings = scanner.scan(&tips, std::slice::from_ref(trunk))?.findings;
    findings.retain(|finding| finding.kind == Kind::Secret);
    publisher.drop_allowed(&mut findings)?;
    Ok(findings.iter().map(describe).collect())
}

/// `text` without the secrets that the same scan would find in it.
pub fn without_secrets(repo: &Repo, trunk: &Oid, text: &str) -> Result<String> {
    if text.is_empty() {
        return Ok(String::new());
    }
    let publisher = Publisher::new(repo, &Silent);
    let mut rules = publisher.accepted_rules(trunk)?;
    rules.honours_comments = false;
    publisher.redact(&Engine::new(rules), "a commit's message", text)
}

fn describe(finding: &Finding) -> String {
    let places: Vec<_> = finding.places.iter().take(MOST_PLACES).map(|place| place.in_commit()).collect();
    format!("{}: {} (finding {})", finding.rule, places.join(", "), finding.id)
}

/// This scan is one short step of a verification, which reports its own progress.
struct Silent;

impl Reporter for Silent {
    fn report(&self, _: Report<'_>) {}

    fn go_on(&self, _: &str) -> Result<bool> {
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::publish::scan_rules_differ;
    use crate::repo::Git;

    /// A repository with one empty commit.
    struct Project(tempfile::TempDir);

    impl Project {
        fn new() -> Self {
            let project = Self(tempfile::tempdir().unwrap());
            project.git(&["init", "--quiet", "--template="]);
            project.commit("Start", &[]);
            project
        }

        fn git(&self, args: &[&str]) -> String {
            let git = Git::new(self.0.path(), args).env("GIT_CONFIG_GLOBAL", "/dev/null");
            let git = git.env("GIT_CONFIG_NOSYSTEM", "1").config("user.name", "Test");
            git.config("user.email", "test@example.invalid").text().unwrap()
        }

        fn commit(&self, message: &str, files: &[(&str, &str)]) -> Oid {
            for (path, text) in files {
                let path = self.0.path().join(path);
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, text).unwrap();
            }
            self.git(&["add", "--all", "--force"]);
            self.git(&["commit", "--quiet", "--allow-empty", "-m", message]);
            self.git(&["rev-parse", "HEAD"]).parse().unwrap()
        }

        fn repo(&self) -> Repo {
            Repo::for_hook(&self.0.path().join(".git")).unwrap()
        }

        fn secrets(&self, trunk: &Oid, tip: &Oid) -> Vec<String> {
            secrets_in_commits(&self.repo(), trunk, tip).unwrap()
        }
    }

    fn token(seed: u64) -> String {
        let mut random = fastrand::Rng::with_seed(seed);
        "ghp_".chars().chain((0..36).map(|_| random.alphanumeric())).collect()
    }

    const ALLOW_FIXTURES: &str = "[[allowlists]]\npaths = ['^fixtures/']\n";

    #[test]
    fn a_secret_in_any_commit_of_the_branch_is_named_without_its_value() {
        let project = Project::new();
        let trunk = project.commit("Old", &[("old", &token(1)), (".gitignore", "*.log")]);
        let added = project.commit("Add", &[("deploy.sh", &format!("\n{}", token(2)))]);
        let home = ["cd ", "Users", "mhoffmann", "src"].join("/");
        let tip = project.commit(&token(3), &[("deploy.sh", &home), ("run.log", "ignored")]);

        let [in_file, in_message] = &project.secrets(&trunk, &tip)[..] else {
            panic!("expected two secrets")
        };
        assert!(
            in_file.starts_with(&format!("github-pat: deploy.sh:2 in commit {} (", added.short())),
            "{in_file}"
        );
        assert!(
            in_message.contains(&format!("line 1 of the message in commit {}", tip.short())),
            "{in_message}"
        );
        assert!(!in_file.contains("ghp_") && !in_message.contains("ghp_"));
    }

    #[test]
    fn trunks_rules_count_and_the_branchs_do_not() {
        let project = Project::new();
        let extends = "[extend]\npath = './ci/base.toml'\n";
        let waived = format!("{} # gitleaks:allow\n", token(1));
        let files = [(".gitleaks.toml", extends), ("ci/base.toml", ALLOW_FIXTURES), ("old", &waived)];
        let trunk = project.commit("Rules", &files);
        let honest =
            project.commit("Work", &[("fixtures/key", &token(2)), ("old", &format!("{waived}more"))]);
        assert_eq!(project.secrets(&trunk, &honest), [""; 0]);
        assert!(!scan_rules_differ(&project.repo(), &trunk, &honest).unwrap());

        let comment = format!("{} # gitleaks:allow\n", token(4));
        let files = [("ci/base.toml", "[[allowlists]]\npaths = ['.']\n"), ("a", &token(3)), ("b", &comment)];
        let weakened = project.commit("Weaken", &files);
        assert_eq!(project.secrets(&trunk, &weakened).len(), 2);
        assert!(scan_rules_differ(&project.repo(), &trunk, &weakened).unwrap());
    }

    #[test]
    fn a_rule_file_may_be_a_link_or_extend_a_file_that_is_not_committed() {
        let project = Project::new();
        std::fs::write(project.0.path().join(".git/company.toml"), ALLOW_FIXTURES).unwrap();
        std::os::unix::fs::symlink("ci/rules", project.0.path().join(".gitleaks.toml")).unwrap();
        let trunk = project.commit("Rules", &[("ci/rules", "[extend]\npath = '.git/company.toml'\n")]);
        let tip = project.commit("Work", &[("fixtures/key", &token(1)), ("key", &token(2))]);
        assert_eq!(project.secrets(&trunk, &tip).len(), 1);
    }

    #[test]
    fn broken_rules_on_trunk_are_named() {
        let project = Project::new();
        let trunk = project.commit("Rules", &[(".gitleaks.toml", "\n[[rules")]);
        let error = secrets_in_commits(&project.repo(), &trunk, &trunk).unwrap_err().to_string();
        assert!(error.contains("cannot be used: .gitleaks.toml, line 2"), "{error}");
    }
}
