create function add_memory(r jsonb, p_now timestamptz) returns void
language sql as $$
    insert into memories values (
        (r ->> 'id')::uuid, r ->> 'user', r ->> 'kind', (r ->> 'value')::json, r -> 'owner', (r ->> 'state')::memory_state,
        (r ->> 'expires')::bigint, p_now, (r ->> 'format')::smallint, (r ->> 'provenance')::json)
$$;

-- Stores the rows of one commit, in order, and says whether one of them made a Run. A row that the case cannot take
-- raises an integrity error. `p_reset` is a Run of this case whose attempts are known to be one, or null.
create function store_rows(p_case uuid, p_now timestamptz, p_rows jsonb, p_reset uuid) returns boolean
language plpgsql as $$
declare
    r          jsonb;
    v_kind     text;
    v_run      uuid;
    v_turn     integer;
    v_position integer;
    v_hop      integer;
    v_attempts integer;
    -- The claim that follows a new Run. The Run is inserted with it, since an update would index and check it again.
    v_claim    jsonb;
begin
    for i in 0 .. jsonb_array_length(p_rows) - 1 loop
        if v_claim is not null then
            v_claim := null;
            continue;
        end if;
        r := p_rows -> i;
        v_kind := r ->> 'row';
        v_run := r ->> 'run';
        v_turn := r ->> 'turn';
        v_position := r ->> 'position';
        if v_kind in ('seal', 'intent', 'ask', 'consent', 'result') and p_reset is distinct from v_run then
            -- It is null, and so fits nothing below, if the Run is not of this case.
            select id, attempts into p_reset, v_attempts from runs where id = v_run and case_id = p_case;
            if v_attempts <> 1 then
                update runs set attempts = 1 where id = v_run;
            end if;
        end if;
        case v_kind
        when 'conversation' then
            insert into conversations values ((r ->> 'id')::uuid, r ->> 'user', r ->> 'agent', p_now);
        when 'run' then
            v_hop := 0;
            if r ->> 'source' is not null then
                select hop + 1 into v_hop from runs where id = (r ->> 'source')::uuid and case_id = p_case;
            end if;
            if p_rows -> (i + 1) ->> 'row' = 'claim' and p_rows -> (i + 1) -> 'run' = r -> 'run' then
                v_claim := p_rows -> (i + 1);
            end if;
            insert into runs (
                id, case_id, hop, source_id, conversation_id, created_at, format, state,
                owner_id, epoch, attempts, lease_until)
            select v_run, p_case, v_hop, (r ->> 'source')::uuid, c.id, p_now, (r ->> 'format')::smallint, 'running',
                   (v_claim ->> 'owner')::uuid, num_nonnulls(v_claim), num_nonnulls(v_claim),
                   p_now + coalesce((v_claim ->> 'lease')::bigint, 0) * interval '1 microsecond'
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
            p_reset := null;
            update runs
            set state = 'running', owner_id = (r ->> 'owner')::uuid, epoch = epoch + 1, attempts = attempts + 1,
                lease_until = p_now + (r ->> 'lease')::bigint * interval '1 microsecond'
            where id = v_run and case_id = p_case and state in ('running', 'parked');
        when 'seal' then
            with listed as (
                insert into actions (run_id, turn, position, action)
                select p_reset, v_turn, n - 1, action::json
                from jsonb_array_elements_text(r -> 'actions') with ordinality as listed (action, n))
            insert into turns
            select p_reset, v_turn, (r ->> 'within')::json, (r ->> 'provenance')::json, (r ->> 'receipt')::json
            where v_turn = 0 or exists (select from turns where (run_id, turn) = (p_reset, v_turn - 1));
        when 'intent' then
            update actions set write_key = (r ->> 'key')::uuid
            where (run_id, turn, position) = (p_reset, v_turn, v_position) and write_key is null;
        when 'ask' then
            update actions set interaction_id = (r ->> 'interaction')::uuid, confirmation = (r ->> 'confirmation')::json
            where (run_id, turn, position) = (p_reset, v_turn, v_position) and interaction_id is null;
        when 'consent' then
            update actions set consent = (r ->> 'consent')::json
            where (run_id, turn, position) = (p_reset, v_turn, v_position) and consent is null;
        when 'result' then
            update actions set outcome = (r ->> 'outcome')::json, reply = (r ->> 'reply')::json
            where (run_id, turn, position) = (p_reset, v_turn, v_position) and outcome is null;
        when 'publish' then
            insert into publications select id, (r ->> 'body')::json from runs where id = v_run and case_id = p_case;
        when 'state' then
            p_reset := null;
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
    return v_hop is not null;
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
    c           record;
    v_version   integer;
    v_now       timestamptz;
    -- Of the held Run. Null if it is not held.
    v_attempts  integer;
    v_is_stored boolean;
    v_made_run  boolean;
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
        -- The case is locked by raising its version, which is set back if nothing is stored.
        update cases set version = version + c.raises_version::integer where id = c.case_id
        returning version - c.raises_version::integer into v_version;
        if not found then
            -- A rival that creates the same case waits here.
            insert into cases values (c.case_id, c.raises_version::integer)
            on conflict (id) do update set version = cases.version + excluded.version
            returning version - c.raises_version::integer into v_version;
        end if;
        if c.lapsed is not null then
            -- A renewal locks Runs, not cases.
            perform from runs where id = c.lapsed for no key update;
        end if;
        if c.revision is not null then
            lock table present in row share mode;
        end if;

        select revision, micros(decided_at), refusal, clock(p_clock), attempts
        into o_revision, o_at, o_refusal, v_now, v_attempts
        from present
        left join commits on commits.id = c.id
        left join runs on (runs.id, runs.case_id, epoch) = (c.held, c.case_id, c.held_epoch) and owner_id is not null;
        v_is_stored := false;
        if o_at is null then
            o_at := micros(v_now);
            if c.held is not null and v_attempts is null then
                o_refusal := 'fenced';
            elsif c.lapsed is not null then
                select 'not-claimable' into o_refusal where not exists (
                    select from runs
                    where (id, case_id, epoch) = (c.lapsed, c.case_id, c.lapsed_epoch) and lease_until <= v_now);
            end if;
            o_refusal := coalesce(o_refusal, case
                when c.version <> v_version then 'case-changed'
                when c.revision <> o_revision then 'redeployed'
                when o_at < c.opens or o_at >= c.closes then 'outside-window'
            end);
            v_is_stored := o_refusal is null;
            if v_is_stored then
                v_made_run := store_rows(c.case_id, v_now, c.changes, case v_attempts when 1 then c.held end);
                if v_version = 0 and not v_made_run then
                    raise integrity_constraint_violation using message = format('case %s has no Run', c.case_id);
                end if;
            end if;
            insert into commits values (c.id, c.case_id, v_now, o_refusal);
        end if;
        if not v_is_stored then
            update cases set version = v_version where id = c.case_id;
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
