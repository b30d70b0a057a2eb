/* Words as a shell needs them, for commands that a user may copy. */
#pragma once

/* The word, in quotes if it needs any. The caller frees it. */
char *shell_word(const char *word);
