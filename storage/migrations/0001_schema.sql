-- Whatever a user, a model or a supplier wrote is kept as `json`, because `text` and `jsonb` refuse U+0000.
-- A `format` column says how the JSON of its row, and of the rows below it, is to be read.

create function instant(micros bigint) returns timestamptz
language sql stable as $$ select timestamptz 'epoch' + micros * interval '1 microsecond' $$;

create function micros(instant timestamptz) returns bigint
language sql stable as $$ select (extract(epoch from instant) * 1000000)::bigint $$;

-- The store's clock: the time that the caller gave, else the server's own at this very moment.
create function clock(given bigint) returns timestamptz
language sql volatile as $$ select coalesce(instant(given), clock_timestamp()) $$;

create table deployments (
    revision    integer primary key,
    format      smallint not null,
    digest      text not null,
    config      json not null,
    deployed_at timestamptz not null
) with (toast_tuple_target = 8160);

-- One row. An admission shares the table's lock, and a deploy takes it alone.
create table present (
    only_row boolean primary key default true check (only_row),
    revision integer not null
);
insert into present (revision) values (0);

create table conversations (
    id         uuid primary key,
    user_name  text collate "C" not null,
    agent      text collate "C" not null,
    created_at timestamptz not null
);
create index conversations_of_user on conversations (user_name, created_at, id);

create table cases (
    id      uuid primary key,
    version integer not null
);

-- A type and not a check, because checks are parsed anew for each statement that writes a row.
create type run_state as enum ('running', 'parked', 'handed-off', 'published', 'refused', 'cancelled', 'failed');

create table runs (
    id              uuid primary key,
    case_id         uuid not null references cases,
    -- A target is one hop after its source, so a source has at most one.
    hop             integer not null,
    source_id       uuid,
    conversation_id uuid not null references conversations,
    created_at      timestamptz not null,
    format          smallint not null,
    state           run_state not null,
    reason          text,
    epoch           integer not null default 0,
    owner_id        uuid check (owner_id is null or state = 'running'),
    -- From when Recovery may claim it: the end of its lease, or the expiry of the confirmation that it is parked on.
    lease_until     timestamptz,
    attempts        integer not null default 0,
    unique (case_id, hop)
);
create index runs_history on runs (conversation_id, created_at, id);
create index runs_running on runs (lease_until, id) where lease_until is not null;

create table messages (
    run_id  uuid primary key references runs,
    id      uuid not null unique,
    text    json not null,
    origin  json not null,
    -- The tombstone: a digest of the text that was erased.
    deleted text
);

create table corrections (
    case_id    uuid not null references cases,
    by_case_id uuid not null,
    primary key (case_id, by_case_id)
);

-- What a target Conversation was handed: references and the package, but no text.
create table handovers (
    conversation_id uuid primary key references conversations,
    run_id          uuid not null unique references runs,
    -- The Runs that its references name.
    run_ids         uuid[] not null,
    body            json not null
);

create table grants (
    run_id   uuid primary key references runs,
    revision integer not null references deployments,
    body     json not null
-- A grant of a few kilobytes is written once and read at each resume. Compressing it costs more than it saves.
) with (toast_tuple_target = 8160);

-- The journal: sealed turns, and what has come of each action.
create table turns (
    run_id     uuid not null references runs,
    turn       integer not null,
    -- An expert's turn names the action that gave it its task.
    delegation json,
    provenance json not null,
    receipt    json not null,
    primary key (run_id, turn)
);

create table actions (
    run_id         uuid not null,
    turn           integer not null,
    position       integer not null,
    action         json not null,
    write_key      uuid,
    interaction_id uuid,
    confirmation   json,
    consent        json,
    outcome        json,
    -- The text of an outcome that answers a question. PostgreSQL cannot look inside JSON that holds U+0000.
    reply          json,
    primary key (run_id, turn, position),
    foreign key (run_id, turn) references turns
);
create unique index actions_interaction on actions (interaction_id) where interaction_id is not null;

create table publications (
    run_id uuid primary key references runs,
    body   json not null
);

-- What needs a person: a write whose outcome is unknown, or a Run that was poisoned or unverifiable.
create table attention (
    run_id      uuid not null references runs,
    -- Of the write. A whole Run has -1 for both.
    turn        integer not null,
    position    integer not null,
    reason      text not null,
    raised_at   timestamptz not null,
    -- What a person found had really happened.
    finding     json,
    resolved_at timestamptz,
    primary key (run_id, turn, position)
);

create view exchanges as
select r.id, r.conversation_id, r.created_at, json_build_object(
           'run', r.id,
           'conversation', r.conversation_id,
           'message', (select json_build_object('id', id, 'text', text, 'origin', origin, 'deleted', deleted)
                       from messages where run_id = r.id),
           'replies', (select coalesce(json_agg(
                           json_build_array(json_build_object('run', run_id, 'turn', turn, 'position', position), reply)
                           order by turn, position), '[]')
                       from actions where run_id = r.id and reply is not null),
           'state', json_build_object('name', r.state, 'reason', r.reason),
           'publication', (select body from publications where run_id = r.id)) as body
from runs r;

create type memory_state as enum ('candidate', 'confirmed', 'forgotten');

create table memories (
    id             uuid primary key,
    user_name      text collate "C" not null,
    kind           text collate "C" not null,
    value          json not null,
    owner          jsonb not null,
    state          memory_state not null,
    expires_micros bigint,
    created_at     timestamptz not null,
    format         smallint not null,
    provenance     json not null
);
create index memories_live on memories (user_name, state) where state <> 'forgotten';

-- Refusals are kept too. That makes them permanent: a late copy of a refused commit cannot land.
create table commits (
    id         uuid primary key,
    case_id    uuid not null,
    decided_at timestamptz not null,
    refusal    text
);
