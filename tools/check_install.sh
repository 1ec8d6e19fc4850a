#!/bin/sh
# Installs the last commit into a new venv outside the checkout, and runs the demo there.
# Usage: check_install.sh wheel|git [the demo's options]
set -eu

case "${1:-}" in
wheel | git) origin=$1 && shift ;;
*) echo "Usage: $0 wheel|git [the demo's options]" >&2 && exit 2 ;;
esac
checkout=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
quoted=$("$python" -c 'import sys, urllib.parse; print(urllib.parse.quote(sys.argv[1]))' "$checkout")
url="git+file://localhost$quoted"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

# A sourced ROS 2 or colcon workspace would lend its own copies.
unset PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
# Nothing is compiled at install, so each process would compile torch anew.
unset PYTHONDONTWRITEBYTECODE
"$python" -m venv "$work/venv"
cd "$work"
if [ "$origin" = wheel ]; then
    venv/bin/pip wheel --no-deps --wheel-dir "$work" "$url"
    package="$(echo "$work"/*.whl)[sim,ros]"
else
    package="perception_stitching[sim,ros] @ $url"
fi
venv/bin/pip install --no-compile -c "$checkout/constraints.txt" "$package"
PES_CACHE="$work/cache" venv/bin/pes demo "$@"
