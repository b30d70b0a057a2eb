// Writes and reads files with C++'s streams.
#include <fstream>
#include <string>
#include <vector>

__attribute__((noinline)) static void save() {
    std::ofstream text("data/text");
    for (int i = 0; i < 30000; i++)
        text << i << '\n';
    const std::vector<char> block(300000);
    std::ofstream("data/binary", std::ios::binary).write(block.data(), static_cast<std::streamsize>(block.size()));
}

int main() {
    save();
    std::ifstream text("data/text");
    int count = 0;
    for (std::string line; std::getline(text, line);)
        count++;
    return count != 30000;
}
