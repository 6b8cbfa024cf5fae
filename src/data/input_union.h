// The ranks agree on which files there are, who has each, and that all copies are the same.
#pragma once

#include <functional>

#include "data/input.h"

namespace coppice {

// Collective. Entries keep their order, the files of one entry are in natural order, and a file that comes up
// twice is listed once. Sets names, paths, groups and holders. Throws InputError on all ranks.
std::vector<FoundFile> unite_files(Comm& comm, const std::vector<std::string>& entries, Log& log);

// Collective. Sets the files' bytes. Throws InputError on all ranks if two copies of one differ, or if two
// names lead to one file.
NamesByIdentity compare_copies(Comm& comm, std::span<FoundFile> files);

// Throws InputError if they have some files in common, as when the training folder holds the test file too.
// Naming all the same files twice is no slip.
void refuse_shared_files(const NamesByIdentity& train, const NamesByIdentity& held_out, std::string_view key);

void choose_inspectors(std::span<FoundFile> files, int ranks);

// Collective. Each file's inspector calls work(index), which must not communicate. If that throws InputError,
// all ranks throw the first file's.
void for_each_inspected(Comm& comm, std::span<const FoundFile> files,
                        const std::function<void(size_t)>& work);

}  // namespace coppice
