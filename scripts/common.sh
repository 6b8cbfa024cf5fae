# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository's root and defines what they share.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034 # for the scripts that source this
venv=$PWD/.deps/venv

# Lets every checkout share one compiler cache.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

have() { command -v "$1" >/dev/null; }

step() { printf '\n== %s\n' "$*"; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# nproc would take OpenMP's variables for the size of the machine.
cores() { env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc; }

# Configures build/ with the given CMake options. A folder that exists keeps its generator.
configure() {
  if [[ ! -f build/CMakeCache.txt ]] && have ninja; then set -- -G Ninja "$@"; fi
  cmake -S . -B build "$@"
}

configure_for_checks() {
  # CMake before 3.26 cannot find Python's stable ABI, so scikit-build-core brings a newer FindPython.
  local find_python=("$PWD"/.deps/wheel/lib/python*/site-packages/scikit_build_core/resources/find_python)
  configure -DCOPPICE_TESTS=ON -DCOPPICE_BENCHMARKS=ON -DCOPPICE_WERROR=ON -DCOPPICE_CUDA_RELEASE=OFF \
    -DCOPPICE_ARROW=ON -DCOPPICE_PCH=OFF -DCOPPICE_PYTHON=ON -DPython_EXECUTABLE="$PWD/.deps/wheel/bin/python" \
    -DCMAKE_MODULE_PATH="${find_python[0]}"
}

build() { cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}" "$@"; }
