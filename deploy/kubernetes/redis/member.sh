#!/bin/sh
# What a Redis pod does beside running the server. MEMBERS names every pod, and REDISCLI_AUTH is the password.
set -u

port=${PORT:-6379}

own() { redis-cli -h "$POD_IP" -p "$port" "$@"; }
is_in_cluster() { own cluster info | grep -q '^cluster_slots_assigned:[1-9]'; }
is_primary() { own info replication | grep -q '^role:master'; }
address_of() { getent ahosts "$1" | awk '{ print $1; exit }'; }

# The first pod creates the cluster. Redis refuses unless all six are empty, so this can't harm an existing one.
create() {
  set --
  for member in $MEMBERS; do set -- "$@" "$(address_of "$member"):$port"; done
  [ "$1" = "$POD_IP:$port" ] && redis-cli --cluster create "$@" --cluster-replicas 1 --cluster-yes
}

case $1 in
join)
  until is_in_cluster; do
    create
    sleep 2
  done
  # Members remember each other by address. If all were restarted at once, all of those are stale.
  for member in $MEMBERS; do
    address=$(address_of "$member")
    [ -z "$address" ] || own cluster meet "$address" "$port"
  done
  ;;
ready)
  # A replica is ready once it holds the data, so that a rollout never takes both copies of a shard.
  is_in_cluster && { is_primary || own info replication | grep -q '^master_link_status:up'; }
  ;;
hand-over)
  # A planned stop gives the shard to its replica first, which spares writers the wait for a failover.
  replica=$(own info replication | sed -n 's/^slave0:ip=\([^,]*\),.*/\1/p')
  [ -n "$replica" ] || exit 0
  for _ in 1 2 3 4 5; do
    is_primary || break
    redis-cli -h "$replica" -p "$port" cluster failover
    sleep 2
  done
  ;;
*)
  echo "usage: member.sh join|ready|hand-over" >&2
  exit 2
  ;;
esac
