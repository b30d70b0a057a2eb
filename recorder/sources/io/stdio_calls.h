/* Records what stdio does to files. */
#pragma once

/* Once, while the process starts. */
void stdio_start(void);
