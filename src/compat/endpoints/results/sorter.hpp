#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace inferometer::compat::endpoints {

// Sorts texts by key, then by rank, then in the order of adding. What is over `memory` bytes waits in a
// nameless file in `folder`. Throws Error if that cannot be written.
class Sorter {
 public:
  using Visitor = std::function<void(std::int64_t key, std::string_view text)>;

  explicit Sorter(std::filesystem::path folder, std::size_t memory = std::size_t{16} << 20U)
      : folder_{std::move(folder)}, memory_{memory} {}

  void add(std::int64_t key, std::string_view text, std::uint64_t rank = 0);
  // Once, after all adding.
  void drain(const Visitor& visit);

 private:
  struct Entry {
    std::int64_t key;
    std::uint64_t rank;
    std::size_t offset, size;
  };
  class Run;

  void drain_memory(const std::function<void(const Entry&, std::string_view text)>& visit);
  void spill();
  void append(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path folder_;
  std::size_t memory_;
  std::string texts_;
  std::vector<Entry> entries_;
  Descriptor file_;
  std::uint64_t file_size_ = 0;
  std::vector<std::uint64_t> run_ends_;  // Each spill is one sorted run.
};

}  // namespace inferometer::compat::endpoints
