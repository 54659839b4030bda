-- $1 clock, $2 Runs, $3 their epochs, $4 the lease in microseconds. Returns the leases that are still held.
-- The rows are locked in the order in which commits take their cases, and
-- each is checked again if a takeover made this statement wait.
with held as materialized (
    select r.id from runs r
    where r.id = any ($2) and (r.id, r.epoch) in (select * from unnest($2::uuid[], $3::integer[]))
      and r.owner_id is not null
    -- As one value, or a plan that is made while the table is small would walk all of the index on `case_id`.
    order by (r.case_id, r.id)
    for no key update
), renewed as (
    update runs set lease_until = clock($1) + $4::bigint * interval '1 microsecond'
    where id = any (array(select id from held))
    returning id, epoch
)
select id, epoch from renewed order by id
