#!/bin/sh
# Installs what is missing: `setup.sh run` to build and use the package, `test` to check it too,
# `bench` for the peers. R and its packages come from apt where there is one; otherwise R must be
# there already, and its packages go to build/library.
set -eu
level=$1
mkdir -p build/library

have() { command -v "$1" > /dev/null 2>&1; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the given Debian packages that the distribution has.
apt_install() {
  [ $# -gt 0 ] && have apt-get || return 0
  [ "$(id -u)" = 0 ] || have sudo || return 0
  known() { apt-cache show --no-all-versions "$@" 2> /dev/null | sed -n 's/^Package: //p'; }
  [ -n "$(known r-base-dev)" ] || as_root apt-get update -qq
  wanted=$(known "$@")
  [ -n "$wanted" ] || return 0
  echo "Installing with apt:" $wanted
  install="env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends"
  # The first try fails if the package lists are stale.
  as_root $install $wanted > build/apt.log 2>&1 || {
    as_root apt-get update -qq && as_root $install $wanted > build/apt.log 2>&1
  } || { cat build/apt.log >&2; exit 1; }
}

have cargo || { echo "Rust 1.85 or later is needed: install it with rustup." >&2; exit 1; }
have Rscript || apt_install r-base-dev r-recommended
have Rscript || {
  echo "R 4.2 or later is needed, and apt could not install it here." >&2
  echo "Install it with the R Project's installer for this system, then run make again." >&2
  exit 1
}
if [ "$level" = test ]; then
  have pandoc || apt_install pandoc
  have qpdf || apt_install qpdf
  have checkbashisms || apt_install devscripts
fi

missing=$(Rscript tools/dependencies.R "$level")
[ -n "$missing" ] || exit 0
apt_install $(echo "$missing" | tr '[:upper:]' '[:lower:]' | sed 's/^/r-cran-/')
if have apt-get && [ "$level" != run ]; then
  # Tests and peers that Debian does not package are skipped here; conda-forge's R runs them.
  missing=$(Rscript tools/dependencies.R "$level")
  [ -z "$missing" ] || echo "Optional, and not installed:" $missing
  level=run
fi
Rscript tools/dependencies.R "$level" --install
