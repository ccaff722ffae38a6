# Sourced by the rows that compile for macOS, with the row's folder as $folder.
zig=$(python -c 'import ziglang; print(ziglang.__path__[0])')

# zig_tool NAME ARGUMENT...
# Writes $folder/NAME, which runs zig with those arguments first: CMake wants each tool as one file.
zig_tool() {
    file=$folder/$1
    shift
    printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$zig/zig" "$*" >"$file"
    chmod +x "$file"
}
