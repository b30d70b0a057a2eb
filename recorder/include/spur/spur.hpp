// Scope guards for C++11 and later. spur.h says what events and stages are, and has spur_flops.
//
//     spur::scoped_stage solve("Solve");
//     spur::scoped_event assemble("assemble");
//     assemble.end();  // optional: otherwise it ends with its scope, also when an exception leaves that
//
// A name is looked up each time. In an inner loop, give a handle from spur_event_register.
#ifndef SPUR_SPUR_HPP
#define SPUR_SPUR_HPP

#include <spur/spur.h>

#include <string>

namespace spur {

// Other symbols, or the linker would keep one version for the files with and without the macro.
#ifdef SPUR_DISABLE
inline namespace disabled {
#endif

// End it on the thread that began it.
class scoped_event {
public:
    SPUR_UNTRACED_ explicit scoped_event(spur_event event) noexcept : event_(event) { spur_event_begin(event); }
    SPUR_UNTRACED_ explicit scoped_event(const char *name) noexcept : scoped_event(spur_event_register(name)) {}
    SPUR_UNTRACED_ explicit scoped_event(const std::string &name) noexcept : scoped_event(name.c_str()) {}
    scoped_event(const scoped_event &) = delete;
    scoped_event &operator=(const scoped_event &) = delete;
    SPUR_UNTRACED_ ~scoped_event() { end(); }

    // Only the first call counts.
    SPUR_UNTRACED_ void end() noexcept {
        if (is_open_)
            spur_event_end(event_);
        is_open_ = false;
    }

private:
    spur_event event_;
    bool is_open_ = true;
};

// Stages are a stack, so end the innermost first.
class scoped_stage {
public:
    SPUR_UNTRACED_ explicit scoped_stage(spur_stage stage) noexcept { spur_stage_push(stage); }
    SPUR_UNTRACED_ explicit scoped_stage(const char *name) noexcept : scoped_stage(spur_stage_register(name)) {}
    SPUR_UNTRACED_ explicit scoped_stage(const std::string &name) noexcept : scoped_stage(name.c_str()) {}
    scoped_stage(const scoped_stage &) = delete;
    scoped_stage &operator=(const scoped_stage &) = delete;
    SPUR_UNTRACED_ ~scoped_stage() { end(); }

    // Only the first call counts.
    SPUR_UNTRACED_ void end() noexcept {
        if (is_open_)
            spur_stage_pop();
        is_open_ = false;
    }

private:
    bool is_open_ = true;
};

#ifdef SPUR_DISABLE
} // namespace disabled
#endif

} // namespace spur

#endif
