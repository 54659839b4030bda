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
    config      json not null,
    deployed_at timestamptz not null
) with (toast_tuple_target = 8160);

-- One row. An admission shares its lock and a deploy takes it alone.
create table present (
    only_row boolean primary key default true check (only_row),
    revision integer not null
);
insert into present (revision) values (0);

create table conversations (
    id        uuid primary key,
    user_name text collate "C" not null,
    agent     text collate "C" not null
);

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
    lease_until     timestamptz not null,
    attempts        integer not null default 0,
    turns           integer not null default 0,
    unique (case_id, hop)
);
create index runs_history on runs (conversation_id, created_at, id);
create index runs_running on runs (lease_until, id) where state = 'running';

create table messages (
    run_id uuid primary key references runs,
    id     uuid not null unique,
    text   json not null,
    origin json not null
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
    provenance json not null,
    primary key (run_id, turn)
);

create table actions (
    run_id         uuid not null,
    turn           integer not null,
    position       integer not null,
    action         json not null,
    write_key      uuid,
    interaction_id uuid,
    outcome        json,
    primary key (run_id, turn, position),
    foreign key (run_id, turn) references turns
);
create unique index actions_interaction on actions (interaction_id) where interaction_id is not null;

create table publications (
    run_id uuid primary key references runs,
    body   json not null
);

-- Refusals are kept too. That makes them permanent: a late copy of a refused commit cannot land.
create table commits (
    id         uuid primary key,
    case_id    uuid not null,
    decided_at timestamptz not null,
    refusal    text
);
