// An inverted index in standard containers.
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

int main()
{
    size_t postings = 0;
    for (unsigned round = 0; round < 6; round++) {
        std::map<std::string, std::vector<std::shared_ptr<std::string>>> index;
        std::unordered_map<unsigned, std::string> titles;
        for (unsigned i = 0; i < 100000; i++) {
            titles[i] = "the title of document " + std::to_string(i);
            index["a rather long word " + std::to_string(i * 7919 % 9973)].push_back(
                std::make_shared<std::string>(titles[i]));
        }
        for (const auto &entry : index)
            postings += entry.second.size();
    }
    std::printf("%zu\n", postings);
}
