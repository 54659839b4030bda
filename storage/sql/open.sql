-- $1 id, $2 user, $3 agent, $4 clock. The update changes nothing; it makes the statement return a rival's row too.
insert into conversations values ($1, $2, $3, clock($4))
on conflict (id) do update set agent = conversations.agent
returning user_name, agent
