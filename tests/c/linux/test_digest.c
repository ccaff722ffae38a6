/* A digest looks at memory without making any of it resident. */
#include "support.h"

#include "timeline/digest.h"

#include <sys/mman.h>

enum { BYTES = 16 * RC_DIGEST_WHOLE_BYTES, SMALLEST_PAGE_BYTES = 4096 };

static void untouched_pages_stay_untouched(void **state)
{
    (void)state;
    /* Shared, so that a mere read takes a page. */
    void *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    rc_digest digest = {0};
    rc_digest_bytes(&digest, memory, BYTES);
    bool pages_are_told = digest.pages != NULL;
    rc_digest_close(&digest);
    unsigned char resident[BYTES / SMALLEST_PAGE_BYTES] = {0};
    assert_int_equal(mincore(memory, BYTES, resident), 0);
    munmap(memory, BYTES);
    if (!pages_are_told)
        skip();
    for (size_t i = 0; i < RC_COUNT(resident); i++)
        assert_int_equal(resident[i] & 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(untouched_pages_stay_untouched)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
