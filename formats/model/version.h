/* spur's own version, which archives name as their creator. The formats have versions of their own. */
#pragma once

#define SPUR_VERSION "0.1.0"
