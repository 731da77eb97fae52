#include "engine/control/breakers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/control/request_view.hpp"
#include "model/token_placement.hpp"

namespace inferometer::engine {
namespace {

using expr::jmespath::Expression;
using expr::jmespath::Reach;
using expr::jmespath::Value;

// Samples closer together than this part of a window leave it together, which bounds its memory.
constexpr int slices_per_window = 4096;

class Trigger {
 public:
  explicit Trigger(const BreakerTrigger& plan) : plan_{plan} {}

  // Why it fires, if it does. Time must not go back.
  std::optional<std::string> add(Duration time, bool hit) {
    if (plan_.window) return add_to_window(*plan_.window, time, hit);
    hits_ = hit ? hits_ + 1 : 0;
    if (static_cast<double>(hits_) < plan_.threshold) return std::nullopt;
    return fmt::format("{} in a row (trigger: consecutive)", count_of(hits_, "hit"));
  }

 private:
  struct Slice {
    Duration start;
    std::uint64_t samples = 0, hits = 0;
  };

  std::optional<std::string> add_to_window(Duration window, Duration time, bool hit) {
    for (; !slices_.empty() && slices_.front().start < time - window; slices_.pop_front()) {
      samples_ -= slices_.front().samples;
      hits_ -= slices_.front().hits;
    }
    if (slices_.empty() || time - slices_.back().start > window / slices_per_window)
      slices_.push_back({time});
    ++slices_.back().samples;
    ++samples_;
    slices_.back().hits += hit ? 1 : 0;
    hits_ += hit ? 1 : 0;
    const double share = static_cast<double>(hits_) / static_cast<double>(samples_);
    if (samples_ < plan_.min_samples || share < plan_.threshold) return std::nullopt;
    return fmt::format("{} among {} within {}, a share of at least {} (trigger: rate_over_window)",
                       count_of(hits_, "hit"), count_of(samples_, "request"), describe_duration(window),
                       plan_.threshold);
  }

  BreakerTrigger plan_;
  std::deque<Slice> slices_;
  std::uint64_t samples_ = 0, hits_ = 0;
};

struct Breaker {
  explicit Breaker(const BreakerPlan& plan)
      : name{plan.name},
        matches(plan.matches.begin(), plan.matches.end()),
        rules(plan.rules.begin(), plan.rules.end()),
        triggers(plan.triggers.begin(), plan.triggers.end()) {}

  std::string name;
  std::vector<Expression> matches, rules;
  std::vector<Trigger> triggers;
};

// As in inference-perf, a result of 0 is false, and so is an expression that fails on this request.
bool any_holds(const std::vector<Expression>& expressions, const Value& request) {
  return std::ranges::any_of(expressions, [&](const Expression& expression) {
    try {
      const Value result = expression.search(request);
      return result.is_number() ? result.number().value_or(0) != 0 : expr::jmespath::is_truthy(result);
    } catch (const Error&) {
      return false;
    }
  });
}

std::vector<Reach> reach_of(const std::vector<Breaker>& breakers) {
  std::vector<Reach> reached;
  for (const Breaker& breaker : breakers) {
    for (const auto* expressions : {&breaker.matches, &breaker.rules}) {
      for (const Expression& each : *expressions)
        std::ranges::move(each.reach(), std::back_inserter(reached));
    }
  }
  return reached;
}

}  // namespace

struct Breakers::State {
  explicit State(const std::vector<BreakerPlan>& plans)
      : closed(plans.begin(), plans.end()), view{reach_of(closed)} {}

  std::vector<Breaker> closed;  // None once one has opened.
  RequestView view;
  Duration time = Duration::min();  // The latest end so far: threads hand in records slightly out of order.
};

Breakers::Breakers(const LoadPlan& load) : state_{std::make_unique<State>(load.breakers)} {}

Breakers::~Breakers() = default;

bool Breakers::needs_bodies() const { return state_->view.needs_bodies(); }

std::optional<std::string> Breakers::observe(const Record& record) {
  if (state_->closed.empty() || record.id.phase != Phase::measure || record.outcome == Outcome::cancelled) {
    return std::nullopt;
  }
  state_->time = std::max(state_->time, record.end);
  const Value request =
      record.even_chunks ? state_->view.of(with_every_chunk(record)) : state_->view.of(record);
  for (Breaker& breaker : state_->closed) {
    if (!any_holds(breaker.matches, request)) continue;
    const bool hit = breaker.rules.empty() || any_holds(breaker.rules, request);
    for (Trigger& trigger : breaker.triggers) {
      const auto reason = trigger.add(state_->time, hit);
      if (!reason) continue;
      std::string sentence = fmt::format("circuit breaker \"{}\" opened after {}", breaker.name, *reason);
      state_->closed.clear();
      return sentence;
    }
  }
  return std::nullopt;
}

}  // namespace inferometer::engine
