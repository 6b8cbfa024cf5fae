#include "base/error.h"
#include "sql/sql_step.h"

namespace coppice {

SqlResults run_sql_step(const Reading&, std::span<const FoundFile>, const FileTables&) {
  throw InputError("data.sql_per_file is not in this version");
}

}  // namespace coppice
