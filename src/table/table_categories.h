// The ranks agree on the dictionaries of categorical features.
#pragma once

#include "table/table.h"

namespace coppice {

struct AgreedCategories {
  std::vector<Categories> categories;
  bool has_trimmed = false;  // some text had blanks round it
};

// Collective. One dictionary for each feature of `table`, which are all read as words. `are_text` lies beside
// them. Throws InputError on all ranks.
AgreedCategories agree_on_categories(const Reading& reading, const Table& table,
                                     std::span<const uint8_t> are_text, std::span<const double> missing,
                                     int most_codes);

}  // namespace coppice
