#!/usr/bin/env bash
# Rebuilds the bundled models: models/train.sh DATA [METHOD...]
# DATA holds slices/ and elsewhere/. For the network, COLIN27 and MNI152 name the two healthy templates.
set -euo pipefail
models=$(dirname "$0")
data=$1
shift
[ $# -gt 0 ] || set -- network retinex-nlbp hybrid-texture gamma-wavelet mayfly-ldep surf-kaze

for method in "$@"; do
  # With all of lgg, the published methods' classifiers would mostly learn its two classes.
  options=(--share lgg=0.3)
  case $method in
    network) options=(--from-imagenet --steps 20600 --healthy "$COLIN27" --healthy "$MNI152"
                      --checkpoint "${CHECKPOINT:-network.checkpoint}") ;;
    retinex-nlbp) options+=(--classifier svm,knn,forest,gentleboost) ;;
    mayfly-ldep) options+=(--classifier svm,xgboost) ;;
  esac
  brainmri train "$data/slices" --method "$method" "${options[@]}" --test "$data/elsewhere" --half report \
    --notes "$models/notes.md" --out "$models" --overwrite
done
