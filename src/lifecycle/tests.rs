use std::collections::BTreeMap;

use serde_json::json;

use super::*;
use crate::agent::{Outcome, Stage, StageAnswer, Verdict};
use crate::ledger::{Reviewed, VerifiedMerge};
use crate::proof::HandBack;
use crate::repo::Oid;
use crate::store::Workspace;
use crate::ticket::{Criterion, Draft, Standing, State, TicketId, Type};

fn oid(digit: char) -> Oid {
    digit.to_string().repeat(40).parse().unwrap()
}

fn claim(spec: Option<PinnedSpec>) -> Event {
    let workspace = Workspace { branch: "tf/a-1".into(), worktree: "/w".into(), adopted: false };
    Event::Claimed(Claim {
        workspace,
        base: oid('0'),
        criteria: vec![],
        predating: Fingerprints::new(),
        spec,
        target: None,
    })
}

fn picked_up() -> Vec<Event> {
    vec![
        claim(None),
        Event::CheckedOut { copied: vec![] },
        Event::SetUp { left: Fingerprints::new(), ignored: vec![] },
    ]
}

/// A call that starts with the branch at `0`.
fn call(outcome: Outcome, dollars: f64, tip_after: char) -> Vec<Event> {
    vec![
        Event::AgentStarted { call: 1, agent: "a".into(), tip: oid('0'), users_files: vec![], notes_read: 0 },
        Event::Spent { dollars },
        Event::AgentEnded { outcome, dollars: None, tokens: None, seconds: 1.0, was_ended: false },
        Event::Collected { tip: oid(tip_after), trouble: None },
    ]
}

fn answer(status: &str, checks: &[(&str, &str)]) -> Verdict {
    let criteria: Vec<_> = checks.iter().map(|(id, check)| json!({"id": id, "check": check})).collect();
    serde_json::from_value(json!({"status": status, "summary": "Said", "criteria": criteria})).unwrap()
}

fn complete() -> Vec<Event> {
    call(Outcome::Answered(answer("complete", &[("AC1", "first")])), 0.25, '1')
}

fn red() -> Vec<Event> {
    vec![Event::HandedBack { fault: HandBack::no_changes("main") }]
}

fn verified() -> VerifiedMerge {
    let ran = json!({"command": "first", "exit": {"code": 0}, "seconds": 1.0, "ran_no_tests": false});
    serde_json::from_value(json!({
        "candidate": {"trunk": oid('0'), "tip": oid('1'), "merge": oid('2'), "tree": oid('3')},
        "evidence": {
            "recipe": ran, "doubts": [], "is_blind": false, "review": {"result": "pending"},
            "criteria": [{"id": "AC1", "text": "Rain", "check": null, "status": "proven", "ran": ran}],
            "size": {"files": 1, "added": 1, "removed": 0},
        },
    }))
    .unwrap()
}

fn landing() -> Vec<Event> {
    vec![
        Event::Verified(Box::new(verified())),
        Event::Landing { merge: oid('2') },
        Event::Landed { merge: oid('2') },
    ]
}

fn released() -> Vec<Event> {
    vec![Event::Released { archive: Archive::default(), kept: None }]
}

fn state(parts: &[Vec<Event>]) -> TicketState {
    TicketState::from_events([picked_up(), parts.concat()].concat())
}

#[test]
fn each_event_leads_to_the_next_step() {
    let spec = PinnedSpec { path: "spec.md".into(), text: String::new(), source: None };
    let checked_out = || Event::CheckedOut { copied: vec![] };
    let mut way = vec![
        (claim(Some(spec.clone())), Step::CheckOut),
        (checked_out(), Step::Plan),
        (Event::Planned { spec: spec.clone() }, Step::SetUp),
        (Event::WorktreeLost, Step::CheckOut),
        (checked_out(), Step::SetUp),
        (Event::SetUp { left: Fingerprints::new(), ignored: vec![] }, Step::Implement),
        (Event::Planned { spec }, Step::Implement),
    ];
    way.extend(complete().into_iter().zip([Step::Collect, Step::Collect, Step::Collect, Step::Verify]));
    way.push((Event::TrunkRed { fault: HandBack::no_changes("main") }, Step::Verify));
    way.push((Event::Verified(Box::new(verified())), Step::Land));
    way.push((Event::AwaitingReview, Step::Verify));
    way.extend(landing().into_iter().zip([Step::Land, Step::Land, Step::Close]));
    way.push((Event::Closed { state: State::Done }, Step::Deploy));
    way.push((Event::Deployed, Step::Release));
    way.push((released().remove(0), Step::Claim));
    way.push((Event::Deployed, Step::Claim));
    let mut state = TicketState::default();
    for (event, next) in way {
        state.apply(event.clone());
        assert_eq!(state.next, next, "after {event:?}");
    }
    assert_eq!((state.claim, state.verified, state.landed), (None, None, Some(verified())));
}

#[test]
fn each_goal_takes_its_own_steps() {
    use Step::*;
    let all =
        [Claim, CheckOut, Plan, SetUp, Implement, Collect, Verify, Escalate, Land, Close, Deploy, Release];
    let taken = |goal: Goal| all.iter().filter_map(|next| goal.step(*next)).collect::<Vec<_>>();
    assert_eq!(taken(Goal::Worktree), all[..4]);
    assert_eq!(taken(Goal::Collected), [Collect]);
    assert_eq!(
        taken(Goal::LandedAsItIs),
        [Claim, CheckOut, Plan, SetUp, Collect, Verify, Land, Close, Deploy, Release]
    );
    assert_eq!(taken(Goal::Landed), all);
    assert_eq!(taken(Goal::TidiedUp), [Close, Release, Release]);
}

#[test]
fn the_fourth_failed_call_escalates_and_an_escalation_gives_the_tries_back() {
    let mute = || call(Outcome::Unanswered { why: "was mute".into() }, 0.25, '1');
    assert_eq!(state(&[complete(), red(), mute(), mute()]).next, Step::Implement);
    let mut last = state(&[complete(), red(), mute(), mute(), mute()]);
    assert_eq!((last.next, last.dollars()), (Step::Escalate, Some(1.0)));
    let claimed: Vec<_> = last.attempts.iter().map(|attempt| attempt.claimed.as_deref()).collect();
    assert_eq!(claimed, [Some("Said"), None, None, None]);
    last.apply(Event::Escalated { to: TicketId::new("a-2") });
    assert_eq!((last.next, last.attempts.len()), (Step::Implement, 0));
}

#[test]
fn limits_interruptions_and_a_persons_failures_use_up_no_tries() {
    let crashed = || Outcome::Crashed { why: "crashed".into(), said: vec![] };
    let logged_out = Outcome::Unavailable { why: "is logged out".into(), said: vec![], fix: None };
    let after = state(&[
        call(Outcome::UsageLimit { resets_at: None }, 0.0, '1'),
        call(Outcome::Interrupted, 0.0, '1'),
        call(logged_out, 0.0, '1'),
        call(crashed(), 0.0, '0'),
        call(Outcome::Answered(answer("blocked", &[])), 0.0, '1'),
        vec![Event::Submitted { verdict: None }],
        red(),
    ]);
    assert_eq!((after.next, after.attempts.len()), (Step::Implement, 0));
    assert_eq!(state(&[call(crashed(), 0.0, '1')]).attempts.len(), 1, "a crash half-way is a try");
}

#[test]
fn a_killed_call_keeps_its_spend_and_is_made_again_unless_a_person_puts_it_forward() {
    let killed = || call(Outcome::Interrupted, 0.5, '1')[..2].to_vec();
    let collected = || vec![Event::Collected { tip: oid('1'), trouble: None }];
    let after = state(&[killed()]);
    assert_eq!((after.next, after.dollars()), (Step::Collect, Some(0.5)));
    assert!(after.open_call.unwrap().was_ended);
    assert_eq!(state(&[killed(), collected()]).next, Step::Implement);
    assert_eq!(state(&[killed(), vec![Event::Submitted { verdict: None }], collected()]).next, Step::Verify);
}

#[test]
fn trouble_with_leftovers_goes_back_only_if_the_work_was_put_forward() {
    let with_trouble = |outcome| {
        let mut events = call(outcome, 0.0, '0');
        events[3] = Event::Collected { tip: oid('0'), trouble: Some(HandBack::no_changes("main")) };
        state(&[events])
    };
    assert_eq!(with_trouble(Outcome::Answered(answer("complete", &[]))).attempts.len(), 1);
    let interrupted = with_trouble(Outcome::Interrupted);
    assert_eq!((interrupted.hand_back, interrupted.agents_tip), (None, Some(oid('0'))));
}

#[test]
fn the_work_is_an_agents_once_one_has_committed_or_answered() {
    assert_eq!(state(&[]).agents_tip, None);
    assert_eq!(state(&[call(Outcome::Interrupted, 0.0, '0')]).agents_tip, None);
    assert_eq!(state(&[call(Outcome::Interrupted, 0.0, '1')]).agents_tip, Some(oid('1')));
    assert_eq!(
        state(&[call(Outcome::Answered(answer("complete", &[])), 0.0, '0')]).agents_tip,
        Some(oid('0'))
    );
    let from_outside = vec![
        Event::Submitted { verdict: Some(answer("complete", &[])) },
        Event::Collected { tip: oid('0'), trouble: None },
    ];
    assert_eq!(state(&[from_outside]).agents_tip, Some(oid('0')));
    assert_eq!(
        state(&[complete(), red(), vec![Event::Submitted { verdict: None }]]).agents_tip,
        Some(oid('1'))
    );
}

#[test]
fn an_agents_checks_outlive_hand_backs_and_interruptions() {
    let second = call(Outcome::Answered(answer("complete", &[("AC2", "second")])), 0.0, '2');
    let after = state(&[complete(), red(), second, red(), call(Outcome::Interrupted, 0.0, '2')]);
    let checks: Vec<_> = after.claims.unwrap().criteria.into_iter().filter_map(|claim| claim.check).collect();
    assert_eq!(checks, ["second", "first"]);
}

#[test]
fn a_pickup_starts_a_new_bill_that_includes_its_spec() {
    let consult = |role: &str| {
        vec![
            Event::Consulting { call: 2, role: role.into(), agent: "a".into() },
            Event::Consulted {
                outcome: Outcome::Interrupted,
                dollars: Some(1.0),
                tokens: None,
                seconds: 1.0,
            },
        ]
    };
    assert_eq!(state(&[complete(), landing(), released(), consult("sweep")]).dollars(), Some(1.25));
    assert_eq!(state(&[complete(), landing(), released(), picked_up()]).dollars(), None);
    let again = state(&[complete(), landing(), released(), consult(SPEC_ROLE), picked_up()]);
    assert_eq!(
        (again.dollars(), again.calls, again.claims, again.landed),
        (Some(1.0), 2, None, Some(verified()))
    );
}

#[test]
fn a_revert_waits_to_be_deployed() {
    let reverting = || vec![Event::Reverting { commit: oid('4') }];
    assert_eq!(state(&[landing(), released(), reverting()]).undeployed_revert, Some(oid('4')));
    assert_eq!(state(&[landing(), released(), reverting(), vec![Event::Deployed]]).undeployed_revert, None);
}

fn key(work: &str, check: &str) -> ReviewKey {
    let checks = BTreeMap::from([("AC1".into(), check.into())]);
    ReviewKey { subject: format!("{work} {check}"), work: Some(work.into()), checks }
}

fn reviewed(key: ReviewKey, review: serde_json::Value) -> Vec<Event> {
    let answer = Response::Given(serde_json::from_value(review).unwrap());
    vec![Event::Reviewed(ReviewRecord { key, by: "reviewer".into(), answer })]
}

fn criteria() -> [Criterion; 1] {
    [Criterion { id: "AC1".into(), text: "Rain".into(), check: None, status: Standing::Open }]
}

#[test]
fn an_objection_stands_for_its_work_whatever_the_checks_and_across_pickups() {
    let objects =
        || reviewed(key("tree", "first"), json!({"approve": false, "findings": [{"text": "Snow"}]}));
    let after = state(&[objects(), released(), picked_up()]);
    let same_work = after.reviews.of_work(&key("tree", "other"), &criteria());
    assert_eq!((same_work.objections, same_work.current), (Some(vec!["Snow".into()]), Reviewed::Pending));
    let new_work = after.reviews.of_work(&key("new tree", "first"), &criteria());
    assert_eq!((new_work.objections, new_work.has_open_objection), (None, true));

    let approved = state(&[objects(), reviewed(key("new tree", "first"), json!({"approve": true}))]);
    let new_work = approved.reviews.of_work(&key("new tree", "first"), &criteria());
    assert!(matches!(new_work.current, Reviewed::Approved { .. }) && !new_work.has_open_objection);
    assert!(approved.reviews.of_work(&key("tree", "first"), &criteria()).objections.is_some());
}

#[test]
fn a_check_that_was_not_shown_stays_so_in_a_sweep_until_it_is_replaced() {
    let doubts = |key| reviewed(key, json!({"approve": true, "unshown": ["AC1"]}));
    let is_doubted = |state: &TicketState, check| {
        state.reviews.of_landed_work(&key("later trunk", check), &criteria()).not_shown.contains_key("AC1")
    };
    let from_0_1 = ReviewKey { subject: "old".into(), work: None, checks: BTreeMap::new() };
    for review_key in [key("tree", "first"), from_0_1] {
        let landed = state(&[doubts(review_key), landing()]);
        assert!(is_doubted(&landed, "first") && !is_doubted(&landed, "other"));
    }
    let mended = reviewed(key("new tree", "first"), json!({"approve": true}));
    assert!(!is_doubted(&state(&[doubts(key("tree", "first")), mended, landing()]), "first"));
}

#[test]
fn reviews_that_name_no_work_are_about_the_same_work_only_if_their_subject_is() {
    let key = |subject: &str| ReviewKey { subject: subject.into(), work: None, checks: BTreeMap::new() };
    let after = state(&[reviewed(key("old"), json!({"approve": false}))]);
    assert!(after.reviews.of_work(&key("old"), &criteria()).objections.is_some());
    assert_eq!(after.reviews.of_work(&key("new"), &criteria()).objections, None);
}

#[test]
fn a_criterion_is_confirmed_only_by_a_current_review_that_names_it() {
    let is_confirmed = |id: &str, check| {
        let after = state(&[reviewed(key("tree", "first"), json!({"approve": true, "confirmed": [id]}))]);
        after.reviews.of_work(&key("tree", check), &criteria()).confirmed.contains("AC1")
    };
    assert!(is_confirmed("AC1", "first"));
    assert!(!is_confirmed("AC2", "first"));
    assert!(!is_confirmed("AC1", "other"));
}

#[test]
fn a_reopened_ticket_loses_the_evidence_of_its_landing() {
    let draft = Draft {
        title: "Skip rain".into(),
        description: String::new(),
        state: State::InProgress,
        priority: 2,
        kind: Type::Task,
        parent: None,
        needs: Vec::new(),
        labels: Vec::new(),
        criteria: criteria().into(),
        blocks: None,
    };
    let open = draft.into_ticket(TicketId::new("a-1"));
    let mut proven = open.clone();
    proven.criteria[0].status = Standing::Proven;
    let landed = state(&[landing(), released()]);
    assert_eq!(landed.evidence_for(&proven), Some(&verified()));
    assert_eq!(landed.evidence_for(&open), None);
    let yet_to_land = state(&[vec![Event::Verified(Box::new(verified()))]]);
    assert_eq!(yet_to_land.evidence_for(&open), Some(&verified()));
}

#[test]
fn an_archive_says_where_each_part_of_the_work_is() {
    let commits = Archive { commits: Some("refs/kept".into()), files: None };
    let files = Archive { commits: None, files: Some("/kept".into()) };
    assert!(Archive::default().is_empty() && !commits.is_empty() && !files.is_empty());
    let both = Archive { files: files.files, ..commits };
    assert_eq!(both.to_string(), "commits and edits at refs/kept; ignored files in /kept");
}

fn issue(event: serde_json::Value) -> Vec<Event> {
    vec![Event::Issue(Box::new(serde_json::from_value(event).unwrap()))]
}

fn pull(event: serde_json::Value) -> Vec<Event> {
    vec![Event::Pull(Box::new(serde_json::from_value(event).unwrap()))]
}

fn opened() -> Vec<Event> {
    let text = json!({"number": 7, "title": "", "body": "", "url": "", "state": "OPEN", "comments": [], "labels": []});
    issue(json!({"milestone": "opened", "issue": text, "trunk_name": "origin/main", "trunk": oid('5')}))
}

fn stage_answered(stage: Stage, verdict: Option<Verdict>) -> Vec<Event> {
    let answer = StageAnswer { verdict, ..StageAnswer::default() };
    vec![Event::Issue(Box::new(IssueEvent::Answered { stage, answer }))]
}

fn issue_state(parts: &[Vec<Event>]) -> IssueState {
    *state(&[opened(), parts.concat()]).issue.unwrap()
}

#[test]
fn a_ticket_lands_on_trunk_unless_it_comes_from_an_issue() {
    assert_eq!(state(&[]).target("main"), Target::local("main", Method::Merge));
    let based = pull(json!({"milestone": "based", "trunk": oid('6')}));
    let target = state(&[opened(), picked_up(), based]).target("main");
    assert_eq!(
        target.method,
        Method::PullRequest { base: oid('6'), documents: Some("claude-work/7".into()) }
    );
    assert!(
        target.is_document("claude-work/7/Plan.md".as_ref()) && !target.is_document("claude-work/8".as_ref())
    );

    let merged = pull(json!({"milestone": "merged", "green": verified(), "work": oid('2')}));
    assert_eq!(state(&[opened(), merged.clone()]).next, Step::Close);
    assert!(state(&[opened(), released()]).issue.is_some(), "an abandoned issue keeps its pull request");
    assert!(state(&[opened(), merged, released()]).issue.is_none());
}

#[test]
fn a_fresh_start_remembers_who_pushed_what_and_asks_for_consent_again() {
    let published = state(&[
        opened(),
        pull(json!({"milestone": "agreed"})),
        pull(json!({"milestone": "pushing", "tip": oid('1')})),
        pull(json!({"milestone": "shared"})),
        opened(),
    ])
    .pull
    .unwrap();
    assert_eq!((published.tips, published.is_shared, published.is_agreed), (vec![oid('1')], true, false));
}

#[test]
fn only_a_new_plan_needs_a_new_approval() {
    let approved = || issue(json!({"milestone": "approved", "criteria": ["Rain"]}));
    assert!(issue_state(&[approved(), stage_answered(Stage::Research, None)]).is_approved);
    assert!(!issue_state(&[approved(), stage_answered(Stage::Plan, None)]).is_approved);
}

#[test]
fn only_integrate_leads_to_the_gate_and_debug_leads_back_by_default() {
    let moved = |stage| issue(json!({"milestone": "moved", "to": Position::Stage(stage)}));
    let debugging = issue_state(&[moved(Stage::Review), moved(Stage::Debug)]);
    assert_eq!(debugging.ways_from(Stage::Debug)[0], Position::Stage(Stage::Review));
    assert!(debugging.ways_from(Stage::Integrate).contains(&Position::Gate));
    assert!(!debugging.ways_from(Stage::Execute).contains(&Position::Gate));
}

#[test]
fn an_issue_counts_its_runs_and_failures_and_giving_up_gives_the_tries_back() {
    let verify = || stage_answered(Stage::Verify, None);
    let twice = issue_state(&[verify(), verify()]);
    assert_eq!((twice.runs_of(Stage::Verify), twice.runs_of(Stage::Review)), (2, 0));

    let failed = || issue(json!({"milestone": "failed"}));
    let tries = |state: TicketState| (state.attempts.len(), state.issue.unwrap().reds);
    let failing = || [opened(), complete(), red(), failed(), failed()].concat();
    assert_eq!(tries(state(&[failing()])), (1, 2));
    assert_eq!(tries(state(&[failing(), issue(json!({"milestone": "gave_up"}))])), (0, 0));
}

#[test]
fn a_hand_back_stands_until_a_stage_answers_with_a_verdict() {
    let after = |verdict| state(&[opened(), red(), stage_answered(Stage::Debug, verdict)]).hand_back;
    assert!(after(None).is_some());
    assert_eq!(after(Some(answer("complete", &[]))), None);
}
