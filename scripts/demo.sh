#!/usr/bin/env bash
# Installs the package, and runs the demo into the checkout's demo folder.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

python_packages .venv "${PYTHON:-python3}"
cd "$root"
.venv/bin/tsshapeseg demo --overwrite
