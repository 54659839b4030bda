create function memory_json(m memories) returns json
language sql stable as $$
    select json_build_object(
        'id', m.id, 'user', m.user_name, 'kind', m.kind, 'value', m.value, 'owner', m.owner, 'state', m.state,
        'expires', m.expires_micros, 'provenance', m.provenance)
$$;

-- A record from elsewhere. One that has its id already stays as it is.
create function import_memory(p_record jsonb, p_clock bigint) returns text
language plpgsql as $$
begin
    begin
        perform add_memory(p_record, clock(p_clock));
    exception when unique_violation then
        null;
    end;
    return (select memory_json(m) from memories m where id = (p_record ->> 'id')::uuid);
end $$;

-- Keeps or forgets one of a user's records, and returns it as it then is.
create function amend_memory(p_user text, p_id uuid, p_keep boolean, p_clock bigint) returns text
language plpgsql as $$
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
