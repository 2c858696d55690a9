#!/bin/sh
# Runs a command beside a one-node Slurm: unshare --net --pid --fork --kill-child --mount-proc with_slurm.sh FOLDER COMMAND...
# The daemons listen on every address, so they need a network of their own, and they end with the process namespace.
set -eu
folder=$1
shift
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Name lookup fails on a host that has only 127.0.0.1.

mkdir "$folder/state" "$folder/spool"
(umask 077 && head -c 128 /dev/urandom > "$folder/key")
export SLURM_CONF="$folder/slurm.conf"
cat > "$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
NodeName=n1 NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=4
PartitionName=all Nodes=n1 Default=YES State=UP
CONF

await() {
	for _ in $(seq 600); do
		if "$@" > /dev/null 2>&1; then return; fi
		sleep 0.1
	done
	cat "$folder"/*.log >&2
	exit 1
}
node_is_idle() { sinfo --noheader --format=%T | grep -qx idle; }

munged --foreground --force --key-file="$folder/key" --socket="$folder/munge" \
	--pid-file="$folder/munged.pid" --seed-file="$folder/seed" > "$folder/munged.log" 2>&1 &
await test -S "$folder/munge"
slurmctld -D > "$folder/slurmctld.log" 2>&1 &
slurmd -D -N n1 > "$folder/slurmd.log" 2>&1 &
await node_is_idle
"$@"
