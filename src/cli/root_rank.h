// What rank 0 does for all: it alone prints, and it alone needs the job file and the model.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "comm/comm.h"
#include "config/job.h"
#include "output/console/console.h"

namespace coppice {

// Silent on the other ranks.
Console make_console(const Comm& comm, bool quiet, const Stopwatch& since_start);

// Collective. If `work` throws InputError on rank 0, all ranks do.
void on_root(Comm& comm, const std::function<void()>& work);

// Collective.
Job load_job(Comm& comm, const std::string& path, const std::vector<std::string>& overrides, Log& log);

// Such as "4 ranks of 8 threads".
std::string workers_text(const Comm& comm, int threads);

}  // namespace coppice
