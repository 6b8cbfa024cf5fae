// The reference for job files, made from the tables that parse them.
#pragma once

#include <string>

namespace coppice {

std::string job_reference_text();      // for the end of `coppice run --help`
std::string job_reference_markdown();  // the second part of docs/job.md
std::string job_json_schema();         // for editors

}  // namespace coppice
