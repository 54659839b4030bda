SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA handsim;
CREATE TYPE handsim.memory_state AS ENUM (
    'candidate',
    'confirmed',
    'forgotten'
);
CREATE TYPE handsim.run_state AS ENUM (
    'running',
    'parked',
    'handed-off',
    'published',
    'refused',
    'cancelled',
    'failed'
);
CREATE FUNCTION handsim.add_memory(r jsonb, p_now timestamp with time zone) RETURNS void
    LANGUAGE sql
    AS $$
    insert into memories values (
        (r ->> 'id')::uuid, r ->> 'user', r ->> 'kind', (r ->> 'value')::json, r -> 'owner', (r ->> 'state')::memory_state,
        (r ->> 'expires')::bigint, p_now, (r ->> 'format')::smallint, (r ->> 'provenance')::json)
$$;
CREATE FUNCTION handsim.amend_memory(p_user text, p_id uuid, p_keep boolean, p_clock bigint) RETURNS text
    LANGUAGE plpgsql
    AS $$
declare
    v memories;
begin
    -- Two candidates of one kind may be kept at once. The second waits here, and then replaces the first.
    perform from memories
    where user_name = p_user and state <> 'forgotten' and kind = (select kind from memories where id = p_id)
    order by id for no key update;
    select * into v from memories where id = p_id and user_name = p_user;
    if not found then
        return null;
    elsif not p_keep or (v.state = 'candidate' and v.expires_micros <= micros(clock(p_clock))) then
        update memories set state = 'forgotten', value = '""' where id = p_id;
    elsif v.state = 'candidate' then
        update memories set state = 'forgotten', value = '""'
        where user_name = p_user and state = 'confirmed' and kind = v.kind
          and (owner = v.owner or (v.owner = '"global"' and kind in ('language', 'verbosity')));
        update memories set state = 'confirmed' where id = p_id;
    end if;
    return (select memory_json(m) from memories m where id = p_id);
end $$;
CREATE FUNCTION handsim.apply_commits(p_clock bigint, p_commits jsonb) RETURNS TABLE(o_at bigint, o_refusal text, o_revision integer)
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION handsim.clock(given bigint) RETURNS timestamp with time zone
    LANGUAGE sql
    AS $$ select coalesce(instant(given), clock_timestamp()) $$;
CREATE FUNCTION handsim.deploy(p_clock bigint, p_format smallint, p_config json, p_digest text) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    v_revision integer;
begin
    lock table present in exclusive mode;
    update present set revision = revision + 1 returning revision into v_revision;
    insert into deployments values (v_revision, p_format, p_digest, p_config, clock(p_clock));
    return v_revision;
end $$;
CREATE FUNCTION handsim.import_memory(p_record jsonb, p_clock bigint) RETURNS text
    LANGUAGE plpgsql
    AS $$
begin
    begin
        perform add_memory(p_record, clock(p_clock));
    exception when unique_violation then
        null;
    end;
    return (select memory_json(m) from memories m where id = (p_record ->> 'id')::uuid);
end $$;
CREATE FUNCTION handsim.instant(micros bigint) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$ select timestamptz 'epoch' + micros * interval '1 microsecond' $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE handsim.memories (
    id uuid NOT NULL,
    user_name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    value json NOT NULL,
    owner jsonb NOT NULL,
    state handsim.memory_state NOT NULL,
    expires_micros bigint,
    created_at timestamp with time zone NOT NULL,
    format smallint NOT NULL,
    provenance json NOT NULL
);
CREATE FUNCTION handsim.memory_json(m handsim.memories) RETURNS json
    LANGUAGE sql STABLE
    AS $$
    select json_build_object(
        'id', m.id, 'user', m.user_name, 'kind', m.kind, 'value', m.value, 'owner', m.owner, 'state', m.state,
        'expires', m.expires_micros, 'provenance', m.provenance)
$$;
CREATE FUNCTION handsim.micros(instant timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$ select (extract(epoch from instant) * 1000000)::bigint $$;
CREATE FUNCTION handsim.store_rows(p_case uuid, p_now timestamp with time zone, p_rows jsonb, p_reset uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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
CREATE TABLE handsim._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE handsim.actions (
    run_id uuid NOT NULL,
    turn integer NOT NULL,
    "position" integer NOT NULL,
    action json NOT NULL,
    write_key uuid,
    interaction_id uuid,
    confirmation json,
    consent json,
    outcome json,
    reply json
);
CREATE TABLE handsim.attention (
    run_id uuid NOT NULL,
    turn integer NOT NULL,
    "position" integer NOT NULL,
    reason text NOT NULL,
    raised_at timestamp with time zone NOT NULL,
    finding json,
    resolved_at timestamp with time zone
);
CREATE TABLE handsim.cases (
    id uuid NOT NULL,
    version integer NOT NULL
);
CREATE TABLE handsim.commits (
    id uuid NOT NULL,
    case_id uuid NOT NULL,
    decided_at timestamp with time zone NOT NULL,
    refusal text
);
CREATE TABLE handsim.conversations (
    id uuid NOT NULL,
    user_name text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE handsim.corrections (
    case_id uuid NOT NULL,
    by_case_id uuid NOT NULL
);
CREATE TABLE handsim.deployments (
    revision integer NOT NULL,
    format smallint NOT NULL,
    digest text NOT NULL,
    config json NOT NULL,
    deployed_at timestamp with time zone NOT NULL
)
WITH (toast_tuple_target='8160');
CREATE TABLE handsim.messages (
    run_id uuid NOT NULL,
    id uuid NOT NULL,
    text json NOT NULL,
    origin json NOT NULL,
    deleted text
);
CREATE TABLE handsim.publications (
    run_id uuid NOT NULL,
    body json NOT NULL
);
CREATE TABLE handsim.runs (
    id uuid NOT NULL,
    case_id uuid NOT NULL,
    hop integer NOT NULL,
    source_id uuid,
    conversation_id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    format smallint NOT NULL,
    state handsim.run_state NOT NULL,
    reason text,
    epoch integer DEFAULT 0 NOT NULL,
    owner_id uuid,
    lease_until timestamp with time zone,
    attempts integer DEFAULT 0 NOT NULL,
    CONSTRAINT runs_check CHECK (((owner_id IS NULL) OR (state = 'running'::handsim.run_state)))
);
CREATE VIEW handsim.exchanges AS
 SELECT r.id,
    r.conversation_id,
    r.created_at,
    json_build_object('run', r.id, 'conversation', r.conversation_id, 'message', ( SELECT json_build_object('id', messages.id, 'text', messages.text, 'origin', messages.origin, 'deleted', messages.deleted) AS json_build_object
           FROM handsim.messages
          WHERE (messages.run_id = r.id)), 'replies', ( SELECT COALESCE(json_agg(json_build_array(json_build_object('run', actions.run_id, 'turn', actions.turn, 'position', actions."position"), actions.reply) ORDER BY actions.turn, actions."position"), '[]'::json) AS "coalesce"
           FROM handsim.actions
          WHERE ((actions.run_id = r.id) AND (actions.reply IS NOT NULL))), 'state', json_build_object('name', r.state, 'reason', r.reason), 'publication', ( SELECT publications.body
           FROM handsim.publications
          WHERE (publications.run_id = r.id))) AS body
   FROM handsim.runs r;
CREATE TABLE handsim.grants (
    run_id uuid NOT NULL,
    revision integer NOT NULL,
    body json NOT NULL
)
WITH (toast_tuple_target='8160');
CREATE TABLE handsim.handovers (
    conversation_id uuid NOT NULL,
    run_id uuid NOT NULL,
    run_ids uuid[] NOT NULL,
    body json NOT NULL
);
CREATE TABLE handsim.present (
    only_row boolean DEFAULT true NOT NULL,
    revision integer NOT NULL,
    CONSTRAINT present_only_row_check CHECK (only_row)
);
CREATE TABLE handsim.turns (
    run_id uuid NOT NULL,
    turn integer NOT NULL,
    delegation json,
    provenance json NOT NULL,
    receipt json NOT NULL
);
INSERT INTO handsim._sqlx_migrations VALUES (1, 'schema', '2027-01-08 12:54:45.813015+00', true, '\x6e81360492cc867848fcef8064d0e492a2de2dec51d40be977c689f65ecb221625e0baf5f6948090c44a806d6eb2bc93', 30685239);
INSERT INTO handsim._sqlx_migrations VALUES (2, 'commit', '2027-01-08 12:54:45.844319+00', true, '\xf757b86ee31d5bc4377bd453f4a39f5a73531a0da707b8bd827bed4991640cd5e0383e5923249c2560af07e2877255de', 3708755);
INSERT INTO handsim._sqlx_migrations VALUES (3, 'memory', '2027-01-08 12:54:45.848169+00', true, '\x5e5cb6590a6ae1965312f311ef2983ee4f673817448493e3a16fe35a7d8953d7e4fecd1a0f4b14f75ef6de8751a454d5', 644929);
INSERT INTO handsim.actions VALUES ('85bea62f-f504-8383-9633-2add40be57b3', 0, 0, '{"call_id":"same","kind":{"handoff":{"to":"private-cn","context":null,"select":[],"reason":"routed","note":null,"sources":null}}}', NULL, NULL, NULL, NULL, '{"handed-off":"df2bee79-cc01-8fb6-b1c9-22c3f52ee5ae"}', NULL);
INSERT INTO handsim.actions VALUES ('df2bee79-cc01-8fb6-b1c9-22c3f52ee5ae', 0, 0, '{"call_id":"same","kind":{"ask":{"question":"Over what horizon?"}}}', NULL, '8b5d76ac-d1d2-82bb-b4b9-9690cbf751ba', NULL, NULL, NULL, NULL);
INSERT INTO handsim.cases VALUES ('85bea62f-f504-8383-9633-2add40be57b3', 4);
INSERT INTO handsim.commits VALUES ('01a2f55d-a985-7531-a2db-31c01d0db787', '85bea62f-f504-8383-9633-2add40be57b3', '2027-01-08 12:54:45.898867+00', NULL);
INSERT INTO handsim.commits VALUES ('01a2f55d-a999-77a8-b84d-6798bfc4cac3', '85bea62f-f504-8383-9633-2add40be57b3', '2027-01-08 12:54:45.91399+00', NULL);
INSERT INTO handsim.commits VALUES ('01a2f55d-a9a1-73d7-89f2-63cd3d1b4d80', '85bea62f-f504-8383-9633-2add40be57b3', '2027-01-08 12:54:45.924078+00', NULL);
INSERT INTO handsim.commits VALUES ('01a2f55d-a9aa-7201-9a03-dd01cd9452a7', '85bea62f-f504-8383-9633-2add40be57b3', '2027-01-08 12:54:45.93114+00', NULL);
INSERT INTO handsim.conversations VALUES ('855cff4c-d6ff-8000-9806-f98119c96c30', 'alice', 'fund-cn', '2027-01-08 12:54:45.890014+00');
INSERT INTO handsim.conversations VALUES ('d771b5c6-b3e9-888e-a1ec-3d2b93f776bb', 'alice', 'private-cn', '2027-01-08 12:54:45.924078+00');
INSERT INTO handsim.deployments VALUES (1, 1, '587ea4e46c357f93a462700da33b1f61b277a1f3d4583a44067fb6db19f0a241', '{"default_agent":"fund-cn","agents":{"fund-cn":{"operator":"entity-a","domain":"public-fund","prompt":"You research public funds from their profiles and NAV history.","about":"","entry":false,"tools":["public_fund__get_fund_profile","public_fund__get_nav_history"],"knowledge":[],"skills":[],"experts":[],"eligibility":false,"memory":{"read":["risk"],"write":["risk"]},"budget":{"turns":16,"hops":4,"input_tokens":8000},"handoff":{"insurance-cn":{"context":"isolated","inherit":false,"package":false,"confirm":false},"private-cn":{"context":"selective","inherit":false,"package":false,"confirm":false}}},"insurance-cn":{"operator":"entity-c","domain":"insurance","prompt":"You explain insurance products.","about":"","entry":false,"tools":[],"knowledge":[],"skills":[],"experts":[],"eligibility":false,"memory":{"read":[],"write":[]},"budget":{"turns":16,"hops":4,"input_tokens":8000},"handoff":{}},"private-cn":{"operator":"entity-a","domain":"private","prompt":"You research private funds for eligible investors.","about":"","entry":true,"tools":["public_fund__get_fund_profile","public_fund__get_nav_history","private_fund__list_holdings","private_fund__request_prospectus"],"knowledge":[],"skills":[],"experts":[],"eligibility":true,"memory":{"read":[],"write":[]},"budget":{"turns":16,"hops":4,"input_tokens":8000},"handoff":{}}},"skills":{},"experts":{},"sources":{"private_fund":{"operator":"entity-a","readers":["private-cn"],"takes_text":false,"accepts":[],"receives":["user"],"tools":{"list_holdings":{"about":"","effect":"read","timeout":"30s","personal_data":true,"arguments":{},"optional":[]},"request_prospectus":{"about":"","effect":"idempotent","timeout":"30s","personal_data":false,"arguments":{"fund":{"enum":["SYN-PRIVATE-GAMMA"]}},"optional":[]}}},"public_fund":{"operator":"entity-a","readers":["fund-cn","private-cn"],"takes_text":false,"accepts":[],"receives":[],"tools":{"get_fund_profile":{"about":"","effect":"read","timeout":"30s","personal_data":false,"arguments":{"fund":{"enum":["SYN-FUND-ALPHA","SYN-FUND-BETA"]}},"optional":[]},"get_nav_history":{"about":"","effect":"read","timeout":"30s","personal_data":false,"arguments":{"from":{"format":"date","type":"string"},"fund":{"enum":["SYN-FUND-ALPHA","SYN-FUND-BETA"]},"to":{"format":"date","type":"string"}},"optional":[],"date_range":{"from":"from","to":"to","max_days":366}}}}},"knowledge":{},"limits":{"confirmation_expires":"15m","lease":"30s","attempts":5,"message_bytes":4194304}}', '2027-01-08 12:54:45.862707+00');
INSERT INTO handsim.grants VALUES ('85bea62f-f504-8383-9633-2add40be57b3', 1, '{"identity":{"user":"alice","operator":"entity-a","domain":"public-fund","agent":"fund-cn"},"scope":{"tenant":"a","clearance":0,"compartments":[]},"restrictions":{"deny_personal_data":false,"temporary":false},"sources":null,"revision":1,"manifest":{"agent":"fund-cn","operator":"entity-a","domain":"public-fund","prompt":"You research public funds from their profiles and NAV history.","gated":false,"budget":{"turns":16,"hops":4,"input_tokens":8000},"tools":{"public_fund__get_fund_profile":{"source":"public_fund","accepts":[],"receives":[],"definition":{"about":"","effect":"read","timeout":"30s","personal_data":false,"arguments":{"fund":{"enum":["SYN-FUND-ALPHA","SYN-FUND-BETA"]}},"optional":[]},"searches":false,"tokens":34},"public_fund__get_nav_history":{"source":"public_fund","accepts":[],"receives":[],"definition":{"about":"","effect":"read","timeout":"30s","personal_data":false,"arguments":{"from":{"format":"date","type":"string"},"fund":{"enum":["SYN-FUND-ALPHA","SYN-FUND-BETA"]},"to":{"format":"date","type":"string"}},"optional":[],"date_range":{"from":"from","to":"to","max_days":366}},"searches":false,"tokens":57}},"edges":{"insurance-cn":{"about":"","context":"isolated","max_context":"isolated","inherit":false,"package":false,"confirm":true,"needs_target":true},"private-cn":{"about":"","context":"selective","max_context":"selective","inherit":false,"package":false,"confirm":false,"needs_target":true}},"skills":{},"experts":{},"memory":{"read":["risk"],"write":["risk"]},"control_tokens":17,"digest":"f6e30d68a1e30728d7455498fad301961ac4f9cbc44a8f1035745aa449e9ae4d"},"evidence":null}');
INSERT INTO handsim.grants VALUES ('df2bee79-cc01-8fb6-b1c9-22c3f52ee5ae', 1, '{"identity":{"user":"alice","operator":"entity-a","domain":"private","agent":"private-cn"},"scope":{"tenant":"a","clearance":0,"compartments":[]},"restrictions":{"deny_personal_data":false,"temporary":false},"sources":null,"revision":1,"manifest":{"agent":"private-cn","operator":"entity-a","domain":"private","prompt":"You research private funds for eligible investors.","gated":true,"budget":{"turns":16,"hops":4,"input_tokens":8000},"tools":{"private_fund__list_holdings":{"source":"private_fund","accepts":[],"receives":["user"],"definition":{"about":"","effect":"read","timeout":"30s","personal_data":true,"arguments":{},"optional":[]},"searches":false,"tokens":17},"private_fund__request_prospectus":{"source":"private_fund","accepts":[],"receives":["user"],"definition":{"about":"","effect":"idempotent","timeout":"30s","personal_data":false,"arguments":{"fund":{"enum":["SYN-PRIVATE-GAMMA"]}},"optional":[]},"searches":false,"tokens":30},"public_fund__get_fund_profile":{"source":"public_fund","accepts":[],"receives":[],"definition":{"about":"","effect":"read","timeout":"30s","personal_data":false,"arguments":{"fund":{"enum":["SYN-FUND-ALPHA","SYN-FUND-BETA"]}},"optional":[]},"searches":false,"tokens":34},"public_fund__get_nav_history":{"source":"public_fund","accepts":[],"receives":[],"definition":{"about":"","effect":"read","timeout":"30s","personal_data":false,"arguments":{"from":{"format":"date","type":"string"},"fund":{"enum":["SYN-FUND-ALPHA","SYN-FUND-BETA"]},"to":{"format":"date","type":"string"}},"optional":[],"date_range":{"from":"from","to":"to","max_days":366}},"searches":false,"tokens":57}},"edges":{},"skills":{},"experts":{},"memory":{"read":[],"write":[]},"control_tokens":8,"digest":"65ef3f509deff729b1f6bb2894143b17ed72ac7ea7ca287af41617ca677699a3"},"evidence":{"revision":"e1","window":{"from":1577836800000000,"until":32472144000000000}}}');
INSERT INTO handsim.handovers VALUES ('d771b5c6-b3e9-888e-a1ec-3d2b93f776bb', 'df2bee79-cc01-8fb6-b1c9-22c3f52ee5ae', '{}', '{"mode":"selective","references":[],"package":null,"digest":"e8f3d06b1d022d3d0aea52e8258022b673779855d14154e1f7649072d15283c8"}');
INSERT INTO handsim.messages VALUES ('85bea62f-f504-8383-9633-2add40be57b3', '65039938-0780-8e9a-9450-ff264db2e059', '"Private funds."', '{"user":{"client_id":"Private funds.","target":"private-cn","restrictions":{"deny_personal_data":false,"temporary":false},"corrects":null}}', NULL);
INSERT INTO handsim.messages VALUES ('df2bee79-cc01-8fb6-b1c9-22c3f52ee5ae', '8e1e07f5-3d43-8a40-a6ea-a7961890ea71', '"Private funds."', '{"application-derived":{"original":"65039938-0780-8e9a-9450-ff264db2e059"}}', NULL);
INSERT INTO handsim.present VALUES (true, 1);
INSERT INTO handsim.runs VALUES ('85bea62f-f504-8383-9633-2add40be57b3', '85bea62f-f504-8383-9633-2add40be57b3', 0, NULL, '855cff4c-d6ff-8000-9806-f98119c96c30', '2027-01-08 12:54:45.898867+00', 1, 'handed-off', NULL, 1, NULL, NULL, 0);
INSERT INTO handsim.runs VALUES ('df2bee79-cc01-8fb6-b1c9-22c3f52ee5ae', '85bea62f-f504-8383-9633-2add40be57b3', 1, '85bea62f-f504-8383-9633-2add40be57b3', 'd771b5c6-b3e9-888e-a1ec-3d2b93f776bb', '2027-01-08 12:54:45.924078+00', 1, 'parked', NULL, 1, NULL, NULL, 0);
INSERT INTO handsim.turns VALUES ('85bea62f-f504-8383-9633-2add40be57b3', 0, NULL, '{"personal_data":false}', '{"included":[{"message":"85bea62f-f504-8383-9633-2add40be57b3"}],"left_out":[],"older_left_out":false,"tokens":150}');
INSERT INTO handsim.turns VALUES ('df2bee79-cc01-8fb6-b1c9-22c3f52ee5ae', 0, NULL, '{"personal_data":false}', '{"included":[{"message":"df2bee79-cc01-8fb6-b1c9-22c3f52ee5ae"}],"left_out":[],"older_left_out":false,"tokens":184}');
ALTER TABLE ONLY handsim._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY handsim.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (run_id, turn, "position");
ALTER TABLE ONLY handsim.attention
    ADD CONSTRAINT attention_pkey PRIMARY KEY (run_id, turn, "position");
ALTER TABLE ONLY handsim.cases
    ADD CONSTRAINT cases_pkey PRIMARY KEY (id);
ALTER TABLE ONLY handsim.commits
    ADD CONSTRAINT commits_pkey PRIMARY KEY (id);
ALTER TABLE ONLY handsim.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY handsim.corrections
    ADD CONSTRAINT corrections_pkey PRIMARY KEY (case_id, by_case_id);
ALTER TABLE ONLY handsim.deployments
    ADD CONSTRAINT deployments_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY handsim.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY handsim.handovers
    ADD CONSTRAINT handovers_pkey PRIMARY KEY (conversation_id);
ALTER TABLE ONLY handsim.handovers
    ADD CONSTRAINT handovers_run_id_key UNIQUE (run_id);
ALTER TABLE ONLY handsim.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (id);
ALTER TABLE ONLY handsim.messages
    ADD CONSTRAINT messages_id_key UNIQUE (id);
ALTER TABLE ONLY handsim.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY handsim.present
    ADD CONSTRAINT present_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY handsim.publications
    ADD CONSTRAINT publications_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY handsim.runs
    ADD CONSTRAINT runs_case_id_hop_key UNIQUE (case_id, hop);
ALTER TABLE ONLY handsim.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY handsim.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (run_id, turn);
CREATE UNIQUE INDEX actions_interaction ON handsim.actions USING btree (interaction_id) WHERE (interaction_id IS NOT NULL);
CREATE INDEX conversations_of_user ON handsim.conversations USING btree (user_name, created_at, id);
CREATE INDEX memories_live ON handsim.memories USING btree (user_name, state) WHERE (state <> 'forgotten'::handsim.memory_state);
CREATE INDEX runs_history ON handsim.runs USING btree (conversation_id, created_at, id);
CREATE INDEX runs_running ON handsim.runs USING btree (lease_until, id) WHERE (lease_until IS NOT NULL);
ALTER TABLE ONLY handsim.actions
    ADD CONSTRAINT actions_run_id_turn_fkey FOREIGN KEY (run_id, turn) REFERENCES handsim.turns(run_id, turn);
ALTER TABLE ONLY handsim.attention
    ADD CONSTRAINT attention_run_id_fkey FOREIGN KEY (run_id) REFERENCES handsim.runs(id);
ALTER TABLE ONLY handsim.corrections
    ADD CONSTRAINT corrections_case_id_fkey FOREIGN KEY (case_id) REFERENCES handsim.cases(id);
ALTER TABLE ONLY handsim.grants
    ADD CONSTRAINT grants_revision_fkey FOREIGN KEY (revision) REFERENCES handsim.deployments(revision);
ALTER TABLE ONLY handsim.grants
    ADD CONSTRAINT grants_run_id_fkey FOREIGN KEY (run_id) REFERENCES handsim.runs(id);
ALTER TABLE ONLY handsim.handovers
    ADD CONSTRAINT handovers_conversation_id_fkey FOREIGN KEY (conversation_id) REFERENCES handsim.conversations(id);
ALTER TABLE ONLY handsim.handovers
    ADD CONSTRAINT handovers_run_id_fkey FOREIGN KEY (run_id) REFERENCES handsim.runs(id);
ALTER TABLE ONLY handsim.messages
    ADD CONSTRAINT messages_run_id_fkey FOREIGN KEY (run_id) REFERENCES handsim.runs(id);
ALTER TABLE ONLY handsim.publications
    ADD CONSTRAINT publications_run_id_fkey FOREIGN KEY (run_id) REFERENCES handsim.runs(id);
ALTER TABLE ONLY handsim.runs
    ADD CONSTRAINT runs_case_id_fkey FOREIGN KEY (case_id) REFERENCES handsim.cases(id);
ALTER TABLE ONLY handsim.runs
    ADD CONSTRAINT runs_conversation_id_fkey FOREIGN KEY (conversation_id) REFERENCES handsim.conversations(id);
ALTER TABLE ONLY handsim.turns
    ADD CONSTRAINT turns_run_id_fkey FOREIGN KEY (run_id) REFERENCES handsim.runs(id);
