#!/bin/bash
# Run the demo and the pythia and geant4 rules in their conda environments, and compare the demo's results with a plain run's.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
command -v conda > /dev/null || { echo "test-conda needs conda on the PATH" >&2; exit 1; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
in_conda=(--sdm conda --conda-prefix "${CONDA_ENVS:-$here/../../.snakemake/conda}")

# Each build of JAX rounds differently, and so trains other weights. The comparison keeps the bundled ones.
unadapted=(--set refine.adapt_steps=0)
"$BIN/emshower" run --out "$scratch/plain" "${unadapted[@]}" > /dev/null
"$BIN/emshower" run --out "$scratch/conda" "${unadapted[@]}" --export root --export parquet -- "${in_conda[@]}"
# Another build of XGBoost can settle a near tie between two splits otherwise, which moves a few tracks.
"$BIN/python" - "$scratch"/{plain,conda}/reco/demo.h5 <<'PYTHON'
import sys

import h5py

plain, conda = (h5py.File(path)["tracks/shower"][:] for path in sys.argv[1:])
print(moved := (plain != conda).sum(), "of", assigned := (plain >= 0).sum(), "tracks of showers moved")
assert moved < 0.001 * assigned
PYTHON
# conda-forge builds numpy and its linear algebra differently, which can show in the last bit of the energies.
"$BIN/emshower" run "$scratch/plain/simulated/demo.h5" --model "$scratch/plain/model" --out "$scratch/given" -- "${in_conda[@]}"
cp "$scratch"/conda/reco/demo_*.h5 "$scratch/given/reco" # the calorimeter needs no training
"$BIN/python" "$here/same_results.py" "$scratch/plain" "$scratch/given" 1e-12

"$BIN/emshower" run "$scratch/plain/simulated/demo_validation.h5" --out "$scratch/calibrated" --injection --false-rate \
    --set calibrate.showers=120 --set inject.showers=10 -- "${in_conda[@]}"

# A small library, and then the demo's first steps on it, which check that it was made in the detector's stack.
"$BIN/emshower" run --out "$scratch/geant4" --set detector.showers.events=40 --set detector.muons.events=20 \
    --set detector.neutrinos.events=10 --set detector.hadrons.events=10 --set geant4.shards=2 -- library "${in_conda[@]}"
"$BIN/emshower" run --out "$scratch/geant4_demo" --set detector.library="$scratch/geant4/library/showers.h5" \
    --set detector.muon_library="$scratch/geant4/library/muons.h5" \
    --set detector.event_library="$scratch/geant4/library/events.h5" --set simulate.neutrinos=1 --set simulate.hadrons=1 \
    -- work/demo/chains.h5 "${in_conda[@]}"
