// coppice convert.
#include "app/commands.h"
#include "base/error.h"

namespace coppice {

void execute(Comm& /*comm*/, const ConvertCommand& /*command*/, const Stopwatch& /*since_start*/) {
  throw InputError("the command convert is not in this version of coppice");
}

}  // namespace coppice
