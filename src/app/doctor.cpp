// coppice doctor.
#include "app/commands.h"
#include "base/error.h"

namespace coppice {

void execute(Comm& /*comm*/, const DoctorCommand& /*command*/, const Stopwatch& /*since_start*/) {
  throw InputError("the command doctor is not in this version of coppice");
}

}  // namespace coppice
