#include "search/letters.h"

#include <fmt/core.h>

#include "comm/stalled_ranks.h"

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
  // The peer may itself be waiting for another rank of its team.
  throw std::runtime_error(
      fmt::format("waited {:g} s for word from the team of rank {}: {}. If it is only slow, raise "
                  "run.collective_timeout",
                  timeout_seconds_, peer_, find_stalled_ranks(peer_, team_ranks_)));
}

}  // namespace coppice
