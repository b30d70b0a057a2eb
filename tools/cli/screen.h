/* The terminal, if there is one: what it can show, and pages that replace each other on it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ERASE_LINE "\033[K"

bool screen_is_terminal(int descriptor);

/* The usual width, for what is no terminal or does not say. */
size_t screen_columns(int descriptor);

/* Gives all text the look that suits stdout as it is now. */
void screen_choose_look(void);

/* That of a pipe. Open MPI gives each process a terminal, wherever the output really goes. */
void screen_choose_plain_look(void);

/* In place on a terminal, without what does not fit the window; elsewhere below the last. False if the output is gone.
 */
bool screen_show(const char *page);

/* Makes room for output that is to stay. */
void screen_clear(void);
