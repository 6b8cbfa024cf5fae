// Calls into HDF5 made safe: one thread at a time, every status checked, every identifier owned.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>

namespace coppice::hdf5 {

// One line: what was tried and HDF5's innermost cause. The caller adds the file, and decides whose fault
// it is.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Held around every call into HDF5, which is not thread-safe. It also stops HDF5 from printing its error
// stack. A thread may hold several, and the functions of this layer take their own.
class Lock {
 public:
  Lock();

 private:
  std::unique_lock<std::recursive_mutex> held_;
};

// Throws Error("cannot <action>: <the cause of the call that just failed>").
[[noreturn]] void fail(std::string_view action);

template <class Status>
  requires std::is_signed_v<Status> || std::is_enum_v<Status>
Status check(Status status, std::string_view action) {
  if (static_cast<long long>(status) < 0) fail(action);
  return status;
}

// A file, group, dataset, attribute, type, space or property list.
class Handle {
 public:
  Handle() = default;
  Handle(hid_t id, std::string_view action) : id_(check(id, action)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  hid_t id() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }

  // Unlike the destructor, reports a failure: closing a file is when a full disk shows.
  void close();

 private:
  hid_t id_ = H5I_INVALID_HID;
};

}  // namespace coppice::hdf5
