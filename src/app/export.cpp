// coppice export.
#include "app/commands.h"
#include "base/error.h"

namespace coppice {

void execute(Comm& /*comm*/, const ExportCommand& /*command*/, const Stopwatch& /*since_start*/) {
  throw InputError("the command export is not in this version of coppice");
}

}  // namespace coppice
