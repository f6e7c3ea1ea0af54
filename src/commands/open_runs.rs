//! The runs that are going, or that can be carried on.

use anyhow::Result;

use crate::error::Kind;
use crate::project::Project;
use crate::queue;
use crate::runs::{Ending, Route, RunRecord};
use crate::store::Runs;

/// Newest first. A later run takes over from an earlier one of its route.
pub fn open_runs(project: &Project) -> Result<Vec<RunRecord>> {
    let mut open = Vec::new();
    let mut seen_routes = Vec::new();
    for record in RunRecord::read(&project.store, Runs::UnendedOrLast)? {
        let is_last_of_route = !seen_routes.contains(&record.route);
        seen_routes.push(record.route.clone());
        if record.holder(&project.store).is_some() || (is_last_of_route && has_work_left(project, &record)?) {
            open.push(record);
        }
    }
    Ok(open)
}

fn has_work_left(project: &Project, record: &RunRecord) -> Result<bool> {
    let has_claims = || project.store.workspaces().map(|workspaces| !workspaces.is_empty());
    Ok(match (&record.route, &record.ending) {
        (_, Some(Ending::Finished)) => false,
        // Its ticket waits for a person, or has been dealt with.
        (Route::Ticket(_) | Route::Issue(_), Some(Ending::Stopped { why }))
            if matches!(why.kind, Kind::Refused | Kind::NeedsPerson) =>
        {
            false
        }
        (Route::Ticket(id), _) => project.store.has_workspace(id)?,
        (Route::Issue(_), _) => has_claims()?,
        (route, _) => {
            (record.is_recent() || has_claims()?) && queue::has_work(project, route, record.plan.hold)?
        }
    })
}
