# Starts a private PostgreSQL from the binaries in $1, inside the folder $2, and removes it when its
# input closes. The system closes it however the parent ends, so not even SIGKILL leaves a server behind.
bin=$1
folder=$2
trap '' PIPE

start() {
    "$bin/initdb" -D data -U handsim -A trust -E UTF8 --locale=C --no-sync || return
    cat >>data/postgresql.conf <<SETTINGS
listen_addresses = ''
port = 5432
unix_socket_directories = '"$folder"'
unix_socket_permissions = 0700
max_connections = 600
fsync = off
full_page_writes = off
wal_level = minimal
max_wal_senders = 0
max_wal_size = 128MB
autovacuum = off
log_min_messages = fatal
SETTINGS
    "$bin/pg_ctl" -D data -w start
}

if start >log 2>&1 </dev/null; then echo ready; else echo failed; fi
read -r word
[ "$word" = keep ] && exit
"$bin/pg_ctl" -D data -m immediate -w stop >/dev/null
rm -rf ./* ./.s.PGSQL.*
