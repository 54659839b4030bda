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

-- One commit. This is a function and not one statement because a statement takes its snapshot before it waits
-- for a lock: an old owner's write would pass its fence, wait for the takeover, and land after it.
-- Here each statement that follows the locks sees all that their last holder stored.
create function apply_commit(
    p_id uuid, p_case uuid, p_clock bigint,
    p_held uuid, p_held_epoch integer, p_lapsed uuid, p_lapsed_epoch integer,
    p_version integer, p_revision integer, p_from bigint, p_until bigint,
    p_raises_version boolean, p_rows jsonb,
    out o_at bigint, out o_refusal text, out o_revision integer)
language plpgsql as $$
declare
    v_version integer;
    v_now     timestamptz;
begin
    -- Locks, always in this order: the case, the Run that is being claimed, the present deployment.
    loop
        select version into v_version from cases where id = p_case for update;
        exit when found;
        -- A new case has no row to lock yet. A rival that creates the same one waits here.
        insert into cases values (p_case, 0) on conflict do nothing;
    end loop;
    if p_lapsed is not null then
        -- A renewal locks Runs, not cases.
        perform from runs where id = p_lapsed for no key update;
    end if;
    if p_revision is null then
        select revision into o_revision from present;
    else
        select revision into o_revision from present for share;
    end if;

    select micros(decided_at), refusal into o_at, o_refusal from commits where id = p_id;
    if not found then
        v_now := clock(p_clock);
        o_at := micros(v_now);
        if p_held is not null and not exists (
            select from runs where id = p_held and case_id = p_case and epoch = p_held_epoch and owner_id is not null
        ) then
            o_refusal := 'fenced';
        elsif p_lapsed is not null and not exists (
            select from runs
            where id = p_lapsed and case_id = p_case and epoch = p_lapsed_epoch and lease_until <= v_now
        ) then
            o_refusal := 'not-claimable';
        elsif p_version <> v_version then
            o_refusal := 'case-changed';
        elsif p_revision <> o_revision then
            o_refusal := 'redeployed';
        elsif o_at < p_from or o_at >= p_until then
            o_refusal := 'outside-window';
        else
            perform store_rows(p_case, v_now, p_rows);
            if v_version = 0 and not exists (select from runs where case_id = p_case) then
                raise integrity_constraint_violation using message = format('case %s has no Run', p_case);
            end if;
            if p_raises_version then
                update cases set version = version + 1 where id = p_case returning version into v_version;
            end if;
        end if;
        insert into commits values (p_id, p_case, v_now, o_refusal);
    end if;
    if v_version = 0 then
        delete from cases where id = p_case and version = 0;
    end if;
end $$;
