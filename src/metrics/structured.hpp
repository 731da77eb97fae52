#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "metrics/request_figures.hpp"
#include "metrics/samples.hpp"
#include "model/record.hpp"

// What reports say of constrained requests.
namespace inferometer::metrics {

struct ReplyExample {
  RequestId id;
  ConstraintCheck check;
};

template <class T>
using ByVerdict = std::array<T, names_of(Conformance{}).size()>;

struct SchemaUseFigures {
  CohortFigures first, later;
};

struct StructuredFigures {
  std::uint64_t requests = 0;  // Those that failed too.
  ByVerdict<std::uint64_t> counts{};
  ByVerdict<std::vector<ReplyExample>> examples;  // The first few that were planned; none that is valid.
  CohortFigures constrained, free;
  std::optional<SchemaUseFigures> uses;  // Only for a whole stage or run.

  std::uint64_t count(Conformance verdict) const { return counts[static_cast<std::size_t>(verdict)]; }
  const std::vector<ReplyExample>& examples_of(Conformance verdict) const {
    return examples[static_cast<std::size_t>(verdict)];
  }
  std::uint64_t checked() const {
    return count(Conformance::valid) + count(Conformance::invalid) + count(Conformance::truncated);
  }
};

class StructuredTally {
 public:
  static constexpr std::size_t max_examples = 5;  // Of each verdict.

  void add_attempt(const Record& record) { requests_ += record.constraint ? 1 : 0; }
  void add_success(const Record& record, const RequestFigures& request);
  void merge(const StructuredTally& other);
  void list_bulk(std::vector<Bulk*>& all);

  // Absent if no request was constrained.
  std::optional<StructuredFigures> figures(std::span<const double> percentiles) const;

 private:
  void add_example(const ReplyExample& example);

  std::uint64_t requests_ = 0;
  ByVerdict<std::uint64_t> counts_{};
  ByVerdict<std::vector<ReplyExample>> examples_;
  Cohort constrained_, free_;
};

// Sets the first request that brought a constraint to a server, which had to compile it, beside the later
// ones. Records come in the order that they end, and a first request is often the slower.
class SchemaUses {
 public:
  // Further constraints are left out, which bounds the memory.
  static constexpr std::size_t max_constraints = 100'000;

  // Takes every record. One of the warm-up, or outside the report's window, uses up a first use and counts
  // on neither side.
  void add(const Record& record, bool is_in_window = true);

  // The figures of a stage, whose samples then count only for the run.
  SchemaUseFigures close(std::uint32_t stage, std::span<const double> percentiles);
  SchemaUseFigures of_run(std::span<const double> percentiles) const;

 private:
  struct Use {
    Duration sent{};
    std::uint32_t stage = 0;
    std::optional<RequestFigures> measured;
  };

  CohortFigures first_uses(std::optional<std::uint32_t> stage, std::span<const double> percentiles) const;

  std::unordered_map<std::uint64_t, Use> earliest_;
  std::map<std::uint32_t, Cohort> later_;
  Cohort later_of_closed_;
};

}  // namespace inferometer::metrics
