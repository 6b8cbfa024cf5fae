// The CPU back end, with the instruction set chosen at run time.
#pragma once

#include <memory>

#include "kernels/api/backend.h"

namespace coppice {

std::unique_ptr<Device> make_cpu_device();

}  // namespace coppice
