#!/bin/sh
# Installs the programs that tests start, without a prompt, or says how to. A test skips if its part is missing.
#   redis   redis-server
#   all     also chromium, nginx, SeaweedFS and docker-compose
set -eu
cd "$(dirname "$0")/.."
PATH="$PATH:/usr/sbin:$PWD/.tools/bin"

have() { command -v "$1" > /dev/null 2>&1; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else have sudo && sudo -n "$@" 2> /dev/null; fi
}

from_apt() {
    have apt-get && as_root apt-get update -qq &&
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$1" > /dev/null
}

from_brew() { [ -n "$1" ] && have brew && NONINTERACTIVE=1 brew install --quiet "$1"; }

from_conda() {  # program, package
    [ -n "$2" ] && have micromamba &&
        micromamba create -y -q -p "$PWD/.tools/$2" --override-channels -c conda-forge "$2" > /dev/null &&
        mkdir -p .tools/bin && ln -sf "../$2/bin/$1" ".tools/bin/$1"
}

need() {  # program, then its package in Debian, Homebrew and conda-forge ("" for none)
    have "$1" && return
    echo "Installing $1"
    { [ -n "$2" ] && from_apt "$2"; } || from_conda "$1" "$4" || from_brew "$3" || true
    have "$1" || echo "Could not install $1, so its tests will skip. To get it:${2:+ 'sudo apt-get install $2',}\
${3:+ 'brew install $3',}${4:+ install micromamba and run this again,} or put it on PATH." >&2
}

case "${1:-}" in
    redis | all) need redis-server redis-server redis redis-server ;;
    *) echo "Usage: $0 redis|all" >&2 && exit 2 ;;
esac
if [ "$1" = all ]; then
    need chromium chromium "" ""
    need nginx nginx-light nginx ""
    need weed "" seaweedfs seaweedfs
    need docker-compose "" docker-compose docker-compose
fi
