// Writes the JSON Schema of job files to the path that it is given. The build runs it.
#include <fstream>

#include "config/reference.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream file(argv[1]);
  file << coppice::job_json_schema();
  file.close();
  return file ? 0 : 1;
}
