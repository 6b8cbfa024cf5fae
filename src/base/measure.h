// What a column's numbers stand for.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace coppice {

// All but plain numbers count in days: since 1970 in UTC, since midnight, or as a length of time.
enum class Quantity : std::uint8_t { number, date, time, duration };
inline constexpr std::array<std::string_view, 4> quantity_names = {"number", "date", "time", "duration"};

inline std::string_view name_of(Quantity quantity) {
  return quantity_names.at(static_cast<std::size_t>(quantity));
}

enum class TimeUnit : std::uint8_t { day, second, millisecond, microsecond, nanosecond };

inline constexpr std::int64_t ticks_per_day(TimeUnit unit) {
  constexpr std::array<std::int64_t, 5> ticks = {1, 86'400, 86'400'000, 86'400'000'000, 86'400'000'000'000};
  return ticks.at(static_cast<std::size_t>(unit));
}

// Whole days first, so that one instant is the same number in every unit.
inline double days_of(std::int64_t ticks, TimeUnit unit) {
  const std::int64_t per_day = ticks_per_day(unit);
  if (ticks > -per_day && ticks < 0) return -days_of(-ticks, unit);  // or a short duration would lose digits
  const std::int64_t rest = ticks % per_day;
  const std::int64_t days = ticks / per_day - (rest < 0 ? 1 : 0);
  return static_cast<double>(days) +
         static_cast<double>(rest < 0 ? rest + per_day : rest) / static_cast<double>(per_day);
}

// A quantity, and how a file stores it.
struct Measure {
  Quantity quantity = Quantity::number;
  TimeUnit unit = TimeUnit::day;
  bool has_zone = false;  // a timestamp that names an instant, and not a reading of some clock

  bool operator==(const Measure&) const = default;
};

// One that holds both, or else plain numbers.
inline Measure common_measure(Measure a, Measure b) {
  return a.quantity == b.quantity
             ? Measure{a.quantity, a.unit > b.unit ? a.unit : b.unit, a.has_zone || b.has_zone}
             : Measure();
}

}  // namespace coppice
