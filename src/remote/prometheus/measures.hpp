#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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

  // Which of one name's series count: no breakdown of a total, and of the ranks' copies only the first.
  std::vector<bool> counted(std::span<const Labels* const> series) const;

  template <class Series>
  void keep_counted(std::vector<Series>& series) const {
    std::vector<const Labels*> labels;
    labels.reserve(series.size());
    for (const Series& one : series) labels.push_back(&one.labels);
    const std::vector<bool> counts = counted(labels);
    std::vector<Series> kept;
    for (std::size_t i = 0; i < series.size(); ++i) {
      if (counts[i]) kept.push_back(std::move(series[i]));
    }
    series = std::move(kept);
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
