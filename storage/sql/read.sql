-- $1 clock; $2 Conversation, $3 case, $4 Run, $5 interaction: whichever the query names.
with named as (
    select conversation_id, case_id from runs
    where id = coalesce($4, (select run_id from actions where interaction_id = $5))
)
select micros(clock($1)),
       (select revision from present),
       (select json_build_object('id', id, 'user', user_name, 'agent', agent)::text
        from conversations where id = coalesce($2, (select conversation_id from named))),
       (select json_build_object('id', k.id, 'version', k.version, 'corrections', (
            select coalesce(json_agg(by_case_id order by by_case_id), '[]') from corrections where case_id = k.id
        ), 'runs', (
            select json_agg(json_build_object(
                'record', json_build_object(
                    'id', r.id,
                    'conversation', (select json_build_object('id', id, 'user', user_name, 'agent', agent)
                                     from conversations where id = r.conversation_id),
                    'message', (select json_build_object('id', id, 'text', text, 'origin', origin, 'deleted', deleted)
                                from messages where run_id = r.id),
                    'source', r.source_id,
                    'handover', (select body from handovers where run_id = r.id),
                    'grant', (select body from grants where run_id = r.id)),
                'state', json_build_object('name', r.state, 'reason', r.reason),
                'epoch', r.epoch,
                'owner', r.owner_id,
                'attempts', r.attempts,
                'turns', (
                    select coalesce(json_agg(json_build_object(
                        'within', t.delegation, 'provenance', t.provenance, 'receipt', t.receipt, 'slots', (
                        select coalesce(json_agg(json_build_object(
                            'action', a.action, 'intent', a.write_key,
                            'interaction', a.interaction_id, 'confirmation', a.confirmation, 'consent', a.consent,
                            'outcome', a.outcome) order by a.position), '[]')
                        from actions a where a.run_id = t.run_id and a.turn = t.turn)) order by t.turn), '[]')
                    from turns t where t.run_id = r.id),
                'publication', (select body from publications where run_id = r.id)) order by r.hop)
            from runs r where r.case_id = k.id))::text
        from cases k where k.id = coalesce($3, (select case_id from named)))
