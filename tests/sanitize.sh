#!/bin/sh
# Run the core's tests under AddressSanitizer and UndefinedBehaviorSanitizer.
#
#   tests/sanitize.sh [pytest arguments]
#
# It needs GCC on Linux, CMake, and a Python with the test extra, pybind11 and
# cmeel-eigen. KERODE_ISA chooses the module; the default is the best for this CPU.
set -eu
cd "$(dirname "$0")/.."
python=$(command -v "${PYTHON:-python}")
build=$PWD/build/sanitize
isa=${KERODE_ISA:-$("$python" -c 'import kerode._native as n; print(n.INSTRUCTION_SET)')}

# Empty release flags keep the assertions of Eigen and pybind11, such as on the GIL.
rm -rf "$build/site"
mkdir -p "$build/site"
cp -R python/kerode "$build/site"
rm -f "$build"/site/kerode/*.so
cmake -S . -B "$build" -DKERODE_PYTHON=ON -DKERODE_SANITIZE=ON \
  -DKERODE_INSTRUCTION_SETS="$isa" -DCMAKE_UNITY_BUILD=ON -DCMAKE_CXX_COMPILER=g++ \
  -DCMAKE_CXX_FLAGS_RELEASE= -DPython_EXECUTABLE="$python" \
  -Dpybind11_DIR="$("$python" -m pybind11 --cmakedir)"
cmake --build "$build"
cmake --install "$build" --prefix "$build/site"

# Python itself is not instrumented, so the runtime is preloaded, with the C++ library
# whose exceptions it intercepts. The interpreter leaks by design.
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)"
export LD_PRELOAD PYTHONPATH="$build/site"
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
"$python" -c 'import sys, kerode; assert kerode.__file__.startswith(sys.argv[1])' "$build"
[ $# -gt 0 ] || set -- tests/core tests/test_kernels.py tests/control
exec "$python" -m pytest --capture=sys "$@"
