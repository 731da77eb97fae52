#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "input/spool.hpp"
#include "metrics/bulk.hpp"

namespace inferometer::report {

// One adapter, label or URL.
struct Part {
  std::size_t grouping = 0;  // In `groupings`.
  std::string name;
};

// Keeps the bulk of tallies in a temporary file. If that cannot be written, it warns and leaves them be.
class Shelf {
 public:
  using Bulks = std::span<metrics::Bulk* const>;
  // Where a tally's latest bytes are. They begin with the place of those before.
  using Place = input::Spool::Place;

  void put(Bulks bulks, Place& latest);
  void get(Bulks bulks, Place latest) const;  // Throws Error.

 private:
  std::optional<input::Spool> spool_;
  bool has_failed_ = false;
};

// A tally for each part, whose `bulk()` goes to a shelf whenever they outgrow a budget together. Exact
// percentiles need every sample, and a thousand labels have too many for the memory.
template <class Content>
class PartTallies {
 public:
  explicit PartTallies(std::size_t budget_bytes) : budget_{budget_bytes} {}

  // Its bulk may be away, so it is only for adding to.
  Content& at(std::size_t grouping, std::string_view name, const auto&... to_make_it) {
    if (grouping >= entries_.size()) entries_.resize(grouping + 1);
    auto& by_name = entries_[grouping];
    auto found = by_name.find(name);
    if (found == by_name.end()) found = by_name.emplace(name, Entry{Content{to_make_it...}}).first;
    return found->second.content;
  }

  // Follows each addition. The estimate decides only how often the memory is counted.
  void grew_by(std::size_t about_bytes) {
    if ((uncounted_ += about_bytes) < budget_ / 4) return;
    uncounted_ = 0;
    std::size_t held = 0;
    each_entry([&](const Part& /*part*/, Entry& entry) {
      for (const metrics::Bulk* bulk : entry.content.bulk()) held += bulk->bytes();
    });
    if (held <= budget_) return;
    each_entry([&](const Part& /*part*/, Entry& entry) { shelf_.put(entry.content.bulk(), entry.shelved); });
  }

  // As `at` gives them.
  void each(const auto& visit) {
    each_entry([&](const Part& /*part*/, Entry& entry) { visit(entry.content); });
  }

  // By grouping and then by name, with one at a time in memory.
  void each_whole(const auto& visit) {
    each_entry([&](const Part& part, Entry& entry) {
      if (entry.shelved.size == 0) return visit(part, entry.content);
      Content whole = entry.content;
      shelf_.get(whole.bulk(), entry.shelved);
      return visit(part, whole);
    });
  }

 private:
  struct Entry {
    Content content;
    Shelf::Place shelved;
  };

  void each_entry(const auto& visit) {
    for (std::size_t grouping = 0; grouping < entries_.size(); ++grouping) {
      for (auto& [name, entry] : entries_[grouping]) visit(Part{grouping, name}, entry);
    }
  }

  std::size_t budget_, uncounted_ = 0;
  std::vector<std::map<std::string, Entry, std::less<>>> entries_;
  Shelf shelf_;
};

}  // namespace inferometer::report
