/* A library's table of symbols, which the loader never reads, so it may hold anything. The file is
 * the C library's maths with the input for its sections. What is found must lie in that library. */
#include "fuzz.h"

#include "os/foreign.h"

#include <dlfcn.h>
#include <link.h>

/* Each header is a byte for its type, link, place and size; then a symbol; then names. */
const int fuzz_rounds = 300;
const rc_span fuzz_seeds[] = {
    SEED("\x02\x01\x00\x18\x03\x00\x18\x0c"
         "\x04\0\0\0\x02\0\x01\0\x00\x20\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
         "\0my_hidden\0\0"),
    SEED("\x02\x01\x00\x18\x03\x00\x18\x0c"
         "\x04\0\0\0\x02\0\x01\0\x00\x20\0\0\xff\x22\0\0\0\0\0\0\0\0\0\0"
         "\0my_hidden\0\0"),
    {0},
};

enum { HEAD_BYTES = 4096, SECTIONS = 2 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static rc_buffer file;
    Dl_info library;
    require(dladdr(dlsym(dlopen("libm.so.6", RTLD_LAZY), "fmod"), &library));
    const Elf64_Ehdr *header = library.dli_fbase;
    size_t rest_at = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    require(rc_buffer_reserve(&file, rest_at + size));
    memcpy(file.data, header, HEAD_BYTES);
    memset(file.data + header->e_shoff, 0, rest_at - header->e_shoff);

    rc_span input = {(const char *)data, size};
    for (size_t i = 0; i < SECTIONS; i++) {
        Elf64_Shdr section = {.sh_type = (Elf64_Word)fuzz_take(&input, 1)};
        section.sh_link = (Elf64_Word)fuzz_take(&input, 1);
        section.sh_offset = rest_at + (uint64_t)(int8_t)fuzz_take(&input, 1);
        section.sh_size = (uint64_t)(int8_t)fuzz_take(&input, 1);
        memcpy(file.data + header->e_shoff + i * sizeof section, &section, sizeof section);
    }
    memcpy(file.data + rest_at, input.text, input.length);
    fuzz_serve_one(library.dli_fname, file.data, rest_at + input.length);

    rc_os_function function = rc_os_hidden_function(library.dli_fname, "hidden");
    void *address;
    Dl_info found;
    memcpy((void *)&address, (void *)&function, sizeof address);
    require(!address || (dladdr(address, &found) && found.dli_fbase == library.dli_fbase));
    fuzz_accepted += address != NULL;
    return 0;
}
