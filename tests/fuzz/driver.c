/* Runs a fuzzer without libFuzzer: on its seeds, and then on the same changes of them each time. */
#include "fuzz.h"

#include "base/table.h"

#include <signal.h>
#include <stdio.h>

enum { MOST_BYTES = 4096, MOST_CHANGES = 4 };

static uint8_t input[MOST_BYTES];
static size_t size;
static size_t seed_count;

static size_t below(size_t bound)
{
    static uint64_t draws;
    return rc_mix(rc_mix(++draws)) % bound;
}

static void replace(size_t at, size_t count, const void *bytes, size_t length)
{
    if (size - count + length > MOST_BYTES)
        return;
    memmove(input + at + length, input + at + count, size - at - count);
    memcpy(input + at, bytes, length);
    size = size - count + length;
}

static void change(void)
{
    static const char *const edges[] = {"\n", " ",  "\"", "-1", "18446744073709551616",
                                        "\\", "\r", "0",  ".",  "\xff\xff\xff\xff"};
    size_t at = below(size + 1);
    size_t count = below(rc_min(size - at, 8) + 1);
    rc_span other = fuzz_seeds[below(seed_count)];
    size_t from = below(other.length + 1);
    const char *edge = edges[below(RC_COUNT(edges))];
    switch (below(8)) {
    case 0:
        size = at;
        break;
    case 1:
        replace(at, count, "", 0);
        break;
    case 2:
    case 3:
        replace(at, count, edge, strlen(edge));
        break;
    case 4:
    case 5:
        replace(at, count, other.text + from, below(other.length - from + 1));
        break;
    default:
        replace(at, at < size, &(uint8_t){(uint8_t)below(256)}, 1);
    }
}

/* In a block of its own size, so that a read past its end is seen. */
static void run(void)
{
    uint8_t *copy = malloc(size + !size);
    require(copy);
    LLVMFuzzerTestOneInput(memcpy(copy, input, size), size);
    free(copy);
}

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): the process is ending */
static void show_input(int signal)
{
    (void)signal;
    (void)fputs("The input was SEED(\"", stderr);
    for (size_t i = 0; i < size; i++) {
        bool plain = input[i] >= ' ' && input[i] <= '~' && !strchr("\"\\?", input[i]);
        (void)fprintf(stderr, plain ? "%c" : "\\%03o", input[i]);
    }
    (void)fputs("\")\n", stderr);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp) */

int main(void)
{
    (void)signal(SIGABRT, show_input);
    for (; fuzz_seeds[seed_count].text; seed_count++) {
        replace(0, size, fuzz_seeds[seed_count].text, fuzz_seeds[seed_count].length);
        run();
    }
    require(seed_count > 0);
    fuzz_accepted = 0;
    for (int round = 0; round < fuzz_rounds; round++) {
        rc_span seed = fuzz_seeds[below(seed_count)];
        replace(0, size, seed.text, seed.length);
        for (size_t changes = below(MOST_CHANGES) + 1; changes > 0; changes--)
            change();
        run();
    }
    printf("%d changed seeds, %zu acceptances\n", fuzz_rounds, fuzz_accepted);
    return fuzz_accepted == 0;
}
