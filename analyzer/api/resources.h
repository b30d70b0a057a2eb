/* Lets the library run out of memory or descriptors without harm to the program that it is in. */
#pragma once

/* Runs `work` as an attempt (must.h). Gives NULL if it came to its end. Otherwise it says what ran out, and all memory
 * that the work took on any thread is freed and all its files are closed. So work keeps nothing in static variables. */
const char *run_or_give_back(void (*work)(void *), void *argument);
