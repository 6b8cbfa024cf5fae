#include "search/letters.h"

#include <fmt/core.h>

namespace coppice {

Bytes packed(const FromTeam& letter) {
  ByteWriter writer;
  writer.put(letter.stop);
  writer.put(letter.is_last);
  writer.put_all(letter.wanted);
  for (const FitReport& report : letter.reports) pack(writer, report);
  return writer.take();
}

FromTeam unpack_from_team(const Bytes& bytes) {
  ByteReader reader(bytes);
  FromTeam letter{reader.get<StopCause>(), reader.get<bool>(), reader.get_all<int32_t>()};
  while (!reader.done()) letter.reports.push_back(unpack_report(reader));
  return letter;
}

Bytes packed(const ToTeam& letter) {
  ByteWriter writer;
  writer.put(letter.stop);
  writer.put(letter.is_last);
  writer.put(letter.lead_seconds);
  for (const Orders& batch : letter.batches) pack(writer, batch);
  return writer.take();
}

ToTeam unpack_to_team(const Bytes& bytes) {
  ByteReader reader(bytes);
  ToTeam letter{reader.get<StopCause>(), reader.get<bool>(), reader.get<double>()};
  while (!reader.done()) letter.batches.push_back(unpack_orders(reader));
  return letter;
}

void Lifeline::check() {
  // While this rank was busy, it was not listening.
  silent_seconds_ += std::min(since_checked_.lap(), timeout_seconds_ / 2);
  if (silent_seconds_ <= timeout_seconds_) return;
  throw std::runtime_error(
      fmt::format("rank {} has heard nothing from rank {} for {:g} s, which is run.collective_timeout; that "
                  "rank or its team has stopped or is stuck",
                  own_rank_, peer_, timeout_seconds_));
}

}  // namespace coppice
