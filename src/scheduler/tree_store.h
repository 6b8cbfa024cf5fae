// The trees of fits that may go on later: after a restart, in the next rung of halving, or for their
// predictions.
#pragma once

#include <map>
#include <set>

#include "checkpoint/checkpoint.h"
#include "fit/orders.h"

namespace coppice {

// Most fits that halving keeps are dropped a moment later, so a bounded amount waits in memory and may never
// reach the disk.
class TreeStore {
 public:
  TreeStore(Checkpoint& checkpoint, size_t most_held_bytes)
      : checkpoint_(checkpoint), most_held_bytes_(most_held_bytes) {}

  // Either replaces what the key had from the piece's offset on.
  void write(const RoundsPiece& piece);
  void hold(RoundsPiece piece);

  RoundsPiece load(const std::string& key);  // from offset 0; no bytes if there are none
  void forget(const std::string& key);
  void forget_all_but(const std::set<std::string>& keys);

  void write_costliest(size_t most);  // of the held fits

 private:
  using Held = std::map<std::string, std::vector<RoundsPiece>>;

  void append(const RoundsPiece& piece);
  void write_out(Held::iterator fit);
  void drop(Held::iterator fit);
  std::vector<Held::iterator> costliest_first();

  Checkpoint& checkpoint_;
  size_t most_held_bytes_;
  Held held_;
  size_t held_bytes_ = 0;
};

}  // namespace coppice
