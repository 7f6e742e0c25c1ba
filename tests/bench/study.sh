#!/usr/bin/env bash
# Times the study of configs/study/mmr.cfg as a whole process. The scan is made in the working
# folder, once. Further arguments go to petrecon run.
#     study.sh BUILD_FOLDER [ARGUMENT]...
set -euo pipefail
petrecon=$(realpath "$1")/petrecon
shift
TIMEFORMAT='whole process: %R s'

"$petrecon" simulate "$(dirname "$0")/../../configs/study/mmr.cfg" --device cuda --quiet \
    --set simulate.folder=study-scan
time "$petrecon" run study-scan/reconstruct.cfg --device cuda --quiet --force \
    --set output.image=study-out/image.nii "$@"
sed -n '/"Peak/,/}/p' study-out/image.json | tr -d ' \n"' && echo
