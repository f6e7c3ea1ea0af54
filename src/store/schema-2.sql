-- The branch that the ticket lands on. Null for one that was picked up to land on trunk, whichever that is.
ALTER TABLE workspaces ADD COLUMN base TEXT;

-- Any ticket can have a pull request, so these are no longer events of an issue.
UPDATE journal SET event = json_set(event, '$.event', 'pull')
WHERE event ->> 'event' = 'issue'
  AND event ->> 'milestone' IN
      ('based', 'agreed', 'pushing', 'shared', 'drafted', 'commented', 'ready', 'withdrawn', 'merged');
