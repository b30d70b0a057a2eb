/* A child gets a journal of its own, whichever way it was made. fork tells of itself by its handlers. _Fork, clone and
 * the bare system calls do not, so all that the hot path needs lies in pages that the kernel wipes in a child. That
 * sends the child's first record down the slow path, which finds out. */
#pragma once

/* For the library's constructor, in a visit. */
void forks_watch(void);

/* Begins each visit. In a child that does not know yet that it is one, it leaves the parent's recording. */
void forks_notice(void);

/* Waits a moment, but no longer, while another thread forks. It is for a change that a child must not find half made.
 */
void forks_let_pass(void);
