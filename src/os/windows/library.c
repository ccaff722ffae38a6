/* DLLs, and redirecting an import by rewriting its slot in the import address table. */
#include "os/foreign.h"
#include "os/windows/win32.h"

#include <stdlib.h>
#include <string.h>

enum { PATH_UNITS = 1024 };

/* Drivers have put it in System32 since 2019, and before that in NVSMI. */
const char *const rc_os_nvml_libraries[] = {
    "nvml.dll", "%ProgramW6432%\\NVIDIA Corporation\\NVSMI\\nvml.dll",
    "%ProgramFiles%\\NVIDIA Corporation\\NVSMI\\nvml.dll", NULL};
const char rc_os_cuda_library[] = "nvcuda.dll";

/* A bare name is looked for in System32 alone. Windows would go on to the working folder and PATH,
 * where anybody may have left a file of that name. */
void *rc_os_library_load(const char *name)
{
    wchar_t *given = rc_win_widen(name, strlen(name));
    wchar_t path[PATH_UNITS];
    DWORD length = given ? ExpandEnvironmentStringsW(given, path, PATH_UNITS) : 0;
    free(given);
    if (!length || length > PATH_UNITS)
        return NULL;
    bool is_bare = !wcspbrk(path, L"/\\:");
    if (!is_bare && (wcslen(path) < 3 || path[1] != L':' || path[2] != L'\\'))
        return NULL; /* it is relative, as it is if a variable in it is not set */
    DWORD mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* or a damaged file opens a dialogue */
    HMODULE library = LoadLibraryExW(path, NULL,
                                     LOAD_LIBRARY_SEARCH_SYSTEM32 |
                                         (is_bare ? 0 : LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR));
    SetThreadErrorMode(mode, NULL);
    return library;
}

void *rc_os_library_find(const char *name)
{
    wchar_t *wide = rc_win_widen(name, strlen(name));
    HMODULE library = NULL;
    if (wide)
        GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, wide, &library);
    free(wide);
    return library;
}

rc_os_function rc_os_library_symbol(void *library, const char *name)
{
    return library ? (rc_os_function)GetProcAddress(library, name) : NULL;
}

/* A DLL's other names are in a file that is not shipped with it. */
rc_os_function rc_os_hidden_function(const char *path, const char *name)
{
    (void)path, (void)name;
    return NULL;
}

static rc_status write_slot(void **slot, rc_os_function target)
{
    void *address;
    memcpy((void *)&address, (const void *)&target, sizeof address);
    MEMORY_BASIC_INFORMATION page;
    if (*slot == address || !VirtualQuery((void *)slot, &page, sizeof page))
        return *slot == address ? RC_OK : RC_ERR_IO;
    /* A linker may put the table on a page with code, which other threads may be running. */
    bool has_code = page.Protect >= PAGE_EXECUTE;
    DWORD before;
    if (!VirtualProtect((void *)slot, sizeof *slot,
                        has_code ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE, &before))
        return RC_ERR_DENIED;
    InterlockedExchangePointer(slot, address);
    VirtualProtect((void *)slot, sizeof *slot, before, &before);
    return RC_OK;
}

rc_status rc_os_redirect_import(const char *library, const char *symbol, rc_os_function target)
{
    char *base = rc_os_library_find(library);
    if (!base)
        return RC_ERR_GONE;
    const IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    DWORD at = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    rc_status status = RC_ERR_UNSUPPORTED;
    for (const IMAGE_IMPORT_DESCRIPTOR *source = (void *)(base + at); at && source->Name;
         source++) {
        const ULONG_PTR *names = (void *)(base + source->OriginalFirstThunk);
        void **slots = (void **)(base + source->FirstThunk);
        for (size_t i = 0; source->OriginalFirstThunk && names[i]; i++) {
            if (IMAGE_SNAP_BY_ORDINAL(names[i]) ||
                strcmp(base + names[i] + offsetof(IMAGE_IMPORT_BY_NAME, Name), symbol) != 0)
                continue;
            if ((status = write_slot(&slots[i], target)) != RC_OK)
                return status;
        }
    }
    return status;
}
