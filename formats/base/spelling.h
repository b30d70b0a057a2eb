/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

struct guess {
    const char *typed;
    size_t length;
    const char *best; /* NULL while no word is close */
    size_t slips;
};

/* Keeps the word if it is the closest so far. Its first `common_length` letters, which all words share, do not make it
 * count as a longer one. Case does not count. */
void guess_consider(struct guess *guess, const char *word, size_t common_length);
