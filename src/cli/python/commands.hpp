#pragma once

#include "flags/usage.hpp"

// What the Python package runs. They ship together, so these are no interface for others.
namespace inferometer::cli {

// package-call SOCKET: runs the command whose words come through that descriptor, where no other user can see
// them. Each ends in a zero byte, and an empty one ends them. It stops when the caller closes its side.
int package_call_command(const flags::Arguments& arguments);

// package-read reports|requests|stages PATH [FLAG...]: prints them from the records, as `report` would with
// those flags, and writes no file.
int package_read_command(const flags::Arguments& arguments);

}  // namespace inferometer::cli
