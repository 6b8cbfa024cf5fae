#include "table/input.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace coppice {

std::string_view key_of(InputRole role) {
  constexpr std::array<std::string_view, 3> keys = {"data.train", "data.validation", "data.test"};
  return keys.at(static_cast<size_t>(role));
}

const std::vector<std::string>& entries_of(const DataSpec& data, InputRole role) {
  return role == InputRole::train ? data.train : role == InputRole::test ? data.test : data.validation;
}

void refuse_shared_files(const NamesByIdentity& train, const NamesByIdentity& held_out,
                         std::string_view key) {
  std::vector<std::string> shared;
  for (const auto& [identity, name] : train) {
    if (held_out.contains(identity)) shared.push_back(name);
  }
  const bool is_on_purpose = shared.size() == train.size() && shared.size() == held_out.size();
  if (shared.empty() || is_on_purpose) return;
  std::ranges::sort(shared, natural_less);
  throw InputError(
      "data.train also has {} of {}, whose scores would then be too good; move those files apart, or narrow "
      "the paths with a glob",
      some_names(shared), key);
}

}  // namespace coppice
