#!/usr/bin/env bash
# Installs the package, and runs the demo into the checkout's demo folder.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

python_packages
cd "$root"
tsshapeseg demo --overwrite
