#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/word_list.hpp"
#include "model/metric_names.hpp"
#include "remote/prometheus/exposition.hpp"

namespace inferometer::remote {

// How some release of a server names a measure's series.
struct Spelling {
  struct Term {
    std::string name;  // A histogram's is its stem.
    double sign = 1;
  };

  const MetricNames* server;
  const MetricName* row;
  std::vector<Term> terms;  // The measure is their sum. A server that has this spelling has the first.

  // Keeps those of one name's series that count: no breakdown of a total, and of the ranks' copies only the
  // first.
  template <class Series>
  void keep_counted(std::vector<Series>& series) const {
    using Ranks =
        std::vector<std::pair<std::size_t, std::string_view>>;  // By length first, so 2 precedes 10.
    std::map<Labels, std::pair<Ranks, std::size_t>> firsts;
    for (std::size_t i = 0; i < series.size(); ++i) {
      if (label_of(series[i].labels, row->label) != row->value) continue;
      Labels others = series[i].labels;
      Ranks ranks;
      for (const std::string_view label : items_of(server->rank_labels)) {
        const std::string_view rank = label_of(series[i].labels, label);
        ranks.emplace_back(rank.size(), rank);
        others.erase(std::string{label});
      }
      auto& first = firsts.try_emplace(std::move(others), ranks, i).first->second;
      if (ranks < first.first) first = {ranks, i};
    }
    std::map<std::size_t, Series> kept;
    for (const auto& [others, first] : firsts) kept.emplace(first.second, std::move(series[first.second]));
    series.clear();
    for (auto& [place, one] : kept) series.push_back(std::move(one));
  }
};

// One thing that servers measure, under the name that the run's files give it.
struct Measure {
  enum class Kind : std::uint8_t { counter, histogram, summed_gauge, averaged_gauge };

  std::string_view name;
  Kind kind;
  std::vector<Spelling> spellings;  // Each server's best first.

  bool is_gauge() const { return kind == Kind::summed_gauge || kind == Kind::averaged_gauge; }

  // Of the series that a server has if it uses this spelling.
  std::string telltale(const Spelling& spelling) const {
    return spelling.terms.front().name + (kind == Kind::histogram ? "_count" : "");
  }
};

std::span<const Measure> measures();

// `name` must be a measure's.
const Measure& measure_named(std::string_view name);

}  // namespace inferometer::remote
