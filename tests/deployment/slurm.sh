#!/bin/bash
# Run the demo and a brick in tiles through a real single-node Slurm, and compare the results with a local run's.
# The daemons live in private network, mount and process namespaces, so nothing reaches them and they end with this script.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export PATH=$PATH:/usr/sbin

if [ "${1:-}" != --inside ]; then
    [ "$(id -u)" = 0 ] || { echo "test-cluster needs root, to install Slurm and make namespaces" >&2; exit 1; }
    if ! command -v slurmctld slurmd sbatch munged ip | wc -l | grep -qx 5; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
            slurmctld slurmd slurm-client munge iproute2
    fi
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    chmod 755 "$scratch"
    # An environment of its own: with the Slurm plugin installed, every snakemake call looks for a controller.
    "${PYTHON:-python3}" -m venv "$scratch/venv"
    "$scratch/venv/bin/pip" install --quiet "$here/../..[slurm]"
    unshare --net --mount --pid --fork --kill-child --mount-proc "$here/slurm.sh" --inside "$scratch"
    exit
fi

cd "$2"
export PATH=$PWD/venv/bin:$PATH XDG_CACHE_HOME=$PWD/cache
ip link set lo up
ip address add 127.0.0.2/8 dev lo # without a second address, getaddrinfo finds no network at all

mkdir etc state spool munge
node=$(hostname -s)
cat > etc/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge/socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=16000
PartitionName=test Nodes=ALL Default=YES State=UP
CONF
mount --bind etc /etc/slurm # jobs do not inherit SLURM_CONF

mungekey --create --keyfile "$PWD/munge/key"
munged --force --key-file "$PWD/munge/key" --socket "$PWD/munge/socket" --pid-file "$PWD/munge/pid" \
    --log-file "$PWD/munge/log" --seed-file "$PWD/munge/seed"
slurmctld
slurmd
for _ in $(seq 60); do
    [ "$(sinfo --noheader --format %t 2> /dev/null)" = idle ] && break
    sleep 0.5
done
sinfo

emshower run --out local > /dev/null
# There is no accounting database here, so job states come from squeue.
submitted=(--profile slurm --set jobs.max_threads="$(nproc)" --
    --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2)
emshower run --out cluster "${submitted[@]}"
python "$here/same_results.py" local cluster

submissions=$(squeue --noheader --states all | wc -l)
jobs=$(find cluster -path '*/benchmarks/*' -name '*.tsv' | wc -l)
echo "$jobs jobs ran in $submissions submissions"
[ "$submissions" -gt 0 ]
[ "$submissions" -lt "$jobs" ]

# The cluster shares the tiles among more jobs than the local run does.
python - <<'PYTHON'
from pathlib import Path

import emshower
from emshower.formats.tracks.native import write_native

larger = {"simulate": {"bricks": 1, "width": 60_000, "height": 60_000, "showers": 40}}
write_native(Path("large.h5"), emshower.simulate("demo", config=larger), {})
PYTHON
tiled=(large.h5 --model local/model --set tiles.tracks=60000)
emshower run "${tiled[@]}" --out tiled-local | grep "Reconstructed in .* tiles"
emshower run "${tiled[@]}" --out tiled-cluster --set jobs.tile_job=5 "${submitted[@]}"
python "$here/same_results.py" tiled-local tiled-cluster
[ "$(find tiled-cluster/benchmarks/tiles -name '*.tsv' | wc -l)" -ge 4 ]
