#include "io/source/file_table.h"

#include "base/error.h"

namespace coppice {

void for_each_inspected(Comm& comm, std::span<const FoundFile> files,
                        const std::function<void(size_t)>& work) {
  std::exception_ptr failure;
  int64_t index = 0;
  try {
    for (; index < std::ssize(files); ++index) {
      if (files[index].inspector == comm.rank()) work(index);
    }
  } catch (const InputError&) {
    failure = std::current_exception();
  }
  const int64_t first = comm.min(index);
  if (first == std::ssize(files)) return;
  comm.agree([&] {
    if (index == first) std::rethrow_exception(failure);
  });
}

void end_if_stopped(Comm& comm, StopCause own, std::string_view when) {
  const auto cause = static_cast<StopCause>(comm.max(static_cast<int64_t>(own)));
  if (is_urgent(cause)) throw Stopped(fmt::format("{} came {}", stop_text(cause), when));
}

}  // namespace coppice
