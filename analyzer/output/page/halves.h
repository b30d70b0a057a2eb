/* The page without its data. bundle.py writes both. */
#pragma once

extern const char page_before_data[], page_after_data[];
