// coppice generate.
#include "app/commands.h"
#include "base/error.h"

namespace coppice {

void execute(Comm& /*comm*/, const GenerateCommand& /*command*/, const Stopwatch& /*since_start*/) {
  throw InputError("the command generate is not in this version of coppice");
}

}  // namespace coppice
