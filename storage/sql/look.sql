-- $1 clock; $2 Conversation, $3 the Run to stop before (or null) and $4 the limit of a page of History;
-- $5 the Conversation whose handover is wanted; $6 named Runs; $7 the user whose Memory is wanted, $8 with candidates.
with handed as (select body, run_ids from handovers where conversation_id = $5)
select micros(clock($1)),
       (select json_agg(body order by created_at, id)::text from (
            select * from exchanges
            where conversation_id = $2
              and (created_at, id) < (
                  case when $3::uuid is null then 'infinity' else (select created_at from runs where id = $3) end,
                  coalesce($3, 'ffffffff-ffff-ffff-ffff-ffffffffffff'))
            order by created_at desc, id desc
            limit $4) page),
       (select body::text from handed),
       (select json_agg(body order by created_at, id)::text from exchanges
        where id = any ($6::uuid[] || (select run_ids from handed))),
       (select json_agg(memory_json(m) order by created_at, id)::text from memories m
        where user_name = $7 and state <> 'forgotten' and (state = 'confirmed' or $8))
