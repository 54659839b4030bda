-- $1 user, $2 the Conversation to stop before (or null), $3 limit. Newest first.
select id, agent, micros(created_at) from conversations
where user_name = $1
  and (created_at, id) < (
      case when $2::uuid is null then 'infinity' else (select created_at from conversations where id = $2 and user_name = $1) end,
      coalesce($2, 'ffffffff-ffff-ffff-ffff-ffffffffffff'))
order by created_at desc, id desc
limit $3
