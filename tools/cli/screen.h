/* Shows one page after another: in place on a terminal, and one below the other elsewhere. */
#pragma once

#include <stdbool.h>

/* On a terminal, what does not fit the window is left out. False if the output is gone. */
bool screen_show(const char *page);

/* Makes room for output that is to stay. */
void screen_clear(void);
