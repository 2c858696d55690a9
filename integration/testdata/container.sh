# What docs/recipes.md says of containers. It runs as root in a mount namespace, which stands for the host.
#
#   container.sh SOURCE SCRATCH
set -eEu
trap 'echo "failed: line $LINENO: $BASH_COMMAND"' ERR
source=$1 scratch=$2

mount -t tmpfs none "$scratch"
mount --make-shared "$scratch" # as systemd leaves a host's mounts
cd "$scratch"
mkdir -p mounts/ocean data
containers=()
trap 'kill -KILL "${containers[@]}"; umount --lazy mounts/ocean 2>/dev/null || true' EXIT

eventually() {
    for _ in {1..600}; do
        if "$@"; then return; fi
        sleep 0.05
    done
    return 1
}

# A container has its own mounts and process ids, and mounts/ bound on data/ with the given propagation.
start_container() {
    unshare --mount --propagation "$1" --pid --fork --kill-child \
        sh -ec 'mount --rbind mounts data; touch "$0"; exec sleep 300' "$1.ready" >/dev/null 2>&1 &
    containers+=($!)
    eventually test -e "$1.ready"
}

inside() {
    nsenter --mount="/proc/$1/ns/mnt" --pid="/proc/$1/ns/pid_for_children" --wdns="$scratch" \
        setpriv --reuid=61001 --regid=61001 --clear-groups "${@:2}"
}
reads() { [[ $(inside "$1" cksum data/ocean/time/series.nc 2>&1) == "$checksum "* ]]; }
mount_on_host() { halofs mount --daemon --log log "$@" "$source" mounts/ocean; }
has_ended() { [[ ! -e /proc/$1 || $(<"/proc/$1/stat") == *") Z "* ]]; }

start_container slave
follows=$!

mount_on_host
checksum=$(cksum <mounts/ocean/time/series.nc)
[[ $(inside $follows ls data/ocean/time 2>&1 || true) == *"Permission denied"* ]]
halofs unmount mounts/ocean
[[ -z $(inside $follows ls data/ocean) ]]

mount_on_host --allow-other
reads $follows

start_container private
plain=$!
server=$(sed -n 's/.*"pid": *\([0-9]*\).*/\1/p' mounts/ocean/stats.json)
halofs unmount mounts/ocean
reads $plain

mount_on_host --allow-other --vars UWND
[[ $(inside $follows ls data/ocean/time) != *VWND* && $(inside $plain ls data/ocean/time) == *VWND* ]]
halofs unmount mounts/ocean

kill -KILL $plain
unset 'containers[1]'
eventually has_ended "$server"
