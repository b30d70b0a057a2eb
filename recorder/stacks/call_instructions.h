/* Tells from the code before a return address which function was called there. The object must stay loaded. */
#pragma once

#include "recorder/stacks/rules.h"

/* Whether the code says which function is called, as it does not for a call through a register. */
bool call_is_direct(const struct dynamic *object, uintptr_t return_address);

/* False only if that call is known to be of another function, and that does not jump to this one. */
bool call_may_reach(const struct dynamic *object, uintptr_t return_address, struct code_range callee);
