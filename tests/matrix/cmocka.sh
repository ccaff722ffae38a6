# Sourced, from the top of the tree, by the rows that build the C tests with another compiler.

# Unpacks a Debian source package as the folder $2. The machine's own package sources are asked,
# with lists kept apart, so this needs no root and changes nothing outside that folder.
fetch_source() (
    set -e
    [ -d "$2" ] && exit
    apt=$(mktemp -d "$2.XXXXXX")
    trap 'rm -rf "$apt"' EXIT
    mkdir -p "$apt/lists/partial" "$apt/parts" "$apt/unpacked"
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
        [ -f "$file" ] || continue
        sed 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"$apt/parts/${file##*/}"
    done
    cd "$apt"
    options="-q -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=$apt/parts
        -o Dir::State::Lists=$apt/lists -o Dir::Cache=$apt -o APT::Sandbox::User=$(id -un)"
    apt-get $options update || true # one source that has no source packages does no harm
    apt-get $options source --download-only --tar-only "$1"
    tar -x -f "$1"_*.orig.tar.?z -C unpacked --strip-components 1
    mv unpacked "$2" || [ -d "$2" ]
)

# build_cmocka FOLDER COMPILER [OPTION...]
# Compiles cmocka into FOLDER, and sets $with_cmocka to the CMake options that use it.
build_cmocka() {
    cmocka_source=$PWD/build/matrix/cmocka-source
    cmocka_object=$1/cmocka.o
    with_cmocka="-DCMOCKA_INCLUDE_DIR=$cmocka_source/include -DCMOCKA_LIBRARY=$cmocka_object"
    [ -d "$cmocka_source" ] && [ -f "$cmocka_object" ] && return
    if ! command -v apt-get >/dev/null; then
        echo "cmocka's source comes from a Debian package, and there is no apt-get"
        exit 77
    fi
    mkdir -p build/matrix "$1"
    fetch_source cmocka "$cmocka_source" || exit
    shift
    # What its own build would find out. Windows lacks the last two.
    cmocka_has=$(printf ' -DHAVE_%s' SIGNAL_H INTTYPES_H STRINGS_H GCC_THREAD_LOCAL_STORAGE \
        SNPRINTF VSNPRINTF)
    echo _WIN32 | "$@" -E -P - | grep -q _WIN32 &&
        cmocka_has="$cmocka_has -DHAVE_SIGLONGJMP -DHAVE_STRSIGNAL"
    "$@" -w -O1 -fPIC $cmocka_has -I "$cmocka_source/include" \
        -c "$cmocka_source/src/cmocka.c" -o "$cmocka_object" || exit
}
