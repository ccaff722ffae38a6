/* What the fuzzers share. Each fuzz_*.c defines the entry point and its seeds. An input that once
 * showed a fault stays as a seed. */
#ifndef RC_TESTS_FUZZ_H
#define RC_TESTS_FUZZ_H

#include "base/buffer.h"
#include "log/cell.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The list ends with {0}. */
extern const rc_span fuzz_seeds[];
#define SEED(text) {text, sizeof(text) - 1}

/* How many changed seeds driver.c tries. */
extern const int fuzz_rounds;

_Noreturn void fuzz_fail(const char *property, const char *file, int line);
#define require(property) ((property) ? (void)0 : fuzz_fail(#property, __FILE__, __LINE__))

/* Counts the inputs that the parser took. A fuzzer that gets no further than refusals fails. */
extern size_t fuzz_accepted;

/* A copy with a NUL after it and no room to spare, which the caller frees. */
char *fuzz_text(const uint8_t *data, size_t size);

/* Takes a number off the front of the input. Past its end there are zeros. */
uint64_t fuzz_take(rc_span *input, size_t bytes);

/* A folder that is removed at the end. */
const char *fuzz_folder(void);

/* From now on, opening a path with one of these endings gives that part of the input. Form feeds
 * part it, and a file with no part is missing. `endings` ends with NULL, and both must last. */
void fuzz_serve(const char *const *endings, const uint8_t *data, size_t size);

/* The same for one file, which is all of the input. */
void fuzz_serve_one(const char *ending, const void *data, size_t size);

/* What that path would give, with a NULL text if it is missing or not served. */
rc_span fuzz_served(const char *path);

/* Whether it is UTF-8, as the C library judges it. With `plain`, also free of control codes. */
bool fuzz_is_utf8(const char *text, size_t length, bool plain);

#endif
