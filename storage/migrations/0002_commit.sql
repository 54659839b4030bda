create function add_memory(r jsonb, p_now timestamptz) returns void
language sql as $$
    insert into memories values (
        (r ->> 'id')::uuid, r ->> 'user', r ->> 'kind', (r ->> 'value')::json, r -> 'owner', (r ->> 'state')::memory_state,
        (r ->> 'expires')::bigint, p_now, (r ->> 'format')::smallint, (r ->> 'provenance')::json)
$$;

-- Stores the rows of one commit, in order. A row that the case cannot take raises an integrity error.
create function store_rows(p_case uuid, p_now timestamptz, p_rows jsonb) returns void
language plpgsql as $$
declare
    r          jsonb;
    v_kind     text;
    v_run      uuid;
    v_turn     integer;
    v_position integer;
    v_hop      integer;
    v_attempts integer;
    -- The Run whose attempts this commit has already set back to one.
    v_reset    uuid;
begin
    for i in 0 .. jsonb_array_length(p_rows) - 1 loop
        r := p_rows -> i;
        v_kind := r ->> 'row';
        v_run := r ->> 'run';
        v_turn := r ->> 'turn';
        case v_kind
        when 'conversation' then
            insert into conversations values ((r ->> 'id')::uuid, r ->> 'user', r ->> 'agent', p_now);
        when 'run' then
            v_hop := 0;
            if r ->> 'source' is not null then
                select hop + 1 into v_hop from runs where id = (r ->> 'source')::uuid and case_id = p_case;
            end if;
            insert into runs (id, case_id, hop, source_id, conversation_id, created_at, format, state, lease_until)
            select v_run, p_case, v_hop, (r ->> 'source')::uuid, c.id, p_now, (r ->> 'format')::smallint, 'running', p_now
            from conversations c
            where c.id = (r ->> 'conversation')::uuid and c.user_name = r ->> 'user' and c.agent = r ->> 'agent';
            insert into messages values (v_run, (r ->> 'message')::uuid, (r ->> 'text')::json, (r ->> 'origin')::json);
            if r ->> 'grant' is not null then
                insert into grants values (v_run, (r ->> 'revision')::integer, (r ->> 'grant')::json);
            end if;
            if r ->> 'handover' is not null then
                insert into handovers values (
                    (r ->> 'conversation')::uuid, v_run,
                    array(select jsonb_array_elements_text(r -> 'referenced')::uuid), (r ->> 'handover')::json);
            end if;
        when 'claim' then
            v_reset := null;
            update runs
            set state = 'running', owner_id = (r ->> 'owner')::uuid, epoch = epoch + 1, attempts = attempts + 1,
                lease_until = p_now + (r ->> 'lease')::bigint * interval '1 microsecond'
            where id = v_run and case_id = p_case and state in ('running', 'parked');
        when 'seal' then
            v_reset := v_run;
            insert into turns
            values (v_run, v_turn, (r ->> 'within')::json, (r ->> 'provenance')::json, (r ->> 'receipt')::json);
            insert into actions (run_id, turn, position, action)
            select v_run, v_turn, n - 1, action::json
            from jsonb_array_elements_text(r -> 'actions') with ordinality as listed (action, n);
            update runs set turns = turns + 1, attempts = 1 where id = v_run and case_id = p_case and turns = v_turn;
        when 'intent', 'ask', 'consent', 'result' then
            if v_reset is distinct from v_run then
                -- It is null, and matches no action, if the Run is not of this case.
                select id, attempts into v_reset, v_attempts from runs where id = v_run and case_id = p_case;
                if v_attempts <> 1 then
                    update runs set attempts = 1 where id = v_run;
                end if;
            end if;
            v_position := r ->> 'position';
            case v_kind
            when 'intent' then
                update actions set write_key = (r ->> 'key')::uuid
                where (run_id, turn, position) = (v_reset, v_turn, v_position) and write_key is null;
            when 'ask' then
                update actions set interaction_id = (r ->> 'interaction')::uuid, confirmation = (r ->> 'confirmation')::json
                where (run_id, turn, position) = (v_reset, v_turn, v_position) and interaction_id is null;
            when 'consent' then
                update actions set consent = (r ->> 'consent')::json
                where (run_id, turn, position) = (v_reset, v_turn, v_position) and consent is null;
            else
                update actions set outcome = (r ->> 'outcome')::json, reply = (r ->> 'reply')::json
                where (run_id, turn, position) = (v_reset, v_turn, v_position) and outcome is null;
            end case;
        when 'publish' then
            insert into publications select id, (r ->> 'body')::json from runs where id = v_run and case_id = p_case;
        when 'state' then
            v_reset := null;
            update runs
            set state = (r ->> 'name')::run_state, reason = r ->> 'reason',
                owner_id = null, attempts = 0, lease_until = case when r ->> 'name' = 'running' then p_now end
            where id = v_run and case_id = p_case;
        when 'due' then
            update runs set lease_until = instant((r ->> 'at')::bigint)
            where id = v_run and case_id = p_case and state = 'parked';
        when 'remember' then
            perform add_memory(r -> 'record', p_now) from runs where id = v_run and case_id = p_case;
        when 'correct' then
            insert into corrections values (p_case, (r ->> 'by')::uuid);
        when 'erase' then
            update messages set text = '""', deleted = r ->> 'digest'
            where run_id = (select id from runs where id = v_run and case_id = p_case) and deleted is null;
        when 'retract' then
            update publications set body = (r ->> 'tombstone')::json
            where run_id = (select id from runs where id = v_run and case_id = p_case);
            update actions set action = (r ->> 'blank')::json
            where (run_id, turn, position) = (v_run, v_turn, (r ->> 'position')::integer) and found;
        end case;
        if not found then
            raise integrity_constraint_violation using message = format('case %s cannot take this %s row', p_case, v_kind);
        elsif r ->> 'outcome' = '"unknown"' then
            insert into attention select run_id, turn, position, 'outcome-unknown', p_now from actions
            where (run_id, turn, position) = (v_run, v_turn, v_position) and write_key is not null;
        elsif r ->> 'reason' in ('poisoned', 'unverifiable') then
            insert into attention values (v_run, -1, -1, r ->> 'reason', p_now) on conflict do nothing;
        end if;
    end loop;
end $$;

-- Each of these commits in turn, with a verdict for each. They come in the order of their cases.
--
-- This is a function and not one statement because a statement takes its snapshot before it waits for a lock: an old
-- owner's write would pass its fence, wait for the takeover, and land after it. Here each statement that follows the
-- locks sees all that their last holder stored.
create function apply_commits(p_clock bigint, p_commits jsonb)
returns table (o_at bigint, o_refusal text, o_revision integer)
language plpgsql as $$
declare
    c         record;
    v_version integer;
    v_now     timestamptz;
begin
    if jsonb_array_length(p_commits) > 1 then
        -- A case that stays locked must not hold up the others. After the error their sender sends each alone.
        -- That also ends the one cycle of locks: a later commit here may want a case whose holder waits behind a deploy,
        -- which waits for an earlier commit here.
        set local lock_timeout = '100ms';
    end if;
    for c in
        select * from jsonb_to_recordset(p_commits) as (
            id uuid, case_id uuid, held uuid, held_epoch integer, lapsed uuid, lapsed_epoch integer, version integer,
            revision integer, opens bigint, closes bigint, raises_version boolean, changes jsonb)
    loop
        -- A commit's locks, always in this order: the case, the Run that is being claimed, the present deployment.
        loop
            select version into v_version from cases where id = c.case_id for update;
            exit when found;
            -- A new case has no row to lock yet. A rival that creates the same one waits here.
            insert into cases values (c.case_id, 0) on conflict do nothing;
        end loop;
        if c.lapsed is not null then
            -- A renewal locks Runs, not cases.
            perform from runs where id = c.lapsed for no key update;
        end if;
        if c.revision is not null then
            lock table present in row share mode;
        end if;

        select revision, micros(decided_at), refusal, clock(p_clock) into o_revision, o_at, o_refusal, v_now
        from present left join commits on id = c.id;
        if o_at is null then
            o_at := micros(v_now);
            o_refusal := case
                when c.held is not null and not exists (
                    select from runs
                    where id = c.held and case_id = c.case_id and epoch = c.held_epoch and owner_id is not null
                ) then 'fenced'
                when c.lapsed is not null and not exists (
                    select from runs
                    where id = c.lapsed and case_id = c.case_id and epoch = c.lapsed_epoch and lease_until <= v_now
                ) then 'not-claimable'
                when c.version <> v_version then 'case-changed'
                when c.revision <> o_revision then 'redeployed'
                when o_at < c.opens or o_at >= c.closes then 'outside-window'
            end;
            if o_refusal is null then
                perform store_rows(c.case_id, v_now, c.changes);
                if v_version = 0 then
                    if not exists (select from runs where case_id = c.case_id) then
                        raise integrity_constraint_violation using message = format('case %s has no Run', c.case_id);
                    end if;
                end if;
                if c.raises_version then
                    update cases set version = version + 1 where id = c.case_id returning version into v_version;
                end if;
            end if;
            insert into commits values (c.id, c.case_id, v_now, o_refusal);
        end if;
        if v_version = 0 then
            delete from cases where id = c.case_id and version = 0;
        end if;
        return next;
    end loop;
end $$;

-- Makes a deployment the present one, once the admissions that are under way have ended. The lock is on the table and
-- not on its row, because later admissions queue behind a table's lock. They would pass a row's, for as long as they overlap.
create function deploy(p_clock bigint, p_format smallint, p_config json, p_digest text) returns integer
language plpgsql as $$
declare
    v_revision integer;
begin
    lock table present in exclusive mode;
    update present set revision = revision + 1 returning revision into v_revision;
    insert into deployments values (v_revision, p_format, p_digest, p_config, clock(p_clock));
    return v_revision;
end $$;
