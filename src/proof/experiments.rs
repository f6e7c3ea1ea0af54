//! Running the experiments in turn, for a merge that would land or for one that has.

use anyhow::Result;

use super::after::{self, After, Commands, Results};
use super::cache::Purpose;
use super::embedded::{Embedded, Part};
use super::layout::{Kind, Layout};
use super::result::CommandResult;
use super::trial::{Reach, Tested, Trial, TriedCriterion, TrunkTests};
use super::verifier::{Change, Verifier};
use super::{before, canary, earlier, reach, trunk_tests};
use crate::agent::Verdict;
use crate::exec::{Host, LocalFiles, Task, is_manifest};
use crate::ledger::{Candidate, EarlierCheck, Flake};
use crate::repo::{DiffSize, FileChange, Oid};
use crate::ticket::Criterion;

/// A merge that is put forward for landing.
pub struct Submission<'a> {
    pub candidate: &'a Candidate,
    /// Stands for the merge's files, apart from any that git tf writes. Failures are remembered for it.
    pub code: &'a Oid,
    /// Stands for the branch's change. Flakes are remembered for it, so that they outlast a move of trunk and a rebase.
    pub work: Oid,
    /// What differs between trunk and the merge, apart from the spec.
    pub files: Vec<FileChange>,
    pub criteria: &'a [Criterion],
    /// The spec's testable surfaces.
    pub surfaces: &'a [String],
    /// The checks that agents have named.
    pub claims: &'a Verdict,
    /// Those of Done tickets that the change could break, the most important first.
    pub earlier_checks: Vec<EarlierCheck>,
    /// Trunk is known to be red, and that is no excuse.
    pub must_turn_trunk_green: bool,
    /// A trial of the same work on an earlier trunk. What it showed of the code without the change still holds.
    pub known: Option<&'a Trial>,
    /// Called when a command has failed on the merge, before it is run again.
    pub on_failure: Option<&'a dyn Fn() -> Result<()>>,
}

impl<'a> Submission<'a> {
    fn change(&self, host: Host) -> Result<Change<'a>> {
        let change = Change::new(host, &self.candidate.trunk, &self.candidate.merge, self.files.clone())?;
        Ok(Change { work: self.work.clone(), ..change })
    }

    fn commands(&self, host: Host) -> Result<Commands<'a>> {
        let mut commands = Commands {
            recipe: Task::recipe(host.settings)?,
            persons_checks: Vec::new(),
            agents_checks: Vec::new(),
            must_turn_trunk_green: self.must_turn_trunk_green,
            on_failure: self.on_failure,
        };
        for criterion in self.criteria {
            match criterion.check {
                Some(_) => commands.persons_checks.extend(check_of(criterion, self.claims)),
                None => commands.agents_checks.extend(check_of(criterion, self.claims)),
            }
        }
        Ok(commands)
    }

    fn untested_surfaces(&self, host: Host, change: &Change) -> Result<Vec<String>> {
        if self.surfaces.is_empty() {
            return Ok(Vec::new());
        }
        change.layout.untested(host.repo, &self.candidate.tree, self.surfaces)
    }
}

/// Runs all the experiments on a submission, up to the first command that fails on the merge.
pub fn test(verifier: Verifier, submission: Submission) -> Result<Tested> {
    let Submission { candidate, code, criteria, claims, .. } = submission;
    let host = verifier.host();
    let change = submission.change(host)?;
    let untested = submission.untested_surfaces(host, &change)?;
    if !untested.is_empty() {
        return Ok(Tested::LacksTests(untested));
    }
    let commands = submission.commands(host)?;
    let passes = match after::run(verifier, candidate, code, &change, &commands)? {
        After::AllPass(results) => results,
        After::Stopped(tested) => return Ok(tested),
    };
    let mut trial = trial_from(host, &passes, Vec::new(), criteria, claims);
    trial.doubts.extend(doubt_about_copied_dependencies(host, &change)?);
    trial.size = host.repo.diff_size(change.from, change.to)?;
    if !criteria.is_empty() {
        trial.trunk_tests = trunk_tests::run(verifier, &change, &passes[0], &commands.persons_checks)?;
        trial.broken_checks = earlier::run(verifier, &change, &submission.earlier_checks, &passes)?;
        trial.reach = reach::of(verifier, &change, &passes[0], &trial.trunk_tests)?;
        if let Some(known) = submission.known.filter(|known| known.plain_criteria() == criteria) {
            for (tried, earlier) in trial.criteria.iter_mut().zip(&known.criteria) {
                tried.before = earlier.before.clone();
                tried.canary = earlier.canary;
            }
        } else {
            before::run(verifier, &change, Some(&commands.recipe), &passes, &mut trial.criteria)?;
            canary::run(verifier, &change, &change.files, &passes, &mut trial.criteria)?;
        }
    }
    trial.flakes = verifier.cache(&change.work, Purpose::Flakes).flakes()?;
    Ok(Tested::Passed(Box::new(trial)))
}

/// Runs only the experiments with the checks, which is enough for a review. None if they cannot do without the
/// recipe, or something is wrong that [`test`] will name.
pub fn test_checks_alone(verifier: Verifier, submission: Submission) -> Result<Option<Trial>> {
    let Submission { candidate, code, criteria, claims, .. } = submission;
    let host = verifier.host();
    let change = submission.change(host)?;
    if !submission.untested_surfaces(host, &change)?.is_empty() {
        return Ok(None);
    }
    let commands = submission.commands(host)?;
    let Some(mut passes) = after::run_checks_alone(verifier, candidate, code, &change, &commands)? else {
        return Ok(None);
    };
    // Last, so that a check which is the recipe itself keeps its real result.
    passes.push(CommandResult::supposed(commands.recipe.clone()));
    let mut trial = Trial { is_supposed: true, ..trial_from(host, &passes, Vec::new(), criteria, claims) };
    trial.recipe = CommandResult::supposed(commands.recipe.clone());
    if !criteria.is_empty() {
        trial.trunk_tests = trunk_tests::touched(host.repo, &change, &commands.recipe)?;
        trial.reach = reach::at_best(verifier, &change)?;
        before::run(verifier, &change, None, &passes, &mut trial.criteria)?;
        canary::run(verifier, &change, &change.files, &passes, &mut trial.criteria)?;
    }
    trial.flakes = verifier.cache(&change.work, Purpose::Flakes).flakes()?;
    Ok(Some(trial))
}

/// With no setup command, the user's own dependency folders stand in, and they do not follow a changed manifest.
fn doubt_about_copied_dependencies(host: Host, change: &Change) -> Result<Option<String>> {
    if host.settings.setup.is_some() || !change.files.iter().any(|file| is_manifest(&file.path)) {
        return Ok(None);
    }
    let Some(user_checkout) = host.repo.user_checkout(&host.settings.trunk)? else { return Ok(None) };
    for folder in LocalFiles::of(host, &user_checkout)?.dependencies {
        let is_its_manifest =
            |file: &&FileChange| is_manifest(&file.path) && file.path.parent() == folder.parent();
        if let Some(manifest) = change.files.iter().find(is_its_manifest) {
            let (manifest, folder) = (manifest.path.display(), folder.display());
            return Ok(Some(format!(
                "it changed {manifest}, and with no setup command it was tested with a copy of your {folder}"
            )));
        }
    }
    Ok(None)
}

/// Tries the criteria of a past `landing` on today's `trunk`.
pub fn retest(
    verifier: Verifier,
    landing: &Candidate,
    trunk: &Oid,
    criteria: &[Criterion],
    claims: &Verdict,
) -> Result<Tested> {
    let host = verifier.host();
    let Results { results, flakes } = results_on_trunk(verifier, trunk, criteria, claims)?;
    if let Some(failure) = results.iter().find(|result| !result.passed()) {
        return Ok(Tested::Failed(failure.clone()));
    }
    let change = Change::new(host, &landing.trunk, trunk, host.repo.changes(&landing.trunk, trunk)?)?;
    let own_files = host.repo.changes(&landing.trunk, &landing.merge)?;
    let mut trial = trial_from(verifier.host(), &results, flakes, criteria, claims);
    trial.size = host.repo.diff_size(&landing.trunk, &landing.merge)?;
    before::run(verifier, &change, Some(&results[0].task), &results, &mut trial.criteria)?;
    canary::run(verifier, &change, &own_files, &results, &mut trial.criteria)?;
    Ok(Tested::Passed(Box::new(trial)))
}

/// Runs a person's checks on `trunk`, for a ticket that git tf did not land and that so has no "before".
pub fn test_landed_elsewhere(verifier: Verifier, trunk: &Oid, criteria: &[Criterion]) -> Result<Tested> {
    let claims = Verdict::bare();
    let Results { results, flakes } = results_on_trunk(verifier, trunk, criteria, &claims)?;
    Ok(match results.iter().find(|result| !result.passed()) {
        Some(failure) => Tested::Failed(failure.clone()),
        None => Tested::Passed(Box::new(trial_from(verifier.host(), &results, flakes, criteria, &claims))),
    })
}

/// Whether any test code differs between two commits.
pub fn tests_differ(Host { repo, settings, .. }: Host, from: &Oid, to: &Oid) -> Result<bool> {
    let layout = Layout::of(settings)?;
    for FileChange { path, .. } in repo.changes(from, to)? {
        if layout.kind(&path) == Kind::Test {
            return Ok(true);
        }
        if Embedded::of(&path) == Some(Embedded::Rust) {
            let old = repo.read_text(from, &path)?;
            let new = repo.read_text(to, &path)?;
            if Embedded::Rust.graft(Part::TestCode, &old, &new).is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn results_on_trunk(
    verifier: Verifier,
    trunk: &Oid,
    criteria: &[Criterion],
    claims: &Verdict,
) -> Result<Results> {
    let checks: Vec<_> = criteria.iter().filter_map(|criterion| check_of(criterion, claims)).collect();
    after::run_on_trunk(verifier, trunk, &checks)
}

/// The person's check, or else the agent's.
fn check_of(criterion: &Criterion, claims: &Verdict) -> Option<Task> {
    let command = criterion.check.clone().or_else(|| claims.claim_about(criterion)?.check.clone())?;
    if command.trim().is_empty() { None } else { Some(Task::check(criterion, command)) }
}

/// A trial that knows only `passes`, of which the first is the recipe's.
fn trial_from(
    host: Host,
    passes: &[CommandResult],
    flakes: Vec<Flake>,
    criteria: &[Criterion],
    claims: &Verdict,
) -> Trial {
    let mut tried = Vec::new();
    for criterion in criteria {
        let after = check_of(criterion, claims).and_then(|task| {
            let result = passes.iter().find(|result| result.task.command == task.command)?;
            Some(result.clone().for_task(&task))
        });
        let manual = claims.claim_about(criterion).and_then(|claim| claim.manual.clone());
        tried.push(TriedCriterion {
            criterion: criterion.clone(),
            after,
            before: None,
            canary: None,
            manual,
        });
    }
    Trial {
        recipe: passes[0].clone(),
        criteria: tried,
        trunk_tests: TrunkTests::default(),
        broken_checks: Vec::new(),
        reach: Reach::Code,
        flakes,
        doubts: Vec::new(),
        size: DiffSize::default(),
        sandbox: host.settings.sandbox.level(),
        is_supposed: false,
    }
}
