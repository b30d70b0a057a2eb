/* A program built with gcc's AddressSanitizer refuses to start behind any preloaded library, though spur's replace
 * nothing that the sanitizer needs. This default lifts that check even if a script overwrites ASAN_OPTIONS. A program's
 * own default hides it, so `spur record` and a site's prolog add to ASAN_OPTIONS too. */

/* The sanitizer calls it before it can check anything. */
__attribute__((visibility("default"), no_sanitize_address)) const char *
default_options(void) __asm__("__asan_default_options");

const char *default_options(void) {
    return "verify_asan_link_order=0";
}
