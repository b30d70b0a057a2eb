// Leaves scope guards in each way.
#include <spur/spur.hpp>

#include <stdexcept>

int main() {
    try {
        const spur::scoped_stage stage(std::string("Stage"));
        const spur::scoped_event event(std::string("thrown"));
        throw std::runtime_error("out");
    } catch (const std::runtime_error &) {
        spur::scoped_stage stage(spur_stage_register("Early"));
        spur::scoped_event first(spur_event_register("first"));
        first.end();
        first.end();
        stage.end();
        const spur::scoped_event last("last");
    }
}
