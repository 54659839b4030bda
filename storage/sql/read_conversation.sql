-- $1 clock, $2 Conversation, $3 case or null. The last column says whether that case exists, and so needs `read.sql`.
select micros(clock($1)),
       (select revision from present),
       (select json_build_object('id', id, 'user', user_name, 'agent', agent)::text from conversations where id = $2),
       (select '' from cases where id = $3)
