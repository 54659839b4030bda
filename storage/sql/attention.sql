-- $1 whether to list what has been resolved too. Oldest first. A write is left out once the model has asked for it
-- again and its supplier has answered.
select json_build_object(
           'subject', json_build_object('run', n.run_id, 'action', case when n.turn >= 0 then json_build_array(n.turn, n.position) end),
           'reason', n.reason, 'raised', micros(n.raised_at), 'user', c.user_name, 'agent', c.agent,
           'action', a.action, 'key', a.write_key, 'finding', n.finding)::text
from attention n
join runs r on r.id = n.run_id
join conversations c on c.id = r.conversation_id
left join actions a on (a.run_id, a.turn, a.position) = (n.run_id, n.turn, n.position)
where ($1 or n.finding is null)
  and not exists (
      select from runs hop join actions again on again.run_id = hop.id
      where hop.case_id = r.case_id and again.write_key = a.write_key and again.outcome::text <> '"unknown"'
        and again.outcome::text not like '{"denied"%')
order by n.raised_at, n.run_id, n.turn, n.position
