#!/usr/bin/env bash
# Times petrecon as a whole process. The inputs are made in the working folder, once.
#     whole_process.sh BUILD_FOLDER e1|e2|e4...
set -euo pipefail
build=$(realpath "$1")
shift
PATH=$build:$build/tests/bench:$PATH
TIMEFORMAT='whole process: %R s'

# measure NAME [ARGUMENT]...: runs NAME.cfg, and prints the prediction, the times and the memory.
measure() {
    local name=$1
    shift
    petrecon run "$name.cfg" --device cuda --quiet --dry-run "$@" | grep '^memory'
    time petrecon run "$name.cfg" --device cuda --quiet --force "$@"
    sed -n '/"Peak/,/"Counts"/p' "$name-out/image.json" | tr -d ' \n"' && echo
}

# The scan's randoms are a multiple of each bin's crystal pairs, so they can be its factors too.
make_e1() {
    [[ -e e1.cfg ]] && return
    cat >e1-simulate.cfg <<'END'
scanner = "siemens-mmr";
image = { size = (344, 344, 127); voxel_mm = (2.08626, 2.08626, 2.03125); };
simulate = { counts = 2e8; randoms_fraction = 0.3; folder = "e1-scan"; };
END
    petrecon simulate e1-simulate.cfg --device cuda --quiet
    mkdir -p e1-factors && cp e1-scan/randoms.{hs,s} e1-factors
    cat >e1.cfg <<'END'
data = { prompts = "e1-scan/prompts.hs"; multiplicative = "e1-factors/randoms.hs";
         background = "e1-scan/randoms.hs"; };
image = { size = (344, 344, 127); voxel_mm = (2.08626, 2.08626, 2.03125); };
recon = { iterations = 3; subsets = 21; };
output = { image = "e1-out/image.nii"; };
END
}

e1() {
    make_e1
    measure e1
    measure e1
}

e2() {
    [[ -e discovery.npy ]] || petrecon_bench write-w3 >/dev/null
    cat >e2.cfg <<'END'
scanner = { shape = "polygon"; rings = 36; crystals_per_ring = 544; radius_mm = 380.56;
            ring_pitch_mm = 5.31556; block_crystals = 16; block_rings = 9;
            crystal_pitch_mm = 4.03125; block_gap_mm = 2.8; };
tof = { fwhm_ps = 385; bin_ps = 169; bins = 29; };
data = { prompts = "discovery.npy"; mode = "listmode"; tangential_bins = 415; };
image = { size = (215, 215, 71); voxel_mm = 2.78; };
projector = { psf_fwhm_mm = 4.5; };
recon = { iterations = 6; subsets = 34; };
output = { image = "e2-out/image.nii"; };
END
    measure e2
}

e4() {
    make_e1
    cat >e4.cfg <<'END'
extends = "e1.cfg";
recon = { algorithm = "osl"; };
prior = { potential = "rdp"; };
sweep = ({ key = "prior.beta"; from = 0.001; to = 1; count = 32; spacing = "log"; });
output = { image = "e4-out/image.nii"; };
END
    rm -rf e4-out
    time petrecon run e4.cfg --device cuda --quiet
    echo "$(grep -c ,done, e4-out/image_sweep.csv) images; the last took"
    sed -n '/"Seconds"/,/}/p' e4-out/image_beta-1.json | tr -d ' \n"' && echo
    petrecon run e4.cfg --device cuda --quiet --force --set prior.beta=1 --set output.image=e4-one.nii
    cmp e4-one.nii e4-out/image_beta-1.nii
}

for workload; do
    echo "== $workload"
    "$workload"
done
