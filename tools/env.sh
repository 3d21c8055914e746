# shellcheck shell=sh
# Source this from the top of the checkout. R then installs to, and loads from, .build/library.
mkdir -p .build/library
if command -v cygpath >/dev/null; then
  R_LIBS=$(cygpath -m "$PWD")/.build/library${R_LIBS:+;$R_LIBS} # as R reads it on Windows
else
  R_LIBS=$PWD/.build/library${R_LIBS:+:$R_LIBS}
fi
MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)}
export R_LIBS MAKEFLAGS
