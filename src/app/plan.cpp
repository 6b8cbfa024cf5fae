// coppice plan.
#include "app/commands.h"
#include "base/error.h"

namespace coppice {

void execute(Comm& /*comm*/, const PlanCommand& /*command*/, const Stopwatch& /*since_start*/) {
  throw InputError("the command plan is not in this version of coppice");
}

}  // namespace coppice
