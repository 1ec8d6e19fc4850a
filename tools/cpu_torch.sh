#!/bin/sh
# Without an NVIDIA driver, installs PyTorch's CPU build, which spares over 4 GB of CUDA libraries.
# Usage: cpu_torch.sh INDEX PIP_INSTALL...
set -eu

index=$1 && shift
if [ -z "$index" ] || command -v nvidia-smi >/dev/null; then
    exit 0
fi
echo "There is no NVIDIA driver, so PyTorch's CPU build is tried first." >&2
# Their dependencies come later, from the usual index.
"$@" --index-url "$index" --retries 1 --timeout 15 --no-deps torch torchvision ||
    echo "$index did not provide it, so the usual, larger build follows." >&2
