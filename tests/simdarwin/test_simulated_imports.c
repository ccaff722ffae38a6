/* Real Mach-O libraries for this processor, loaded by hand and called through their slots. */
#include "support.h"

#include "os/files.h"
#include "os/os.h"

#include <mach-o/loader.h>
#include <mach-o/nlist.h>
#include <string.h>
#include <unistd.h>

enum { IMAGE_BYTES = 1 << 20 };

typedef struct {
    char *memory;
    char *sealed; /* what dyld leaves read-only, or NULL */
    int (*call_import)(void);
} library;

static void place(library *loaded, const struct segment_command_64 *segment, const char *file)
{
    char *start =
        memcpy(loaded->memory + segment->vmaddr, file + segment->fileoff, segment->filesize);
    if (segment->flags & SG_READ_ONLY)
        loaded->sealed = start;
    /* Mach's rights have the same numbers. */
    int rights = segment->flags & SG_READ_ONLY ? PROT_READ : segment->initprot;
    assert_int_equal(mprotect(start, segment->vmsize, rights), 0);
}

static void find_function(library *loaded, const struct symtab_command *table, const char *file)
{
    const struct nlist_64 *symbols = (const void *)(file + table->symoff);
    for (size_t i = 0; i < table->nsyms; i++)
        if (strcmp(file + table->stroff + symbols[i].n_un.n_strx, "_call_import") == 0)
            loaded->call_import = (int (*)(void))(uintptr_t)(loaded->memory + symbols[i].n_value);
}

/* It binds nothing, so a call that isn't redirected crashes. */
static library load(const char *path)
{
    rc_buffer file = {0};
    assert_int_equal(rc_os_path_read(path, IMAGE_BYTES, &file), RC_OK);
    library loaded = {.memory = take_memory(IMAGE_BYTES)};
    const struct mach_header_64 *header = (const void *)file.data;
    const struct load_command *command = (const void *)(header + 1);
    for (size_t i = 0; i < header->ncmds; i++) {
        if (command->cmd == LC_SEGMENT_64)
            place(&loaded, (const void *)command, file.data);
        else if (command->cmd == LC_SYMTAB)
            find_function(&loaded, (const void *)command, file.data);
        command = (const void *)((const char *)command + command->cmdsize);
    }
    rc_buffer_free(&file);
    sim = (sim_settings){.image = loaded.memory, .image_path = path};
    return loaded;
}

static int stand_in(void)
{
    return -7;
}

static bool is_writable(char *address)
{
    int zeros = open("/dev/zero", O_RDONLY);
    bool written = read(zeros, address, 1) == 1;
    close(zeros);
    return written;
}

static library redirect_and_restore(const char *path, const char *name)
{
    assert_int_equal(rc_os_redirect_import(name, "getppid", (rc_os_function)stand_in), RC_ERR_GONE);
    library loaded = load(path);
    assert_int_equal(rc_os_redirect_import(name, "getppi", (rc_os_function)stand_in),
                     RC_ERR_UNSUPPORTED);
    assert_int_equal(rc_os_redirect_import(name, "getppid", (rc_os_function)stand_in), RC_OK);
    assert_int_equal(loaded.call_import(), -7);
    assert_int_equal(rc_os_redirect_import(name, "getppid", (rc_os_function)getppid), RC_OK);
    assert_int_equal(loaded.call_import(), getppid());
    return loaded;
}

static void a_lazy_slot_is_rewritten(void **state)
{
    redirect_and_restore(IMPORTERS "/libimporter_lazy.so", "libimporter_lazy.so");
}

static void a_read_only_slot_is_rewritten_and_sealed_again(void **state)
{
    library loaded =
        redirect_and_restore(IMPORTERS "/libimporter_direct.so", "libimporter_direct.so");
    assert_non_null(loaded.sealed);
    assert_false(is_writable(loaded.sealed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lazy_slot_is_rewritten),
        cmocka_unit_test(a_read_only_slot_is_rewritten_and_sealed_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
