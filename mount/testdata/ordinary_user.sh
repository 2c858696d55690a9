# A mount's life for a user who is not root. users_test.go runs it in a namespace of its own.
set -eEu
trap 'echo "failed: line $LINENO: $BASH_COMMAND"' ERR

as() { setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"; }
owner() { as 65534 "$@"; } # fusermount3 wants a user with a name.
stranger() { as 61002 "$@"; }
fails_with() {
    local output
    if output=$(trap - ERR; "${@:2}" 2>&1) || [[ $output != *"$1"* || $output == *$'\n'* ]]; then
        echo "${*:2}: want a failure with one line and '$1', got: $output"
        return 1
    fi
}
reads() { [[ $("$1" tail -c 1 mnt/time/U.npy) == $'\3' ]]; }
source='a, b\c.zarr'
trap 'umount --lazy mnt 2>/dev/null || true' EXIT

owner halofs mount --daemon "$source" mnt
[[ $(findmnt --noheadings --output FSTYPE,SOURCE mnt) == "fuse.halofs "*"$source" ]]
reads owner
fails_with 'Read-only file system' owner touch mnt/new
fails_with 'Permission denied' stranger cat mnt/README.txt
fails_with 'cannot unmount' stranger halofs unmount mnt
fails_with 'is busy: in use by "sh"' owner sh -c 'exec 3<mnt/README.txt; halofs unmount mnt 3<&-; exit $?'

kill -KILL "$(owner sed -n 's/.*"pid": *\([0-9]*\).*/\1/p' mnt/stats.json)"
fails_with '' owner cat mnt/stats.json
owner halofs mount --daemon "$source" mnt
reads owner
owner halofs unmount mnt
[[ -z $(ls mnt) ]]

[[ $(owner halofs run "$source" -- tail -c 1 {}/time/U.npy) == $'\3' ]]

# A reader of series.zarr holds the mount, and finds it after a lazy unmount.
owner halofs mount --daemon "$source" mnt
owner sh -ec 'read -r _ <mnt/time/series.zarr/.zgroup || true
    if halofs unmount mnt; then exit 1; fi
    halofs unmount --lazy mnt
    if mountpoint -q mnt; then exit 1; fi
    test -s mnt/time/series.zarr/U/0.0.0'
for _ in {1..600}; do [[ -z $(ls -A mnt) ]] && break; sleep 0.05; done
[[ -z $(ls -A mnt) ]]

mkdir roots
fails_with 'no write access to mountpoint' owner halofs mount "$source" roots
fails_with 'user_allow_other' owner halofs mount --allow-other "$source" mnt
echo user_allow_other >fuse.conf
owner halofs mount --daemon --allow-other "$source" mnt
reads stranger
owner halofs unmount mnt

# Root's own mounts keep others out as well.
halofs mount --daemon --log log "$source" mnt
fails_with 'Permission denied' stranger cat mnt/README.txt
halofs unmount mnt
