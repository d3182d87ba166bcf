# Sourced by the other scripts: functions that install what is missing. PYTHON chooses the library's interpreter, and
# SLICER_PYTHON the test host's.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# system_packages NAME...: Debian's names. Elsewhere, it only says what may be needed.
system_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "If a library or program is missing, install your system's equivalent of: $*" >&2
        return
    fi
    local name missing=() as_root=()
    for name; do
        # Ubuntu and Debian 13 add t64 to some libraries' names.
        [[ $(dpkg-query -W -f='${Status}' "$name" "${name}t64" 2>/dev/null) == *"ok installed"* ]] || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# python_packages VENV PYTHON [EXTRA]: the checkout and its dependencies, again whenever pyproject.toml changes.
python_packages() {
    local venv=$root/$1 python=$2 stamp=$root/$1/installed-${3:-base}
    if [[ ! -x $venv/bin/pip ]]; then
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 12) and "Python 3.12 or later is needed: set PYTHON.")'
        "$python" -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
        "$python" -m venv "$venv"
    fi
    if ! cmp -s "$root/pyproject.toml" "$stamp"; then
        echo "Installing Python packages into $venv" >&2
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root${3:+[$3]}" >&2
        cp "$root/pyproject.toml" "$stamp"
    fi
}

# Prints the path of a Python 3.12, the version that Slicer embeds.
slicer_python() {
    local conda=$root/.venv-python3.12
    if PYENV_VERSION=3.12 "${SLICER_PYTHON:-python3.12}" -c 'import sys; print(sys.executable)' 2>/dev/null; then
        return
    elif command -v micromamba >/dev/null; then
        [[ -x $conda/bin/python ]] || micromamba create --quiet --yes --prefix "$conda" --channel conda-forge python=3.12 >&2
        echo "$conda/bin/python"
    else
        echo "The effect is tested on Python 3.12, as Slicer embeds: install it, or set SLICER_PYTHON to its path." >&2
        return 1
    fi
}
