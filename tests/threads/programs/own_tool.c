/* Another tool for OMPT, which only says that it was started. */
#include <stdio.h>

static int initialize(void *look_up, int device, void *data) {
    (void)look_up, (void)device, (void)data;
    puts("the tool runs");
    return 1;
}

static void finalize(void *data) {
    (void)data;
}

void *ompt_start_tool(unsigned version, const char *runtime);

void *ompt_start_tool(unsigned version, const char *runtime) {
    static struct {
        int (*initialize)(void *look_up, int device, void *data);
        void (*finalize)(void *data);
        void *data;
    } tool = {initialize, finalize, NULL};
    (void)version, (void)runtime;
    return &tool;
}
