// Keeps 3 MB by three forms of `new`, and deletes 5 MB more.
#include <spur/spur.hpp>

#include <new>

struct alignas(256) aligned {
    char bytes[1000000];
};

static void *volatile kept[4];

int main() {
    spur::scoped_event event("new");
    kept[0] = new char[1000000];
    kept[1] = new (std::nothrow) char[1000000];
    kept[2] = new aligned;
    kept[3] = new char[5000000];
    delete[] static_cast<char *>(kept[3]);
}
