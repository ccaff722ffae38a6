# Sourced by the rows that compile for macOS, with the row's folder as $folder.
zig=$(python -c 'import ziglang; print(ziglang.__path__[0])')

# zig_tool NAME ARGUMENT...
# Writes $folder/NAME, which runs zig with those arguments first: CMake wants each tool as one file.
zig_tool() {
    file=$folder/$1
    shift
    cat >"$file" <<END
#!/bin/sh
for word; do # zig makes no bundles, and dlopen() takes a library as well
    shift
    [ "\$word" != -bundle ] || word=-shared
    set -- "\$@" "\$word"
done
exec "$zig/zig" $* "\$@"
END
    chmod +x "$file"
}
