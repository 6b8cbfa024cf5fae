// Grid search: every candidate, in one wave.
#include <utility>

#include "search/strategy.h"

namespace coppice {
namespace {

class OneWave final : public Strategy {
 public:
  explicit OneWave(std::shared_ptr<const Candidates> all) : wave_(Wave{.added = std::move(all)}) {}

  std::optional<Wave> ask() override { return std::exchange(wave_, std::nullopt); }

 private:
  std::optional<Wave> wave_;
};

}  // namespace

std::unique_ptr<Strategy> try_all(const Job& /*job*/, std::shared_ptr<const Candidates> planned) {
  return std::make_unique<OneWave>(std::move(planned));
}

}  // namespace coppice
