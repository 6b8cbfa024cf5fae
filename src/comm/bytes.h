// Collectives on values of any type that can be serialized.
#pragma once

#include "base/serialize.h"
#include "comm/comm.h"

namespace coppice {

// Every rank gets the value of `root`.
template <class T>
void broadcast_value(Comm& comm, T& value, int root = 0) {
  if (comm.size() == 1) return;
  Bytes bytes = comm.rank() == root ? pack(value) : Bytes();
  comm.broadcast(bytes, root);
  if (comm.rank() != root) value = unpack<T>(bytes);
}

// By rank.
template <class T>
std::vector<T> all_gather_values(Comm& comm, const T& mine) {
  std::vector<T> all;
  for (const Bytes& part : comm.all_gather(pack(mine))) all.push_back(unpack<T>(part));
  return all;
}

// Every rank's values, one rank after another.
template <class T>
std::vector<T> all_gather_joined(Comm& comm, const std::vector<T>& mine) {
  std::vector<T> all;
  for (Bytes& part : comm.all_gather(pack(mine))) {
    auto values = unpack<std::vector<T>>(std::exchange(part, {}));
    all.insert(all.end(), std::make_move_iterator(values.begin()), std::make_move_iterator(values.end()));
  }
  return all;
}

}  // namespace coppice
