// Stands in for libFuzzer: `PROGRAM RUNS SEED_FOLDER` feeds the entry point seeded mutations of the files.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace {

std::vector<std::string> read_seeds(const std::filesystem::path& folder) {
  std::vector<std::string> seeds;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ostringstream bytes;
    bytes << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    seeds.push_back(bytes.str());
  }
  std::ranges::sort(seeds);
  return seeds;
}

void mutate(std::string& text, const std::string& donor, std::mt19937_64& random) {
  constexpr std::string_view marks = "\"\"\n\n\r,,;\t| .:-\\#0e%";
  const size_t at = random() % (text.size() + 1);
  switch (random() % 6) {
    case 0:
      text.erase(at, 1 + random() % 8);
      break;
    case 1:
      text.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 2: {
      const size_t from = random() % donor.size();
      text.insert(at, donor, from, 1 + random() % 24);
      break;
    }
    case 3:
      text.resize(std::max<size_t>(at, random() % (text.size() + 1)));
      break;
    default:
      text.insert(at, 1, marks[random() % marks.size()]);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " RUNS SEED_FOLDER\n";
    return 2;
  }
  const std::vector<std::string> seeds = read_seeds(argv[2]);
  std::mt19937_64 random(1);
  for (int run = 0; run < std::stoi(argv[1]); ++run) {
    std::string text = seeds.at(run % seeds.size());
    for (uint64_t left = random() % 4; left > 0; --left) mutate(text, seeds[random() % seeds.size()], random);
    try {
      LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(text.data()), text.size());
    } catch (const std::exception& error) {
      std::cerr << fmt::format("run {}: {}\ninput: {:?}\n", run, error.what(), text);
      return 1;
    }
  }
  return 0;
}
