#include "search/orders.h"

namespace coppice {
namespace {

// One list of fields serves both directions, so the two cannot disagree.
template <class Port, class T>
void fields(Port& port, T& item) {
  using Type = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Type, FoldScores>) {
    port(item.test, item.train, item.rounds, item.fit_seconds, item.score_seconds, item.failure);
  } else if constexpr (std::is_same_v<Type, RoundsPiece>) {
    port(item.key, item.offset, item.seconds, item.bytes);
  } else if constexpr (std::is_same_v<Type, FitOrder>) {
    port(item.search, item.fold, item.variants, item.stops, item.is_scored, item.keeps_rounds,
         item.stops_early, item.round_cost, item.fits_per_team, item.saved);
  } else if constexpr (std::is_same_v<Type, ScoreNews>) {
    port(item.candidate, item.fold, item.is_lasting, item.scores);
  } else {
    static_assert(std::is_same_v<Type, FitReport>);
    port(item.search, item.work, item.trees, item.fits_done, item.best_rounds, item.scores, item.in_flight,
         item.kept, item.spent);
  }
}

struct Packer {
  ByteWriter& writer;

  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (Plain<T>) {
      writer.put(value);
    } else {
      fields(*this, value);
    }
  }

  void put(const std::string& text) { writer.put_text(text); }

  template <class T>
  void put(const std::vector<T>& values) {
    if constexpr (Plain<T>) {
      writer.put_all(values);
    } else {
      writer.put<uint64_t>(values.size());
      for (const T& value : values) put(value);
    }
  }
};

struct Unpacker {
  ByteReader& reader;

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  template <class T>
  void get(T& value) {
    if constexpr (Plain<T>) {
      value = reader.get<T>();
    } else {
      fields(*this, value);
    }
  }

  void get(std::string& text) { text = reader.get_text(); }

  template <class T>
  void get(std::vector<T>& values) {
    if constexpr (Plain<T>) {
      values = reader.get_all<T>();
    } else {
      values.resize(reader.get<uint64_t>());
      for (T& value : values) get(value);
    }
  }
};

template <class T>
T unpacked(ByteReader& reader) {
  T value;
  Unpacker{reader}(value);
  return value;
}

}  // namespace

void pack(ByteWriter& writer, const FoldScores& scores) { Packer{writer}(scores); }
void pack(ByteWriter& writer, const Orders& orders) { Packer{writer}(orders); }
void pack(ByteWriter& writer, const FitReport& report) { Packer{writer}(report); }
FoldScores unpack_scores(ByteReader& reader) { return unpacked<FoldScores>(reader); }
Orders unpack_orders(ByteReader& reader) { return unpacked<Orders>(reader); }
FitReport unpack_report(ByteReader& reader) { return unpacked<FitReport>(reader); }

void broadcast(Comm& team, Orders& orders) {
  if (team.size() == 1) return;
  ByteWriter writer;
  if (team.is_root()) pack(writer, orders);
  Bytes bytes = writer.take();
  team.broadcast(bytes);
  if (team.is_root()) return;
  ByteReader reader(bytes);
  orders = unpack_orders(reader);
}

}  // namespace coppice
