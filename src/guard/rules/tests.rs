//! The rules as tables. Tickets `a` and `b` have the branches `tf/a` and `tf/b`; `gone` was abandoned.

use super::*;

const MAIN: &str = "refs/heads/main";
const BRANCH_A: &str = "refs/heads/tf/a";
const BRANCH_B: &str = "refs/heads/tf/b";
const PERSON: Requester = Requester::Person { overrides: false };
const OVERRIDING: Requester = Requester::Person { overrides: true };

fn oid(number: u8) -> Oid {
    format!("{number:040}").parse().unwrap()
}

fn id(name: &str) -> TicketId {
    TicketId::new(name.to_owned())
}

fn agent(ticket: &str) -> Requester {
    Requester::Agent { ticket: id(ticket), is_in_commit_hook: false }
}

fn update(name: &str) -> Move {
    Move { name: name.into(), from: Some(oid(8)), to: Some(oid(9)) }
}

fn create(name: &str) -> Move {
    Move { from: None, ..update(name) }
}

fn delete(name: &str) -> Move {
    Move { to: None, ..update(name) }
}

struct Case {
    changes: Changes,
    /// The tickets that own the commits 1, 2 and so on, which are at stake in each effect.
    owners: Vec<&'static str>,
    cherry_picked: Option<Oid>,
}

fn by(requester: Requester, moves: impl Into<Vec<Move>>) -> Case {
    let changes = Changes { requester, moves: moves.into(), worktree: None, merging: vec![], renaming: None };
    Case { changes, owners: vec![], cherry_picked: None }
}

impl Case {
    fn with_commits_of(mut self, owners: &[&'static str]) -> Self {
        self.owners = owners.into();
        self
    }

    fn in_worktree(mut self, dir: &str) -> Self {
        self.changes.worktree = Some(dir.into());
        self
    }

    fn merging(mut self) -> Self {
        self.changes.merging = vec![oid(9)];
        self
    }

    fn renaming(mut self) -> Self {
        self.changes.renaming = Some(oid(7));
        self
    }

    fn picking(mut self, commit: u8) -> Self {
        self.cherry_picked = Some(oid(commit));
        self
    }

    fn ruling(&self) -> Ruling {
        let commit =
            |(number, owner)| TicketCommit { oid: oid(number), ticket: id(owner), is_excused: false };
        let stake =
            |effect| Stake { effect, commits: (1..).zip(self.owners.iter().copied()).map(commit).collect() };
        let workspace = |name| {
            (
                id(name),
                Workspace {
                    branch: format!("tf/{name}"),
                    worktree: format!("/{name}").into(),
                    adopted: false,
                },
            )
        };
        judge(&Facts {
            changes: &self.changes,
            stakes: self.changes.effects("main").into_iter().map(stake).collect(),
            workspaces: ["a", "b"].map(workspace).into(),
            main_checkout: Some("/project".into()),
            cherry_picked: self.cherry_picked.clone(),
        })
    }
}

fn allow() -> Ruling {
    allow_with(&[], vec![])
}

fn allow_with(excused: &[u8], overridden: Vec<Refusal>) -> Ruling {
    Ruling::Allow { excused: excused.iter().copied().map(oid).collect(), overridden }
}

fn unverified(commits: usize, tickets: &[&str], released: &[&str]) -> Refusal {
    let ids = |names: &[&str]| names.iter().copied().map(id).collect();
    Refusal::Unverified { commits, tickets: ids(tickets), released: ids(released) }
}

fn unlanded(ticket: &str, commits: usize) -> Refusal {
    Refusal::Unlanded { ticket: id(ticket), branch: format!("tf/{ticket}"), commits }
}

#[track_caller]
fn assert_rulings(table: Vec<(&str, Case, Ruling)>) {
    for (story, case, expected) in table {
        assert_eq!(case.ruling(), expected, "{story}");
    }
}

#[test]
fn a_tickets_commits_stay_off_trunk() {
    let refuse = |commits, tickets, released| Ruling::Refuse(unverified(commits, tickets, released));
    let onto_trunk = || by(PERSON, [update(MAIN)]);
    assert_rulings(vec![
        ("a commit of one's own", onto_trunk(), allow()),
        ("a fast-forward", onto_trunk().with_commits_of(&["a"]), refuse(1, &["a"], &[])),
        ("two tickets", onto_trunk().with_commits_of(&["b", "a", "b"]), refuse(3, &["a", "b"], &[])),
        (
            "abandoned work",
            onto_trunk().with_commits_of(&["a", "gone"]),
            refuse(2, &["a", "gone"], &["gone"]),
        ),
        ("trunk made anew", by(PERSON, [create(MAIN)]).with_commits_of(&["a"]), refuse(1, &["a"], &[])),
        ("a merge that begins", by(PERSON, []).merging().with_commits_of(&["a"]), refuse(1, &["a"], &[])),
        (
            "a rename onto trunk",
            by(PERSON, [delete(MAIN)]).renaming().with_commits_of(&["a"]),
            refuse(1, &["a"], &[]),
        ),
        (
            "a harmless update first",
            by(PERSON, [delete("refs/heads/x"), update(MAIN)]).with_commits_of(&["a"]),
            refuse(1, &["a"], &[]),
        ),
        ("another branch", by(PERSON, [update("refs/heads/x")]).with_commits_of(&["a"]), allow()),
        ("a ticket's branch", by(PERSON, [update(BRANCH_A)]).with_commits_of(&["a"]), allow()),
        ("a cherry-pick", onto_trunk().with_commits_of(&["a"]).picking(1), allow_with(&[1], vec![])),
        ("a pick of another commit", onto_trunk().with_commits_of(&["a"]).picking(2), refuse(1, &["a"], &[])),
        (
            "more than was picked",
            onto_trunk().with_commits_of(&["a", "a"]).picking(1),
            refuse(2, &["a"], &[]),
        ),
    ]);
}

#[test]
fn no_deletion_strands_a_tickets_work() {
    let deleting = |name| by(PERSON, [delete(name)]);
    let needed = Refusal::TrunkIsNeeded { ticket: id("b") };
    assert_rulings(vec![
        ("trunk, with no work", deleting(MAIN), allow()),
        ("trunk, with work", deleting(MAIN).with_commits_of(&["b", "a"]), Ruling::Refuse(needed)),
        ("an empty branch", deleting(BRANCH_A), allow()),
        ("a branch with work", deleting(BRANCH_A).with_commits_of(&["a"]), Ruling::Refuse(unlanded("a", 1))),
        (
            "only its own count",
            deleting(BRANCH_B).with_commits_of(&["a", "b", "b"]),
            Ruling::Refuse(unlanded("b", 2)),
        ),
        ("only another's work", deleting(BRANCH_B).with_commits_of(&["a"]), allow()),
        ("a copy of the branch", deleting("refs/heads/copy").with_commits_of(&["a"]), allow()),
        (
            "during a pick",
            deleting(BRANCH_A).with_commits_of(&["a"]).picking(1),
            Ruling::Refuse(unlanded("a", 1)),
        ),
    ]);
}

#[test]
fn an_override_is_reported_and_excuses_only_what_trunk_gets() {
    let onto_trunk = || unverified(2, &["a"], &[]);
    let overriding = |moves: Vec<Move>| by(OVERRIDING, moves).with_commits_of(&["a", "a"]);
    assert_rulings(vec![
        ("nothing to override", by(OVERRIDING, [update(MAIN)]), allow()),
        ("a fast-forward", overriding(vec![update(MAIN)]), allow_with(&[1, 2], vec![onto_trunk()])),
        ("a merge that begins", overriding(vec![]).merging(), allow_with(&[], vec![onto_trunk()])),
        ("a deletion", overriding(vec![delete(BRANCH_A)]), allow_with(&[], vec![unlanded("a", 2)])),
        (
            "both",
            overriding(vec![delete(BRANCH_A), update(MAIN)]),
            allow_with(&[1, 2], vec![unlanded("a", 2), onto_trunk()]),
        ),
    ]);
}

#[test]
fn an_agent_keeps_to_its_branch_and_worktree() {
    let refuse = |ticket, overstep| Ruling::Refuse(Refusal::Agent { ticket: id(ticket), overstep });
    let change = |name: &str| refuse("a", Overstep::Change(name.into()));
    let work_in = |ticket, dir: &str| refuse(ticket, Overstep::WorkIn(dir.into()));
    let in_hook = || Requester::Agent { ticket: id("a"), is_in_commit_hook: true };
    assert_rulings(vec![
        ("a commit", by(agent("a"), [update(BRANCH_A)]).in_worktree("/a"), allow()),
        ("the other agent's commit", by(agent("b"), [update(BRANCH_B)]).in_worktree("/b"), allow()),
        ("another ticket's branch", by(agent("a"), [update(BRANCH_B)]), change(BRANCH_B)),
        ("trunk", by(agent("a"), [update(BRANCH_A), update(MAIN)]), change(MAIN)),
        ("a tag", by(agent("a"), [create("refs/tags/v1")]), change("refs/tags/v1")),
        (
            "deleting its branch",
            by(agent("a"), [delete(BRANCH_A)]),
            refuse("a", Overstep::Delete(BRANCH_A.into())),
        ),
        (
            "with no branch",
            by(agent("gone"), [update(BRANCH_A)]),
            refuse("gone", Overstep::Change(BRANCH_A.into())),
        ),
        ("the stash", by(agent("a"), [create("refs/stash")]), refuse("a", Overstep::Stash)),
        ("a commit hook's stash", by(in_hook(), [create("refs/stash"), delete("refs/stash")]), allow()),
        (
            "a commit hook's tag",
            by(in_hook(), [create("refs/stash"), create("refs/tags/v1")]),
            change("refs/tags/v1"),
        ),
        ("the main checkout", by(agent("a"), []).in_worktree("/project"), work_in("a", "/project")),
        ("another ticket's worktree", by(agent("a"), []).in_worktree("/b"), work_in("a", "/b")),
        ("a worktree, with no branch", by(agent("gone"), []).in_worktree("/a"), work_in("gone", "/a")),
        ("a verification checkout", by(agent("a"), []).in_worktree("/verification"), allow()),
        ("packing refs", by(agent("a"), []), allow()),
        ("a person anywhere", by(PERSON, [create("refs/stash")]).in_worktree("/b"), allow()),
        (
            "a merge into trunk",
            by(agent("a"), []).merging().with_commits_of(&["a"]),
            Ruling::Refuse(unverified(1, &["a"], &[])),
        ),
    ]);
}

#[test]
fn each_effect_names_the_commits_to_look_up() {
    let effects = |case: Case| case.changes.effects("main");
    assert_eq!(effects(by(PERSON, [update(MAIN)]).renaming()), [Effect::OntoTrunk(vec![oid(9)])]);
    assert_eq!(effects(by(PERSON, [delete(MAIN)]).renaming()), [Effect::OntoTrunk(vec![oid(7)])]);
    let deletion = Effect::DeleteBranch { name: BRANCH_A.into(), tip: oid(8) };
    assert_eq!(effects(by(PERSON, [create(BRANCH_B), delete(BRANCH_A)])), [deletion]);
}
