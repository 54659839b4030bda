# Starts a private PostgreSQL from the binaries in $1, inside the folder $2, and removes it when its
# input closes. The system closes it however the parent ends, so not even SIGKILL leaves a server behind.
# It takes commands, one a line, and answers each with `ready` or `failed`.
bin=$1
folder=$2
durable=$3
trap '' PIPE

create() {
    "$bin/initdb" -D data -U handsim -A trust -E UTF8 --locale=C --no-sync || return
    cat >>data/postgresql.conf <<SETTINGS
listen_addresses = ''
port = 5432
unix_socket_directories = '"$folder"'
unix_socket_permissions = 0700
max_connections = 600
fsync = $durable
full_page_writes = $durable
wal_level = minimal
max_wal_senders = 0
max_wal_size = 128MB
autovacuum = $durable
log_min_messages = fatal
SETTINGS
    start
}

start() { "$bin/pg_ctl" -D data -w start; }

# No checkpoint is written, so the next start recovers from the log.
crash() { "$bin/pg_ctl" -D data -m immediate -w stop; }

word=create
while :; do
    case $word in
    keep) exit ;;
    create | crash | start) if "$word" >>log 2>&1 </dev/null; then echo ready; else echo failed; fi ;;
    esac
    read -r word || break
done
crash >/dev/null
rm -rf ./* ./.s.PGSQL.*
