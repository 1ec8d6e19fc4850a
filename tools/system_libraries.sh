#!/bin/sh
# Installs the system packages that are missing, or prints the command that does.
# Arguments name more of them.
set -eu

# Headless OpenGL for MuJoCo, GLib for OpenCV, libusb for RealSense, and a compiler for evdev,
# which robosuite depends on.
packages="libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libglib2.0-0 libusb-1.0-0 gcc libc6-dev $*"
python=${PYTHON:-python3}
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || {
    echo "Python 3.10 or newer is needed. Name it, as in: make setup PYTHON=python3.12" >&2
    exit 1
}
"$python" -c 'import ensurepip' 2>/dev/null || packages="$packages python3-venv"
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
[ -f "$headers/Python.h" ] || packages="$packages python3-dev"

if ! command -v dpkg-query >/dev/null; then
    echo "Not a Debian or Ubuntu system. It needs its own versions of: $packages" >&2
    exit 0
fi

missing=""
for package in $packages; do
    # Ubuntu 24.04 gave some libraries the suffix t64.
    dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null |
        grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ]; then
    echo "System packages are missing. Install them, and run make again:" >&2
    echo "    sudo apt-get update && sudo apt-get install -y$missing" >&2
    exit 1
fi
apt-get update
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing
