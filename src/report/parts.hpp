#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/shelf.hpp"

namespace inferometer::report {

// One adapter, label or URL.
struct Part {
  std::size_t grouping = 0;  // In `groupings`.
  std::string name;
};

// A tally for each part, within a budget of memory.
template <class Content>
class PartTallies {
 public:
  explicit PartTallies(std::size_t budget_bytes) : shelf_{budget_bytes} {}

  // Its bulk may be away, so it is only for adding to.
  Content& at(std::size_t grouping, std::string_view name, const auto&... to_make_it) {
    if (grouping >= entries_.size()) entries_.resize(grouping + 1);
    auto& by_name = entries_[grouping];
    auto found = by_name.find(name);
    if (found == by_name.end()) found = by_name.emplace(name, Entry{Content{to_make_it...}}).first;
    return found->second.content;
  }

  // Follows each addition.
  void grew_by(std::size_t about_bytes) {
    shelf_.grew_by(about_bytes, [&](const auto& visit) {
      each_entry([&](const Part& /*part*/, Entry& entry) { visit(entry); });
    });
  }

  // As `at` gives them.
  void each(const auto& visit) {
    each_entry([&](const Part& /*part*/, Entry& entry) { visit(entry.content); });
  }

  // By grouping and then by name, with one at a time in memory.
  void each_whole(const auto& visit) {
    each_entry([&](const Part& part, Entry& entry) {
      if (entry.latest.size == 0) return visit(part, entry.content);
      Content whole = shelf_.whole(entry);
      return visit(part, whole);
    });
  }

 private:
  using Entry = metrics::Shelved<Content>;

  void each_entry(const auto& visit) {
    for (std::size_t grouping = 0; grouping < entries_.size(); ++grouping) {
      for (auto& [name, entry] : entries_[grouping]) visit(Part{grouping, name}, entry);
    }
  }

  std::vector<std::map<std::string, Entry, std::less<>>> entries_;
  metrics::Shelf shelf_;
};

}  // namespace inferometer::report
