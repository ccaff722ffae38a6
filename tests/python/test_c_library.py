"""The C library as it is installed, and programs built against that copy."""

import os
import re
import shutil
import subprocess

import pytest

import reclaim
from harness import MIB, ROOT, python
from made_logs import command

USERS = ROOT / "tests/c/users"
STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Werror"
needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")


def shell(line, cwd, **variables):
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(line, shell=True, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed, moved elsewhere, and with its build folder gone."""
    folder = tmp_path_factory.mktemp("c")
    options = "-G Ninja -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Debug"
    shell(f'cmake -S "$ROOT" -B build {options} && cmake --build build', folder, ROOT=ROOT)
    shell("cmake --install build --prefix first && mv first prefix && rm -r build", folder)
    return folder / "prefix"


@pytest.fixture
def run(prefix, tmp_path):
    """Runs a line of the shell as a user would who has installed the library."""

    def run(line, **variables):
        for tool in "pkg-config", "c++":
            if f"{tool} " in line and not shutil.which(tool):
                pytest.skip(f"needs {tool}")
        places = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
        places |= {"PREFIX": prefix, "ROOT": ROOT, "USERS": USERS}
        return shell(line, tmp_path, **{**places, **variables})

    return run


def assert_simulated(output, folder):
    """The examples grow by 2 MiB a step, until they see that they have passed 100 MiB."""
    steps, peak, left = map(
        int, re.match(r"(\d+) steps.*peak (\S+) MiB, (\S+) MiB", output).groups()
    )
    rows = reclaim.read(folder / "simulate.csv")
    (folder / "simulate.csv").unlink()
    assert 45 <= steps < 200 and [row["step"] for row in rows] == list(range(1, steps + 1))
    assert peak == pytest.approx(2 * steps, abs=8) and left < 8
    assert rows[-1]["host_bytes"] - rows[0]["host_bytes"] == pytest.approx(2 * steps * MIB, rel=0.1)


@pytest.mark.parametrize(
    "line",
    [
        f"cc -std=c99 {STRICT} $EXAMPLE $(pkg-config --cflags --libs reclaim)",
        f"c++ -std=c++11 {STRICT} -x c++ $EXAMPLE $(pkg-config --cflags --libs reclaim)",
        "cc $EXAMPLE $(pkg-config --cflags --static --libs reclaim "
        "| sed s/-lreclaim/-l:libreclaim.a/)",
    ],
    ids=["C", "C++", "static"],
)
def test_the_example_with_pkg_config(run, tmp_path, line):
    run(line.replace("$EXAMPLE", '"$ROOT/examples/c/simulate.c"'))
    assert ("libreclaim.so.0" in run("readelf -d a.out")) == ("static" not in line)
    assert_simulated(run("./a.out"), tmp_path)


@pytest.mark.parametrize("peak", ["counted", pytest.param("sampled", marks=pytest.mark.slow)])
def test_our_threads_end_with_the_programs_last(run, peak):
    run("cc $USERS/early_exit.c -pthread $(pkg-config --cflags --libs reclaim)")
    output = run("timeout -s KILL 120 ./a.out", RECLAIM_HOST_PEAK=peak)
    assert int(output.split()[1]) == pytest.approx(64, abs=8)


def build_with_cmake(run, language):
    run(
        f'cmake -S "$ROOT/examples/{language}" -B . -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX" && ninja'
    )


def test_the_example_with_cmake(run, tmp_path):
    build_with_cmake(run, "c")
    for program, linked in ("simulate", True), ("simulate_static", False):
        assert ("libreclaim.so.0" in run(f"readelf -d {program}")) == linked
        assert_simulated(run(f"./{program}", LD_LIBRARY_PATH=""), tmp_path)


@needs_fortran
def test_the_fortran_example_with_cmake(run, tmp_path):
    build_with_cmake(run, "fortran")
    output = run("./simulate", LD_LIBRARY_PATH="")
    assert command("report", tmp_path / "simulate.csv", "-o", tmp_path / "a.html").status == 0
    assert_simulated(output, tmp_path)


@needs_fortran
def test_the_fortran_module_with_pkg_config(run, tmp_path):
    sources = '$(pkg-config --variable=fortran_module reclaim) "$USERS/every_routine.f90"'
    run(f"gfortran -std=f2008 -Wall -Werror -fcheck=all {sources} $(pkg-config --libs reclaim)")
    assert run("./a.out").split() == [reclaim.__version__, "2888"]  # the first layout's size
    first, second = reclaim.read(tmp_path / "fields.jsonl")
    assert first.items() >= {"big": 2**40, "half": 0.5, "name": "fields.jsonl"}.items()
    assert first["flag"] is True and "big" not in second


def test_the_code_in_the_manual(run, tmp_path):
    blocks = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.S)
    body = "".join(f"{{\n{block.replace('#include <reclaim.h>', '')}}}\n" for block in blocks)
    (tmp_path / "manual.c").write_text(
        "#include <reclaim.h>\n#include <stdio.h>\n"
        "static double simulate(void) { return 0.5; }\n"
        f"int main(void) {{ {body} }}\n"
    )
    run(f"cc {STRICT} manual.c $(pkg-config --cflags --libs reclaim) && ./a.out")
    assert len(blocks) == 3 and len(reclaim.read(tmp_path / "run0.csv")) == 10


def test_the_version_trimming_and_the_command(run):
    run('cc "$USERS/trimmer.c" $(pkg-config --cflags --libs reclaim)')
    version, first, second = run("./a.out").split()
    assert version == run("pkg-config --modversion reclaim").strip() == reclaim.__version__
    assert int(first) == pytest.approx(64, abs=6) and int(second) < 3
    assert version in run('"$PREFIX/bin/reclaim" --version', LD_LIBRARY_PATH="")


def symbols(run, options):
    return set(re.findall(r"^[0-9a-f ]+ \w (\w+)", run(f"nm {options}"), re.M))


def test_names_and_what_it_never_calls(run, prefix):
    declared = re.findall(
        r"^RC_API [^(]*?(\w+)\(", (prefix / "include/reclaim.h").read_text(), re.M
    )
    assert symbols(run, '-D --defined-only "$PREFIX/lib/libreclaim.so"') == set(declared)
    archived = symbols(run, '-g --defined-only "$PREFIX/lib/libreclaim.a"')
    assert archived > set(declared) and not [n for n in archived if not n.startswith("rc_")]
    assert symbols(run, f'-D --defined-only "{reclaim._core.__file__}"') == {"PyInit__core"}

    imported = symbols(run, '-D --undefined-only "$PREFIX/lib/libreclaim.so"')
    forbidden = "stdout stderr printf puts perror exit _exit abort __assert_fail sigaction signal"
    assert "pthread_create" in imported and not imported & set(forbidden.split())


def grow(tree):
    """Adds a field to each structure, and two devices so that their array has content."""
    header, source = tree / "include/reclaim.h", tree / "src/meter/scope.c"
    ends = r"(?=} rc_(host_usage|gpu_usage|measurement);)"
    text, count = re.subn(ends, "rc_reading later;\n", header.read_text())
    assert count == 3
    header.write_text(text)
    filling = """
        out->later = out->host.later = rc_known(UINT64_MAX);
        for (int i = 0; i < 2; i++)
            out->gpus[out->gpu_count++] = (rc_gpu_usage){
                .ordinal = 3 + i, .end_bytes = 70 + i, .later = rc_known(UINT64_MAX)};
    """
    source.write_text(source.read_text().replace("ask_driver(out);", "ask_driver(out);" + filling))


@pytest.mark.slow
def test_programs_outlive_the_growth_of_the_structures(run, tmp_path):
    for name in "cmake", "include", "src":
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    (tmp_path / "python").symlink_to(ROOT / "python")
    grow(tmp_path)
    run("cmake -S . -B grown -G Ninja -DCMAKE_BUILD_TYPE=None && ninja -C grown reclaim_shared")
    build = 'cc -D_GNU_SOURCE "$USERS/old_program.c" -L"$PREFIX/lib" -lreclaim -ldl'
    run(f'{build} -I"$PREFIX/include" -o old && {build} -Iinclude -DGROWN -o new')

    def lines(program, **variables):
        found = [line.split(" ", 3) for line in run(program, **variables).splitlines()]
        assert all(words[0] == "1" and abs(int(words[2]) - 64) < 8 for words in found), found
        return ["".join(words[3:]) for words in found]

    assert lines("./old") == ["", ""]
    assert lines("./old", LD_LIBRARY_PATH="grown") == ["3:70 4:71"] * 2
    assert lines("./new", LD_LIBRARY_PATH="grown") == ["3:70 4:71 new 1 1 1"]
    assert lines("./new") == ["new 0 0 0"]


@pytest.mark.parametrize("python_first", [True, False])
def test_two_copies_hide_no_spike_from_each_other(prefix, python_first):
    python(f"""
        import ctypes, struct
        if {python_first}: import reclaim._core
        c = ctypes.CDLL({str(prefix / "lib/libreclaim.so")!r}, ctypes.RTLD_GLOBAL)
        import reclaim

        class CScope:
            def __enter__(self):
                self.handle = ctypes.c_void_p()
                assert c.rc_scope_begin(ctypes.byref(self.handle)) == 0
                return self
            def __exit__(self, *error):
                measured = ctypes.create_string_buffer(2888)
                assert c.rc_scope_end(self.handle, measured) == 0
                self.peak, self.host = struct.unpack_from("Q", measured, 48)[0], self

        for outer, inner in (CScope, reclaim.measure), (reclaim.measure, CScope):
            with outer() as long:
                spike = len(b"x" * (100 << 20))
                with inner() as short:
                    pass
            with outer() as later:
                pass
            assert abs(long.host.peak - spike) < 8 << 20, long.host.peak
            assert short.host.peak < 8 << 20 and later.host.peak < 8 << 20
    """)


def test_unloading_a_plugin_whose_copy_has_a_thread(run, tmp_path):
    archive = '-I"$PREFIX/include" "$PREFIX/lib/libreclaim.a" -pthread -ldl -lm'
    run(f'cc -shared -fPIC -s -Wl,--gc-sections "$USERS/plugin.c" {archive} -o plugin.so')
    assert symbols(run, "-D --defined-only plugin.so") == {"start_watching"}
    code = """
        import _ctypes, ctypes, os, time
        plugin = ctypes.CDLL("./plugin.so")
        assert plugin.start_watching() & 1 and len(os.listdir("/proc/self/task")) == 2
        _ctypes.dlclose(plugin._handle)
        time.sleep(0.3)
        assert "plugin.so" in open("/proc/self/maps").read() and not os.system("true")
    """
    python(code, cwd=tmp_path)
