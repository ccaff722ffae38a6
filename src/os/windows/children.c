/* A process's descendants. None is a fork, so their private pages are what they add. */
#include "os/guard.h"
#include "os/os.h"
#include "os/windows/process.h"

#include <tlhelp32.h>

typedef struct {
    int64_t pid;
    int64_t parent; /* or a stranger that has its id now */
} link;

static rc_status list_links(rc_array *links)
{
    rc_file snapshot = rc_win_file(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
    rc_status status = rc_win_outcome(snapshot.handle >= 0);
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (BOOL more = status == RC_OK && Process32FirstW(rc_win_handle(snapshot), &entry); more;) {
        link *added = rc_array_push(links, sizeof *added);
        if (added)
            *added = (link){entry.th32ProcessID, entry.th32ParentProcessID};
        else
            status = RC_ERR_NOMEM;
        more = added && Process32NextW(rc_win_handle(snapshot), &entry);
    }
    rc_os_file_close(&snapshot);
    return status;
}

/* False if it is not that parent's, or has ended. */
static bool add_child(link child, rc_os_children *out)
{
    rc_process_state state;
    rc_status status = rc_os_process_look(child.pid, &state);
    if (status != RC_OK || state.parent != child.parent)
        return false;
    out->count++;
    out->resident_bytes += state.rough_resident_bytes;
    out->own_bytes.value += rc_os_held_bytes(child.pid).value;
    return true;
}

rc_status rc_os_read_children(const char *root, int64_t pid, uint64_t budget_ns,
                              rc_os_children *out)
{
    (void)root, (void)budget_ns;
    *out = (rc_os_children){0};
    rc_array list = {0};
    rc_process_state head;
    rc_status status = rc_os_process_look(pid, &head);
    if (status == RC_OK)
        status = list_links(&list);
    out->own_bytes.valid = status == RC_OK;
    link *links = list.items;
    /* The family gathers at the front, and each of them is asked for its children in turn. */
    for (size_t asked = 0, family = 0; status == RC_OK; pid = links[asked++].pid) {
        for (size_t i = family; i < list.count; i++) {
            link child = links[i];
            if (child.parent == pid && add_child(child, out)) {
                links[i] = links[family];
                links[family++] = child;
            }
        }
        if (asked == family)
            break;
    }
    rc_array_free(&list);
    return status;
}

/* Only a list of all processes would tell, which takes milliseconds. */
bool rc_os_has_children(void)
{
    return true;
}
