#include "io/text/text_settings.h"

namespace coppice {

TextSettings::TextSettings(const Reading& reading)
    : told(reading.data.csv),
      is_later(reading.trained.has_value()),
      is_for_prediction(reading.is_for_prediction) {
  if (!is_later) return;
  settled = reading.trained->settled;
  remembered = is_for_prediction ? reading.trained->stated : told;
  // A job has one data.csv for all its inputs, and its test files may have been saved in another way.
  if (is_jobs_own()) told = {.decimal = told.decimal, .missing = told.missing};
}

const ColumnType* TextSettings::declared_type(const std::string& name) const {
  const ColumnType* type = coppice::declared_type(told, name);
  return type != nullptr ? type : coppice::declared_type(remembered, name);
}

}  // namespace coppice
