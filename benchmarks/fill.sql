-- Copies the one case that the database holds, a finished handoff, until there are %(runs)s more Runs. All are the same
-- user's, and every hundredth case is in the original's Conversation. The JSON in a copy still names the original's ids.
create temporary table copies on commit drop as
select r.*, n, md5(r.id::text || n)::uuid as new_id, md5(r.case_id::text || n)::uuid as new_case,
       case when r.hop = 0 and mod(n, 100) = 0 then r.conversation_id else md5(r.conversation_id::text || n)::uuid end
           as new_conversation,
       r.created_at - n * interval '1 second' as at
from runs r, generate_series(1, %(runs)s / 2) n
order by at;

-- Every reference is sound, and checking them would take most of the time.
set local session_replication_role = replica;

insert into conversations
select new_conversation, user_name, agent, at from copies join conversations c on c.id = conversation_id
where new_conversation <> conversation_id;
insert into cases select new_case, version from copies join cases c on c.id = case_id where hop = 0;
insert into commits
select md5(c.id::text || n)::uuid, new_case, at from copies join commits c using (case_id) where hop = 0;
insert into runs (id, case_id, hop, source_id, conversation_id, created_at, format, state, epoch)
select new_id, new_case, hop, md5(source_id::text || n)::uuid, new_conversation, at, format, state, epoch
from copies;
insert into messages select new_id, new_id, text, origin from copies c join messages on run_id = c.id;
insert into grants select new_id, revision, body from copies join grants on run_id = id;
insert into turns select new_id, turn, delegation, provenance, receipt from copies join turns on run_id = id;
insert into actions (run_id, turn, position, action, outcome)
select new_id, turn, position, action, outcome from copies join actions on run_id = id;
insert into publications select new_id, body from copies join publications on run_id = id;
analyze;
