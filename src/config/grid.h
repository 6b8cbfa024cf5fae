// model.params and search.grid, read and checked, from which any candidate is made on demand.
#pragma once

#include <map>

#include "config/distribution.h"
#include "config/job.h"
#include "config/param_table.h"

namespace coppice {

// One value of one parameter.
struct Setting {
  const Parameter* parameter = nullptr;  // null for a foreign one, which changes nothing
  Field field;
  Setter set;
};

// The values that one sub-grid gives to one parameter.
struct Axis {
  std::vector<Setting> settings;
  std::vector<GridValue> shown;       // one for each setting
  std::optional<Distribution> range;  // then the settings are its ends

  const std::string& name() const { return shown.front().name; }
  const Parameter* parameter() const { return settings.front().parameter; }
};

struct SubGrid {
  std::vector<Axis> axes;  // sorted by name
  std::int64_t first_candidate = 0;

  const Axis* find(const Parameter& parameter) const;
};

GridValue grid_value_of(const std::string& name, const Value& value);

class Grid {
 public:
  // Either value may be null. Only a random search may have ranges, or any number of combinations. Throws
  // InputError.
  Grid(ModelType model, std::uint64_t seed, const Value& params, const Value& grid, bool is_random,
       const Log& log);

  static constexpr double most_numbered = 0x1p53;

  double combinations() const { return combinations_; }  // a range counts as its two ends
  Candidate combination(
      std::int64_t number) const;  // in ParameterGrid order, if there are at most `most_numbered`
  const Params& fixed() const { return fixed_; }

  const std::vector<SubGrid>& sub_grids() const { return sub_grids_; }  // at least one

  // Every value that the job states and some candidate has.
  std::vector<const Setting*> settings_in_use() const;

  bool always_varies(const Parameter& parameter) const;            // it is in every sub-grid
  const Setting* fixed_setting(const Parameter& parameter) const;  // from model.params; null if unset
  std::string spelling(const Parameter& parameter) const;

  // The defaults, with this one setting applied.
  Params defaults_with(const Setting& setting) const;

 private:
  const Parameter* identify(const Value& name) const;
  void check_spelling(const Parameter& parameter, const Value& name);
  Setting read_setting(const Parameter* parameter, const Value& name, const Field& field) const;
  void read_params(const Value& params);
  Axis read_axis(const Value& name, const Value& list, bool is_random);
  SubGrid read_sub_grid(const Field& field, bool is_random);
  void count_combinations(const Field& grid, bool is_random);
  void check_bootstrap(const SubGrid& sub_grid) const;
  void note_unused(const Value& params, const Log& log) const;

  ModelType model_;
  std::uint64_t seed_;
  Params defaults_;
  Params fixed_;  // the defaults with model.params applied
  std::vector<Setting> fixed_settings_;
  std::vector<SubGrid> sub_grids_;
  std::map<const Parameter*, Value> spellings_;
  double combinations_ = 0;  // an integer could overflow
};

}  // namespace coppice
