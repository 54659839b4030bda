-- $1 clock, $2 format, $3 configuration, $4 its digest. Waits for admissions that are under way.
with next as (update present set revision = revision + 1 returning revision)
insert into deployments select revision, $2, $4, $3::json, clock($1) from next
returning revision
