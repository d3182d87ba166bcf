#!/usr/bin/env bash
# Installs what the tests need, and runs them: the library's with its doctests, and then the effect's in the Slicer host.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# Chromium opens the report, git is an install source, and Slicer's libraries draw off screen with the rest.
command -v chromium chromium-browser google-chrome >/dev/null || system_packages chromium
system_packages git fonts-dejavu-core libgl1 libegl1 libosmesa6 libxkbcommon0 libdbus-1-3 libfontconfig1 libglib2.0-0
python_packages .venv "${PYTHON:-python3}" test
cd "$root"
# The matrices are small, and on a busy machine the threads of linear algebra spend their time waiting for each other.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
export PATH=$root/.venv/bin:$PATH
pytest -q

host_python=$(slicer_python)
python_packages .venv-slicer "$host_python" host
.venv-slicer/bin/pytest -q Testing/extension
