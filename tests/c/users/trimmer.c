/* Frees 64 MiB below a block that stays, and prints how many MiB trimming gave back. */
#include <reclaim.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 16384, BLOCK_BYTES = 4096 };

int main(void)
{
    static char *volatile blocks[BLOCKS + 1];
    for (int i = 0; i <= BLOCKS; i++)
        if ((blocks[i] = malloc(BLOCK_BYTES)))
            memset(blocks[i], 1, BLOCK_BYTES);
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    rc_reading first = rc_trim();
    rc_reading second = rc_trim();
    printf("%s %d %d\n", rc_version(), (int)(first.value >> 20), (int)(second.value >> 20));
    return !first.valid || !second.valid;
}
