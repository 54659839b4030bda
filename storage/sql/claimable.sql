-- $1 clock, $2 limit. The longest overdue first.
select case_id, id, epoch, (select revision from present)
from runs
where lease_until <= (select clock($1))
order by lease_until, id
limit $2
