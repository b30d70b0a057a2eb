/* Edit distance, in which two letters that have changed places are one slip. */
#include "formats/base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_WORD = 32, MOST_SLIPS = 3 };

static bool is_same(char left, char right) {
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

static size_t least(size_t left, size_t right) {
    return left < right ? left : right;
}

static size_t slips_between(const char *typed, size_t length, const char *word, size_t word_length) {
    unsigned char slips[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++) {
        for (size_t k = 0; k <= word_length; k++) {
            size_t best = i + k;
            if (i > 0 && k > 0)
                best = least(slips[i - 1][k - 1] + !is_same(typed[i - 1], word[k - 1]),
                             1 + least(slips[i - 1][k], slips[i][k - 1]));
            if (i > 1 && k > 1 && is_same(typed[i - 1], word[k - 2]) && is_same(typed[i - 2], word[k - 1]))
                best = least(best, slips[i - 2][k - 2] + 1U);
            slips[i][k] = (unsigned char)best;
        }
    }
    return slips[length][word_length];
}

void guess_consider(struct guess *guess, const char *word, size_t common_length) {
    size_t length = strlen(word);
    if (length > LONGEST_WORD || guess->length > LONGEST_WORD)
        return;
    size_t slips = slips_between(guess->typed, guess->length, word, length);
    if (slips <= MOST_SLIPS && 2 * slips < length - common_length && (!guess->best || slips < guess->slips)) {
        guess->best = word;
        guess->slips = slips;
    }
}
