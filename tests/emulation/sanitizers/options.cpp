// Linked into every emulated program. MPI never frees some memory, and the sanitizer does not know fibers'
// stacks.
extern "C" const char* __asan_default_options() { return "detect_leaks=0:detect_stack_use_after_return=0"; }
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }
