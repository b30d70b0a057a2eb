/* The terminal, if there is one: what it can show, pages that replace each other, and the progress bar. */
#pragma once

#include "formats/model/trace.h"

bool screen_is_terminal(int descriptor);

/* Gives all text the look that suits stdout as it is now. */
void screen_choose_look(void);

/* That of a pipe. Open MPI gives each process a terminal, wherever the output really goes. */
void screen_choose_plain_look(void);

/* In place on a terminal, without what does not fit the window; elsewhere below the last. False if the output is gone.
 */
bool screen_show(const char *page);

/* Makes room for output that is to stay. */
void screen_clear(void);

/* A line on stderr that shows how far the work is, once that has taken a second. It is erased before any output.
 * Both do nothing unless stderr is a terminal. The first is for work on all that the folder holds. */
void progress_bar_start(const char *folder);
void progress_bar_start_for(const struct trace *trace);
