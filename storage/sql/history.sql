-- $1 Conversation, $2 the Run to stop before (or null), $3 limit. Newest first.
select json_build_object(
           'run', r.id,
           'message', (select json_build_object('id', id, 'text', text, 'origin', origin) from messages where run_id = r.id),
           'state', json_build_object('name', r.state, 'reason', r.reason),
           'publication', (select body from publications where run_id = r.id))::text
from runs r
where r.conversation_id = $1
  and (r.created_at, r.id) < (
      case when $2::uuid is null then 'infinity' else (select created_at from runs where id = $2) end,
      coalesce($2, 'ffffffff-ffff-ffff-ffff-ffffffffffff'))
order by r.created_at desc, r.id desc
limit $3
