# Sourced by the other scripts: functions that install what is missing. PYTHON and VENV choose the interpreter and the
# virtual environment.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${VENV:-$root/.venv}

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

# python_packages [EXTRA]: the checkout and its dependencies, again whenever pyproject.toml changes.
python_packages() {
    local python=${PYTHON:-python3} stamp=$venv/installed-${1:-base}
    if [[ ! -x $venv/bin/pip ]]; then
        command -v "$python" >/dev/null || system_packages python3
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON.")'
        "$python" -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
        "$python" -m venv "$venv"
    fi
    if ! cmp -s "$root/pyproject.toml" "$stamp"; then
        echo "Installing Python packages into $venv" >&2
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root${1:+[$1]}" >&2
        cp "$root/pyproject.toml" "$stamp"
    fi
    export PATH=$venv/bin:$PATH
}
