# For the rows that install the real wheel in an environment of their own, and test that.
# Source it from the root of the checkout, with the row's folder as $1.
set -eu
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
folder=$1
shared=$PWD/build/matrix/pythons
pip="$PWD/.venv/bin/python -m pip"

# What the version of Python can affect, and what that of IPython or PyTorch can.
PYTHON_TESTS="pythons beside_other_tools checkpoint_contents checkpoint_store checkpoints explain
    graph guard leaks looking measure nothing_is_lost outside_jupyter package pytest_plugin
    ram_comes_back rollback sweep top why"
IPYTHON_TESTS="cells checkpoints editors experiment_records explain export guard nothing_is_lost
    outside_jupyter panel ram_comes_back rollback why"
TORCH_TESTS="checkpoint_contents diagnose fit_in_ram guard leaks looking ram_comes_back rollback
    top why"

is_python() { # EXECUTABLE VERSION
    "$1" -c "import sysconfig as s, sys, os
sys.exit(s.get_config_var('VERSION') + sys.abiflags != '$2'
    or not os.path.exists(s.get_path('include') + '/Python.h'))" 2>/dev/null
}

# Sets $python to one of that version, such as 3.12 or 3.14t, or skips the row.
find_python() {
    for python in "python$1" "$shared/$1/bin/python"; do
        is_python "$python" "$1" && python=$(command -v "$python") && return
    done
    case $1 in
    *t) package="python-freethreading=${1%t}" ;;
    *) package="python=$1" ;;
    esac
    if ! command -v micromamba >/dev/null; then
        echo "there is no python$1 with its headers, and no micromamba to install it"
        exit 77
    fi
    micromamba create -y -q -p "$shared/$1" -c conda-forge "$package"
}

# Sets $wheel to one for that version, built anew if a source has changed.
build_wheel() {
    find_python "$1"
    wheels=$shared/wheel-$1
    if [ ! -e "$wheels/built" ] || [ -n "$(find CMakeLists.txt pyproject.toml cmake include python \
        src -name __pycache__ -prune -o -newer "$wheels/built" -print)" ]; then
        rm -rf "$wheels" && mkdir -p "$wheels" && touch "$wheels/begun"
        $pip --python "$python" wheel -q --no-deps -w "$wheels" -Ccmake.define.RECLAIM_WERROR=ON .
        mv "$wheels/begun" "$wheels/built"
    fi
    wheel=$(echo "$wheels"/*.whl)
}

# Makes an environment with the wheel, and with what the other arguments ask of pip.
install() { # ENVIRONMENT VERSION ARGUMENT...
    env=$folder/$1
    build_wheel "$2"
    shift 2
    [ -x "$env/bin/python" ] || "$python" -m venv --without-pip "$env"
    $pip --python "$env" install -q --no-compile "$wheel" "$@"
    $pip --python "$env" install -q --no-deps --force-reinstall "$wheel"
}

# Runs tests/python/test_NAME.py for each name, or the folder of that name, in the last environment.
# It takes the tables of cases whole. TESTS may have more options for pytest.
run_tests() {
    files=
    for name in $(printf '%s\n' "$@" | sort -u); do
        [ -d "tests/python/$name" ] && files="$files tests/python/$name" && continue
        files="$files tests/python/test_$name.py"
    done
    $pip --python "$env" list | grep -iE '^(ipykernel|ipython|numpy|pandas|reclaim|torch) '
    "$env/bin/python" -VV
    "$env/bin/python" tests/try_wheel.py
    PATH=$env/bin:$PATH RECLAIM_TEST_COMMAND=$env/bin/reclaim "$env/bin/python" -m pytest -q \
        -p no:cacheprovider --timeout 900 \
        -m "(not slow or sampled) and not (libraries or frameworks or browser)" $files ${TESTS:-}
}
