/* A process's arguments or environment: strings that follow each other in a buffer. */
#ifndef RC_CLI_WORDS_H
#define RC_CLI_WORDS_H

#include "os/dialect.h"
#include "text/sheet.h"

#include <string.h>

#define RC_EACH_WORD(word, words)                                                                  \
    const char *word = rc_sheet_first(words);                                                      \
    word;                                                                                          \
    (word) = rc_sheet_next(words, word)

/* NULL if it is not set. */
static inline const char *rc_words_variable(const rc_buffer *environment, const char *name)
{
    size_t length = strlen(name);
    for (RC_EACH_WORD(word, environment))
        if (strncmp(word, name, length) == 0 && word[length] == '=')
            return word + length + 1;
    return NULL;
}

static inline bool rc_word_ends_with(const char *word, const char *ending)
{
    size_t length = strlen(word);
    return length >= strlen(ending) && strcmp(word + length - strlen(ending), ending) == 0;
}

/* The last part of a path. */
static inline const char *rc_word_base(const char *path)
{
    const char *base = path + rc_os_folder_length(path);
    return *base ? base : path;
}

#endif
