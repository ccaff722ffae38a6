# For the rows of other kinds of Linux. Source it from the root of the checkout, with the row's
# folder as $1.
set -eu
. tests/matrix/cmocka.sh
folder=$1
export PATH="$PWD/.venv/bin:$PATH" PYTHONPATH="$PWD/python:$PWD/tests/python"

skip() {
    echo "$1"
    exit 77
}

need() {
    tools/need "$@" || skip "needs $*"
}

prepare_python() {
    make .venv/test.installed extension
}

# Takes the names of sandboxes in tests/python/sandboxes.py, as pytest's -k does.
test_sandboxes() {
    pytest --timeout 1800 -m slow -k "$1" tests/python/test_restricted_linux.py
}

# Takes the file name of an allocator, which kernels and commands inherit, and a -k for pytest.
test_preloaded() {
    need "$1"
    prepare_python
    LD_PRELOAD=$1 grep -q "${1%.*}" /proc/self/maps
    cd tests/python
    LD_PRELOAD=$1 pytest --timeout 1800 test_allocators.py -m "slow or not slow"
    LD_PRELOAD=$1 pytest --timeout 1800 -k "${2:-}" test_ram_comes_back.py test_guard.py \
        test_leaks.py test_top.py
}

# Takes a compiler and more options for CMake. Builds all but the extension, and runs the C tests.
test_c() {
    compiler=$1
    shift
    build_cmocka "$folder/cmocka" "$compiler"
    cmake -S . -B "$folder/build" -G Ninja -DCMAKE_C_COMPILER="$compiler" $with_cmocka \
        -DRECLAIM_TESTS=ON -DRECLAIM_WERROR=ON "$@"
    cmake --build "$folder/build"
    ctest --test-dir "$folder/build" --output-on-failure
}

# Takes the path of a build of the command, and a -k for pytest.
test_command() {
    RECLAIM_TEST_COMMAND=$1 pytest --timeout 1800 -k "${2:-}" tests/python/test_run_behaviour.py \
        tests/python/test_run_figures.py tests/python/test_watch.py
}
