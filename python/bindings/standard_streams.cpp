// Debian's static HDF5 is compiled for programs, so it can only reach variables that are in the same file as
// itself. The linker's --wrap gives it these copies of the two that it takes from the C library.
#include <cstdio>

extern std::FILE* real_stdout asm("__real_stdout");
extern std::FILE* real_stderr asm("__real_stderr");

[[gnu::visibility("hidden")]] std::FILE* own_stdout asm("__wrap_stdout") = real_stdout;
[[gnu::visibility("hidden")]] std::FILE* own_stderr asm("__wrap_stderr") = real_stderr;
