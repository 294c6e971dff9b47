# Two Ray nodes on one machine. In new network and mount namespaces, run: sh two_nodes.sh PYTHON FOLDER DRIVER
# Each node has a network of its own, joined to the other's by a veth pair and to nothing else. The second has
# its own working folder and kernel cache, and an empty folder where the first has the user's files.
set -eu
python=$1 folder=$2 here=$(dirname "$0") ray="$(dirname "$1")/ray"
export PYTHONUNBUFFERED=1 RAY_USAGE_STATS_ENABLED=0 RAY_TMPDIR="$(mktemp -d)"
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN="$("$python" -c 'import secrets; print(secrets.token_hex())')"

mount -t tmpfs none /run
ip netns add second
ip link add first type veth peer name second netns second
ip address add 192.0.2.1/24 dev first
ip -n second address add 192.0.2.2/24 dev second
for device in lo first; do ip link set $device up; done
for device in lo second; do ip -n second link set $device up; done

mkdir "$folder/user" "$folder/elsewhere"
cp "$here/sprint.py" "$here/../skirmish.py" "$here/../../envs/orchard.toml" "$folder/user"
cd "$folder/user"

"$ray" start --block --head --node-ip-address 192.0.2.1 --num-cpus 0 --include-dashboard false >../first.log &
first=$!
until grep -qs "runtime started" ../first.log; do kill -0 $first; sleep 1; done  # or the second may give up
NUMBA_CACHE_DIR="$folder/cache" ip netns exec second sh -ec '
    mount -t tmpfs none "$1/user"
    cd "$1/elsewhere"
    exec "$2" start --block --address 192.0.2.1:6379 --node-ip-address 192.0.2.2 --num-cpus 2
' sh "$folder" "$ray" >&2 &
second=$!
trap 'kill $second $first; wait; rm -rf "$RAY_TMPDIR"' EXIT

"$python" "$here/$3"
