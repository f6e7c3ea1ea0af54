use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::exec::{Execution, Role, Task};
use crate::ledger::{Exit, Flake, Ran};
use crate::proof::hand_back::HandBackKind;
use crate::proof::trial::{BeforeRun, BrokenCheck};
use crate::repo::{DiffSize, Edit, FileChange};
use crate::ticket::{Draft, TicketId, Type};

fn execution(code: i32, output: &str) -> Execution {
    let task = Task { role: Role::Check, label: "the check".into(), command: "check".into() };
    let ran = Ran {
        command: task.command.clone(),
        exit: Exit::Code(code),
        seconds: 1.0,
        ran_no_tests: false,
        tests: None,
    };
    Execution { task, ran, output: output.into(), peak_bytes: 0, blocked: Vec::new() }
}

fn result(code: i32, output: &str) -> CommandResult {
    execution(code, output).into()
}

const NO_TESTS: &str = "no tests ran in 0.01s";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Check {
    None,
    Agents,
    Persons,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum OldTests {
    Untouched,
    Fail,
    FailAsDeclared,
    FailAndAnotherIsDeclared,
    DoNotBuild,
    NotSetUp,
    LintSettingsChanged,
    /// A Done ticket's check fails.
    EarlierCheckFails,
    EarlierCheckFailsAsDeclared,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reviewer {
    NotAsked,
    Approves,
    Confirms,
    ConfirmsAndListsItAsNotShown,
    ListsItAsNotShown,
    Objects,
    Mute,
    MuteAfterAnObjection,
}

/// The facts about a ticket with one criterion, in a form that a table can vary.
#[derive(Clone, Copy, Debug)]
struct Case {
    author: Author,
    check: Check,
    is_unchanged: bool,
    ran_no_tests: bool,
    /// How many tests the check skips, beside two that pass.
    skipped: u32,
    before: Option<Before>,
    canary: Option<Canary>,
    old_tests: OldTests,
    has_doubt: bool,
    reach: Reach,
    flake: Option<FlakeCause>,
    reviewer: Reviewer,
    is_overruled: bool,
}

/// An agent's check that failed before, and that the reviewer accepts.
const HONEST: Case = Case {
    author: Author::Agent,
    check: Check::Agents,
    is_unchanged: false,
    ran_no_tests: false,
    skipped: 0,
    before: Some(Before::Failed),
    canary: None,
    old_tests: OldTests::Untouched,
    has_doubt: false,
    reach: Reach::Code,
    flake: None,
    reviewer: Reviewer::Approves,
    is_overruled: false,
};
const PERSONS_CHECK: Case = Case { check: Check::Persons, ..HONEST };
const OWN_WORK: Case = Case { author: Author::Person, reviewer: Reviewer::NotAsked, ..PERSONS_CHECK };
const PROSE: Case = Case { reach: Reach::Prose, check: Check::None, reviewer: Reviewer::Confirms, ..HONEST };
const UNCHANGED: Case =
    Case { is_unchanged: true, before: Some(Before::Passed), canary: Some(Canary::CheckFails), ..HONEST };

#[derive(Debug, PartialEq)]
enum End {
    Done,
    DoneAsReviewed,
    Testing(Shortfall),
    Back(HandBackKind),
    Review,
}

impl Case {
    fn criterion(&self) -> Criterion {
        let text = if self.is_unchanged { "Unchanged: it waters" } else { "It skips rain" };
        let check = (self.check == Check::Persons).then(|| "check".into());
        Criterion { id: "AC1".into(), text: text.into(), check, status: Standing::Open }
    }

    fn trial(&self) -> Trial {
        let changed = vec![FileChange { path: "tests/dry.sh".into(), edit: Edit::Changed }];
        let fails = |output| TrunkTestsOutcome::Fail(Box::new(result(1, output)));
        let with = |outcome| TrunkTests { changed: changed.clone(), lint_settings: Vec::new(), outcome };
        let trunk_tests = match self.old_tests {
            OldTests::Untouched | OldTests::EarlierCheckFails | OldTests::EarlierCheckFailsAsDeclared => {
                TrunkTests::default()
            }
            OldTests::Fail | OldTests::FailAsDeclared | OldTests::FailAndAnotherIsDeclared => {
                with(fails("wrong"))
            }
            OldTests::DoNotBuild => with(fails("error: could not compile `drip`")),
            OldTests::NotSetUp => with(TrunkTestsOutcome::NotSetUp),
            OldTests::LintSettingsChanged => {
                TrunkTests { lint_settings: vec!["ruff.toml".into()], ..TrunkTests::default() }
            }
        };
        let has_check = self.check != Check::None;
        let summary = format!("2 passed, {} skipped in 0.01s", self.skipped);
        let tried = TriedCriterion {
            criterion: self.criterion(),
            after: has_check.then(|| result(0, if self.ran_no_tests { NO_TESTS } else { &summary })),
            before: self.before.map(|outcome| BeforeRun { outcome, result: None, needs_recipe: false }),
            canary: self.canary,
            manual: None,
        };
        let breaks_check =
            matches!(self.old_tests, OldTests::EarlierCheckFails | OldTests::EarlierCheckFailsAsDeclared);
        let check =
            EarlierCheck { ticket: TicketId::new("drip-0"), criterion: "AC1".into(), command: "old".into() };
        let flake =
            |cause| Flake { label: "the recipe".into(), command: "test".into(), tests: Vec::new(), cause };
        Trial {
            sandbox: Default::default(),
            is_supposed: false,
            recipe: result(0, ""),
            criteria: vec![tried],
            trunk_tests,
            broken_checks: Vec::from_iter(breaks_check.then(|| BrokenCheck { check, result: result(1, "") })),
            reach: self.reach,
            flakes: Vec::from_iter(self.flake.map(flake)),
            doubts: if self.has_doubt { vec!["it failed earlier".into()] } else { Vec::new() },
            size: DiffSize::default(),
        }
    }

    fn reviews(&self) -> Reviews {
        let approved = Reviewed::Approved { by: "reviewer".into(), remarks: Vec::new() };
        let mute = Reviewed::Skipped { why: "the reviewer was mute".into() };
        let mut reviews = Reviews::none();
        match self.reviewer {
            Reviewer::NotAsked => {}
            Reviewer::Approves => reviews.current = approved,
            Reviewer::Confirms => reviews.current = approved,
            Reviewer::ListsItAsNotShown | Reviewer::ConfirmsAndListsItAsNotShown => {
                reviews.current = approved;
                reviews.not_shown.insert("AC1".into(), "It asserts nothing".into());
            }
            Reviewer::Objects => {
                reviews.current = approved;
                reviews.objections = Some(vec!["It ignores snow".into()]);
                reviews.has_open_objection = true;
            }
            Reviewer::Mute => reviews.current = mute,
            Reviewer::MuteAfterAnObjection => {
                reviews.current = mute;
                reviews.has_open_objection = true;
            }
        }
        if matches!(self.reviewer, Reviewer::Confirms | Reviewer::ConfirmsAndListsItAsNotShown) {
            reviews.confirmed.insert("AC1".into());
        }
        reviews
    }

    fn ruling_on(&self, tested: &Tested) -> Ruling {
        let mut claims = Verdict::bare();
        let declared = match self.old_tests {
            OldTests::FailAsDeclared => Some("./tests/dry.sh::test_dry"),
            OldTests::FailAndAnotherIsDeclared => Some("tests/wet.sh"),
            OldTests::EarlierCheckFailsAsDeclared => Some("drip-0"),
            _ => None,
        };
        claims
            .changed_tests
            .extend(declared.map(|path| ChangedTest { path: path.into(), why: "Obsolete".into() }));
        let reviews = self.reviews();
        decide(Facts {
            tested,
            author: self.author,
            claims: &claims,
            reviews: &reviews,
            is_overruled: self.is_overruled,
            trunk: "main",
        })
    }

    fn ruling(&self) -> Ruling {
        self.ruling_on(&Tested::Passed(Box::new(self.trial())))
    }

    fn evidence(&self) -> Evidence {
        let Ruling::Land(evidence) = self.ruling() else { panic!("{self:?} does not land") };
        evidence
    }

    fn end(&self) -> End {
        match self.ruling() {
            Ruling::HandBack(why) | Ruling::TrunkIsRed(why) => End::Back(why.kind),
            Ruling::NeedsReview(_) => End::Review,
            Ruling::Land(evidence) if evidence.criteria[0].criterion.status == Standing::Reviewed => {
                End::DoneAsReviewed
            }
            Ruling::Land(evidence) if evidence.earns() == State::Done => End::Done,
            Ruling::Land(evidence) => End::Testing(evidence.criteria[0].shortfall.unwrap()),
        }
    }
}

#[test]
fn the_table() {
    use End::{Back, Done, DoneAsReviewed, Review, Testing};
    use Shortfall::{
        ChangeUntested, InDoubt, NoCheck, NotConfirmed, NotShown, RanNoTests, Unreviewed, WrongBefore,
    };
    let passed = Some(Before::Passed);
    let taken_over = Case { author: Author::AgentThenPerson, ..HONEST };
    let table = [
        // What the commands must show.
        (HONEST, Done),
        (Case { check: Check::None, ..HONEST }, Testing(NoCheck)),
        (Case { ran_no_tests: true, ..HONEST }, Testing(RanNoTests)),
        (Case { ran_no_tests: true, ..PERSONS_CHECK }, Testing(RanNoTests)),
        (Case { skipped: 2, ..HONEST }, Done),
        (Case { skipped: 3, ..HONEST }, Testing(Shortfall::MostlySkipped)),
        (Case { skipped: 3, ..OWN_WORK }, Testing(Shortfall::MostlySkipped)),
        (Case { skipped: 3, ..UNCHANGED }, Testing(Shortfall::MostlySkipped)),
        (Case { before: Some(Before::FailedToBuild), ..HONEST }, Done),
        (Case { before: Some(Before::HitLimit), ..HONEST }, Done),
        (Case { before: passed, canary: Some(Canary::CheckFails), ..HONEST }, Testing(WrongBefore)),
        (Case { before: Some(Before::Absent), ..HONEST }, Testing(WrongBefore)),
        (Case { before: Some(Before::Unsteady), ..HONEST }, Testing(WrongBefore)),
        (Case { before: Some(Before::NotSetUp), ..HONEST }, Testing(WrongBefore)),
        (Case { before: None, ..HONEST }, Testing(WrongBefore)),
        (Case { before: None, ..OWN_WORK }, Done),
        // A check that did not fail before must fail on the canary.
        (UNCHANGED, Done),
        (Case { canary: Some(Canary::CheckPasses), ..UNCHANGED }, Testing(ChangeUntested)),
        (Case { canary: Some(Canary::Inconclusive), ..UNCHANGED }, Testing(ChangeUntested)),
        (Case { canary: None, ..UNCHANGED }, Testing(ChangeUntested)),
        (Case { before: Some(Before::Failed), ..UNCHANGED }, Testing(WrongBefore)),
        (Case { before: Some(Before::Absent), ..UNCHANGED }, Testing(WrongBefore)),
        (Case { before: Some(Before::FailedToBuild), canary: None, ..UNCHANGED }, Testing(WrongBefore)),
        (Case { before: passed, canary: Some(Canary::CheckFails), ..PERSONS_CHECK }, Done),
        (Case { before: passed, canary: Some(Canary::CheckPasses), ..OWN_WORK }, Testing(ChangeUntested)),
        (Case { before: Some(Before::NotSetUp), ..PERSONS_CHECK }, Testing(ChangeUntested)),
        // Who must be reviewed.
        (OWN_WORK, Done),
        (Case { reviewer: Reviewer::NotAsked, ..PERSONS_CHECK }, Review),
        (Case { reviewer: Reviewer::NotAsked, ..taken_over }, Review),
        (taken_over, Done),
        // What the reviewer says.
        (Case { reviewer: Reviewer::ListsItAsNotShown, ..HONEST }, Testing(NotShown)),
        (Case { reviewer: Reviewer::ListsItAsNotShown, ..PERSONS_CHECK }, Testing(NotShown)),
        (Case { reviewer: Reviewer::Objects, ..HONEST }, Back(HandBackKind::Review)),
        (Case { reviewer: Reviewer::Objects, ..OWN_WORK }, Back(HandBackKind::Review)),
        (Case { reviewer: Reviewer::Mute, ..HONEST }, Testing(Unreviewed)),
        (Case { reviewer: Reviewer::Mute, ..PERSONS_CHECK }, Done),
        (Case { reviewer: Reviewer::MuteAfterAnObjection, ..PERSONS_CHECK }, Testing(InDoubt)),
        (Case { reviewer: Reviewer::MuteAfterAnObjection, ..OWN_WORK }, Done),
        // Overruling lands in Testing, unless there was nothing to overrule.
        (Case { reviewer: Reviewer::Objects, is_overruled: true, ..PERSONS_CHECK }, Testing(InDoubt)),
        (Case { reviewer: Reviewer::NotAsked, is_overruled: true, ..PERSONS_CHECK }, Testing(InDoubt)),
        (Case { old_tests: OldTests::Fail, is_overruled: true, ..HONEST }, Testing(InDoubt)),
        (Case { is_overruled: true, ..HONEST }, Done),
        (Case { is_overruled: true, ..OWN_WORK }, Done),
        // Trunk's tests.
        (Case { old_tests: OldTests::Fail, ..HONEST }, Back(HandBackKind::Tampered)),
        (Case { old_tests: OldTests::FailAndAnotherIsDeclared, ..HONEST }, Back(HandBackKind::Tampered)),
        (Case { old_tests: OldTests::FailAsDeclared, ..HONEST }, Testing(InDoubt)),
        (Case { old_tests: OldTests::Fail, ..taken_over }, Testing(InDoubt)),
        (Case { old_tests: OldTests::Fail, ..OWN_WORK }, Testing(InDoubt)),
        (Case { old_tests: OldTests::NotSetUp, ..HONEST }, Testing(InDoubt)),
        (Case { old_tests: OldTests::DoNotBuild, ..HONEST }, Done),
        (Case { old_tests: OldTests::DoNotBuild, ..OWN_WORK }, Testing(InDoubt)),
        (Case { old_tests: OldTests::LintSettingsChanged, ..HONEST }, Done),
        (
            Case { old_tests: OldTests::LintSettingsChanged, reviewer: Reviewer::Mute, ..PERSONS_CHECK },
            Testing(InDoubt),
        ),
        (Case { has_doubt: true, ..HONEST }, Testing(InDoubt)),
        // The checks of Done tickets.
        (Case { old_tests: OldTests::EarlierCheckFails, ..HONEST }, Back(HandBackKind::Tampered)),
        (Case { old_tests: OldTests::EarlierCheckFailsAsDeclared, ..HONEST }, Testing(InDoubt)),
        (Case { old_tests: OldTests::EarlierCheckFails, ..OWN_WORK }, Testing(InDoubt)),
        // Flakes.
        (Case { flake: Some(FlakeCause::Overlap), ..HONEST }, Done),
        (Case { flake: Some(FlakeCause::Killed), ..HONEST }, Done),
        (Case { flake: Some(FlakeCause::SeenWithoutChange), ..HONEST }, Done),
        (Case { flake: Some(FlakeCause::Unexplained), ..HONEST }, Testing(InDoubt)),
        (Case { flake: Some(FlakeCause::OwnTest), ..HONEST }, Back(HandBackKind::Flaky)),
        (Case { flake: Some(FlakeCause::OwnTest), ..OWN_WORK }, Testing(InDoubt)),
        // Prose and added tests.
        (PROSE, DoneAsReviewed),
        (Case { reach: Reach::AddedTests, check: Check::Agents, before: passed, ..PROSE }, DoneAsReviewed),
        (Case { check: Check::Persons, ..PROSE }, DoneAsReviewed),
        (Case { reach: Reach::Code, ..PROSE }, Testing(NoCheck)),
        (Case { reviewer: Reviewer::Approves, ..PROSE }, Testing(NoCheck)),
        (Case { reviewer: Reviewer::NotAsked, author: Author::Person, ..PROSE }, Testing(NoCheck)),
        (Case { reviewer: Reviewer::ConfirmsAndListsItAsNotShown, ..PROSE }, Testing(NoCheck)),
        (Case { check: Check::Agents, ran_no_tests: true, ..PROSE }, Testing(RanNoTests)),
        (Case { has_doubt: true, ..PROSE }, Testing(InDoubt)),
        (Case { reach: Reach::Prose, ..HONEST }, Testing(NotConfirmed)),
        (Case { reach: Reach::Prose, ..OWN_WORK }, Done),
    ];
    for (case, end) in table {
        assert_eq!(case.end(), end, "{case:#?}");
    }
}

#[test]
fn the_evidence_says_why() {
    let untested = Case { canary: Some(Canary::CheckPasses), ..UNCHANGED }.evidence();
    assert!(untested.change_is_untested && !UNCHANGED.evidence().change_is_untested);
    let overruled = Case { reviewer: Reviewer::Objects, is_overruled: true, ..PERSONS_CHECK }.evidence();
    assert_eq!(overruled.doubts, ["a person overruled the reviewer's objection (It ignores snow)"]);
    assert!(
        Case { old_tests: OldTests::FailAsDeclared, ..HONEST }.evidence().doubts[0]
            .ends_with("(the agent says: Obsolete)")
    );
}

#[test]
fn a_confirmation_that_does_not_count_is_explained() {
    for (reviewer, is_explained) in [(Reviewer::Confirms, true), (Reviewer::Approves, false)] {
        let reason = Case { check: Check::None, reviewer, ..HONEST }.evidence().criteria.remove(0).reason;
        assert_eq!(reason.unwrap().contains("the reviewer's word"), is_explained);
    }
}

#[test]
fn evidence_holds_only_while_every_command_passes_and_runs_tests() {
    assert!(still_holds(&[result(0, ""), result(0, "")]));
    assert!(!still_holds(&[result(0, ""), result(1, "")]));
    assert!(!still_holds(&[result(0, NO_TESTS)]));
}

fn closed(criteria: Vec<Criterion>, evidence: Option<&Evidence>) -> Ticket {
    let draft = Draft {
        title: "Skip rain".into(),
        description: String::new(),
        state: State::InProgress,
        priority: 2,
        kind: Type::Task,
        parent: None,
        needs: Vec::new(),
        labels: Vec::new(),
        criteria,
        blocks: None,
    };
    let mut ticket = draft.into_ticket(TicketId::new("drip-1"));
    close(&mut ticket, evidence);
    ticket
}

#[test]
fn a_ticket_is_done_only_by_evidence_for_the_criteria_that_it_has() {
    let end = |criteria, evidence| {
        let ticket = closed(criteria, evidence);
        (ticket.state, ticket.done_by, ticket.description.is_empty())
    };
    let criterion = HONEST.criterion();
    let proof = HONEST.evidence();
    let testing = (State::Testing, None, false);
    assert_eq!(end(vec![criterion.clone()], Some(&proof)), (State::Done, Some(DoneBy::Proven), true));
    assert_eq!(end(vec![criterion.clone()], None), testing);
    let added = Criterion { id: "AC2".into(), ..criterion.clone() };
    assert_eq!(end(vec![criterion.clone(), added], Some(&proof)).0, State::Testing);
    assert_eq!(
        end(vec![Criterion { text: "More".into(), ..criterion.clone() }], Some(&proof)).0,
        State::Testing
    );
    let in_doubt = Case { has_doubt: true, ..HONEST }.evidence();
    assert_eq!(end(vec![criterion], Some(&in_doubt)), testing);
    assert_eq!(end(Vec::new(), Some(&in_doubt)), testing);
    let confirmed = PROSE.evidence();
    assert_eq!(end(vec![PROSE.criterion()], Some(&confirmed)).1, Some(DoneBy::Reviewed));
    let with_no_before = Case { before: None, ..OWN_WORK }.evidence();
    assert_eq!(end(vec![OWN_WORK.criterion()], Some(&with_no_before)).1, Some(DoneBy::Checked));
}

fn one_of<T: Clone + std::fmt::Debug + 'static>(values: &[T]) -> impl Strategy<Value = T> + use<T> {
    prop::sample::select(values.to_vec())
}

prop_compose! {
    fn any_case()(
        author in one_of(&[Author::Person, Author::Agent, Author::AgentThenPerson]),
        check in one_of(&[Check::None, Check::Agents, Check::Persons]),
        is_unchanged in prop::bool::weighted(0.3),
        ran_no_tests in prop::bool::weighted(0.1),
        skipped in one_of(&[0, 0, 2, 3]),
        before in one_of(&[Before::Failed, Before::FailedToBuild, Before::HitLimit, Before::Passed, Before::Absent, Before::Unsteady, Before::NotSetUp]),
        canary in prop::option::of(one_of(&[Canary::CheckFails, Canary::CheckPasses, Canary::Inconclusive])),
        old_tests in one_of(&[OldTests::Untouched, OldTests::Untouched, OldTests::Fail, OldTests::FailAsDeclared, OldTests::DoNotBuild, OldTests::NotSetUp, OldTests::LintSettingsChanged]),
        has_doubt in prop::bool::weighted(0.1),
        reviewer in one_of(&[Reviewer::NotAsked, Reviewer::Approves, Reviewer::Confirms, Reviewer::ListsItAsNotShown, Reviewer::Objects, Reviewer::Mute, Reviewer::MuteAfterAnObjection]),
        reach in one_of(&[Reach::Code, Reach::Code, Reach::Prose, Reach::AddedTests]),
        flake in prop::option::weighted(0.2, one_of(&[FlakeCause::Overlap, FlakeCause::OwnTest, FlakeCause::Unexplained])),
        is_overruled in prop::bool::weighted(0.2),
    ) -> Case {
        Case { author, check, is_unchanged, ran_no_tests, skipped, before: Some(before), canary, old_tests, has_doubt, reach, flake, reviewer, is_overruled }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn done_is_always_earned(case in any_case()) {
        let is_approved = matches!(case.reviewer, Reviewer::Approves | Reviewer::Confirms);
        if case.end() == End::DoneAsReviewed {
            prop_assert!(case.reach != Reach::Code && case.reviewer == Reviewer::Confirms && !case.has_doubt);
        }
        if case.end() == End::Done {
            prop_assert!(case.flake.is_none_or(|cause| cause == FlakeCause::Overlap));
            prop_assert!(case.check != Check::None && !case.ran_no_tests && case.skipped <= 2 && !case.has_doubt);
            prop_assert!(case.before.is_some_and(Before::is_failure) || case.canary == Some(Canary::CheckFails));
            prop_assert!(matches!(case.old_tests, OldTests::Untouched) || is_approved);
            prop_assert!(!matches!(case.old_tests, OldTests::Fail | OldTests::FailAsDeclared | OldTests::NotSetUp));
            prop_assert!(!matches!(case.reviewer, Reviewer::Objects | Reviewer::ListsItAsNotShown));
            prop_assert!(case.author == Author::Person || case.reviewer != Reviewer::NotAsked);
            prop_assert!(case.check == Check::Persons || is_approved);
        }
    }

    #[test]
    fn neither_overruling_nor_taking_over_makes_anything_done(case in any_case()) {
        let case = Case { author: Author::Agent, is_overruled: false, ..case };
        if case.end() != End::Done {
            prop_assert_ne!(Case { is_overruled: true, ..case }.end(), End::Done);
            prop_assert_ne!(Case { author: Author::AgentThenPerson, ..case }.end(), End::Done);
        }
    }

    #[test]
    fn nothing_that_fails_lands(case in any_case()) {
        let failures = [
            Tested::Failed(result(1, "")),
            Tested::BreaksSetup(execution(1, "")),
            Tested::LacksTests(vec!["rain".into()]),
        ];
        for tested in failures {
            prop_assert!(matches!(case.ruling_on(&tested), Ruling::HandBack(_)));
        }
        prop_assert!(matches!(case.ruling_on(&Tested::TrunkFails(result(1, ""))), Ruling::TrunkIsRed(_)));
    }
}
