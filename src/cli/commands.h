// The commands. Each is collective, and throws InputError on all ranks together.
#pragma once

#include "base/stopwatch.h"
#include "cli/command_line.h"
#include "comm/comm.h"

namespace coppice {

void execute(Comm& comm, const RunCommand& command, const Stopwatch& since_start);
void execute(Comm& comm, const PredictCommand& command, const Stopwatch& since_start);
void execute(Comm& comm, const EncodeCommand& command, const Stopwatch& since_start);
void execute(Comm& comm, const PlanCommand& command, const Stopwatch& since_start);
void execute(Comm& comm, const ConvertCommand& command, const Stopwatch& since_start);
void execute(Comm& comm, const ExportCommand& command, const Stopwatch& since_start);
void execute(Comm& comm, const GenerateCommand& command, const Stopwatch& since_start);
void execute(Comm& comm, const DoctorCommand& command, const Stopwatch& since_start);

}  // namespace coppice
