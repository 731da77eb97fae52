#include "sessions/sessions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>
#include <queue>
#include <stdexcept>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace inferometer::workload {
namespace {

constexpr std::uint64_t endless = std::numeric_limits<std::uint64_t>::max();

struct Deal {
  StageId id;
  const SessionSource& source;
  std::uint64_t first_position = 0;
  std::uint64_t sessions = endless, requests = endless;
  std::uint64_t users = 0;  // That take turns at the requests; 0 if each session has a run of them.
  std::optional<schedule::Arrivals> session_arrivals, request_arrivals;
};

// A turn that waited for a later one would never be sent.
void require_order(const SessionGraph& graph) {
  for (std::uint32_t i = 0; i < graph.turns.size(); ++i) {
    if (std::ranges::any_of(graph.turns[i].after, [&](std::uint32_t earlier) { return earlier >= i; }))
      throw std::logic_error{"a turn must follow only earlier ones"};
  }
}

class Dealer final : public SessionSequencer {
 public:
  explicit Dealer(Deal deal) : deal_{std::move(deal)} {}

  std::optional<PlannedSession> next() override {
    const std::uint64_t step = std::max<std::uint64_t>(deal_.users, 1);
    const bool is_new_user = number_ < step;
    const std::uint64_t first = is_new_user ? number_ : resumes_at_.top();
    if (number_ == deal_.sessions || first >= deal_.requests) return std::nullopt;
    if (!is_new_user) resumes_at_.pop();

    PlannedSession session{.stage = deal_.id, .number = number_, .first_index = first, .index_step = step};
    session.graph = make(deal_.requests == endless ? std::nullopt
                                                   : std::optional{(deal_.requests - first - 1) / step + 1});
    const std::size_t turns = session.graph->turns.size();
    resumes_at_.push(first + step * turns);
    if (deal_.session_arrivals) {
      const Duration time = deal_.session_arrivals->next();
      if (number_ == 0) first_arrival_ = time;
      session.arrives = time - first_arrival_;
    }
    if (deal_.request_arrivals) time_turns(session);
    ++number_;
    return session;
  }

 private:
  std::shared_ptr<const SessionGraph> make(std::optional<std::uint64_t> most_turns) {
    const std::uint64_t position = (deal_.first_position + number_) % deal_.source.size().value_or(endless);
    auto graph =
        std::make_shared<SessionGraph>(deal_.source.make({deal_.id.stage, number_, position, most_turns}));
    require_order(*graph);
    if (number_ == 0) first_pass_ = graph->pass.number;
    graph->pass.number -= first_pass_;
    if (most_turns && graph->turns.size() > *most_turns) graph->turns.resize(*most_turns);
    if (deal_.id.phase == Phase::warmup) graph->id.insert(0, "warmup_");
    return graph;
  }

  // Sessions come in the order of their first requests, so the times before that one are spent.
  void time_turns(PlannedSession& session) {
    for (std::uint32_t turn = 0; turn < session.graph->turns.size(); ++turn) {
      const std::uint64_t index = session.id_of(turn).index;
      while (first_timed_ + times_.size() <= index) times_.push_back(deal_.request_arrivals->next());
      session.not_before.push_back(times_[index - first_timed_]);
    }
    if (!session.not_before.empty()) session.arrives = session.not_before.front();
    for (; first_timed_ < session.first_index && !times_.empty(); ++first_timed_) times_.pop_front();
  }

  Deal deal_;
  std::uint64_t number_ = 0, first_pass_ = 0;
  // For each user, the index of the request after its last session.
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> resumes_at_;
  Duration first_arrival_{};
  std::deque<Duration> times_;
  std::uint64_t first_timed_ = 0;
};

}  // namespace

Sessions::Sessions(Plan plan, const Tokenizer& tokenizer,
                   const std::optional<expr::ChatTemplate>& chat_template)
    : plan_{std::move(plan)},
      style_{plan_, tokenizer, chat_template},
      source_{makers_of(plan_.data).make_sessions({plan_, tokenizer})} {
  count_sessions();
  const std::optional<std::uint64_t> users = source_->users();
  for (const StagePlan& stage : plan_.load.stages) {
    if (!users || std::cmp_less_equal(stage.concurrency.value_or(0), *users)) continue;
    log::warning({.problem = fmt::format("{} cannot keep {} requests in flight, as each sends one at a time",
                                         count_of(*users, "conversation"), *stage.concurrency),
                  .hint = "give the data more conversations, or lower concurrency_level"});
    break;
  }
}

void Sessions::count_sessions() {
  counts_.resize(plan_.load.stages.size());
  const std::optional<std::uint64_t> size = source_->size();
  if (size == 0) throw Error{"there is no session to send: " + source_->describe()};
  std::uint64_t left = size.value_or(endless);
  bool takes_the_rest = false;
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    const StagePlan& stage = plan_.load.stages[i];
    if (stage.sessions && stage.sessions->concurrent == 0 && plan_.load.ramp_up > 0s) {
      throw Error{
          fmt::format("load.ramp_up has no places to spread in stage {}, whose concurrent_sessions is 0", i),
          "set concurrent_sessions, or spread the starts with session_rate"};
    }
    if (!stage.sessions || (!stage.sessions->count && stage.duration)) continue;
    const std::optional<std::uint64_t> asked = stage.sessions->count;
    if (!size) {
      counts_[i] = asked ? asked : source_->users();
      if (counts_[i]) continue;
      throw Error{fmt::format("stage {} would never end, as this data never runs out of sessions", i),
                  "give it num_sessions or duration"};
    }
    if (asked > left && !takes_the_rest) {
      throw Error{fmt::format("stage {} asks for {}, but only {} of the data's {} are left", i,
                              count_of(*asked, "session"), with_commas(left), with_commas(*size)),
                  "lower num_sessions, or repeat sessions with duplicate_sessions_target"};
    }
    if (left == 0) log::warning({.problem = fmt::format("no session is left for stage {}", i)});
    takes_the_rest = takes_the_rest || !asked;
    counts_[i] = std::min(asked.value_or(left), left);
    left -= *counts_[i];
  }
}

std::string Sessions::describe() const {
  return fmt::format("{}{}, with {} replies as history", plan_.data.salt ? "salted " : "",
                     source_->describe(), name_of(plan_.data.sessions->history));
}

std::optional<std::uint64_t> Sessions::count(StageId id) const {
  return id.phase == Phase::warmup ? std::nullopt : counts_.at(id.stage);
}

SessionLimits Sessions::limits(StageId id, const Stage& stage) const {
  const LoadPlan& load = plan_.load;
  const StagePlan& plan = load.stages.at(id.stage);
  SessionLimits limits{.in_flight = load.max_in_flight,
                       .in_flight_is_cap = load.max_in_flight.has_value(),
                       .ramp_up = load.ramp_up};
  if (plan.sessions) {
    if (plan.sessions->concurrent > 0) limits.places = plan.sessions->concurrent;
    limits.admits_until = stage.length;
    if (id.phase == Phase::warmup) limits.sends_until = stage.length;
    limits.accounts_for_all = count(id) && !stage.length;
    if (const auto all = count(id); all && plan_.data.sessions->stops_with_first_user)
      limits.stops_after = *all - std::min(*all, static_cast<std::uint64_t>(plan.sessions->concurrent)) + 1;
  } else if (plan.concurrency) {
    const std::int64_t level = std::min(*plan.concurrency, load.max_in_flight.value_or(*plan.concurrency));
    limits.places = source_->users() ? static_cast<std::int64_t>(*source_->users()) : level;
    limits.in_flight = level < limits.places ? std::optional{level} : std::nullopt;
    limits.in_flight_is_cap = false;
    limits.admits_until = limits.sends_until = stage.length;
  }
  const bool is_closed_loop = plan.sessions ? !plan.sessions->rate : plan.concurrency.has_value();
  limits.stripe = {load.shard, schedule::tightest(limits.places, limits.in_flight), is_closed_loop};
  return limits;
}

std::unique_ptr<SessionSequencer> Sessions::start(StageId id, const Stage& stage,
                                                  std::span<const std::uint64_t> used) const {
  const LoadPlan& load = plan_.load;
  const StagePlan& plan = load.stages.at(id.stage);
  const bool is_warmup = id.phase == Phase::warmup;
  const Seed seed = is_warmup ? load.warmup->seed : plan_.seed;
  Deal deal{.id = id, .source = *source_};
  for (std::uint32_t earlier = 0; earlier < id.stage; ++earlier)
    deal.first_position += counts_[earlier].value_or(earlier < used.size() ? used[earlier] : 0);
  deal.requests = stage.count.value_or(endless);
  deal.sessions = count(id).value_or(endless);
  if (const auto size = source_->size()) {
    const std::uint64_t left = *size - std::min(*size, deal.first_position);
    if (!is_warmup && deal.sessions > left && (left == 0 || count(id))) {
      log::warning({.problem = fmt::format("earlier stages have left only {} for stage {}",
                                           count_of(left, "session"), id.stage),
                    .hint = "repeat sessions with duplicate_sessions_target"});
    }
    deal.sessions = std::min(deal.sessions, left);
  }
  if (!plan.sessions) deal.users = source_->users().value_or(0);
  if (stage.open_loop) deal.request_arrivals.emplace(*stage.open_loop, seed, id.stage);
  if (plan.sessions && plan.sessions->rate) {
    deal.session_arrivals.emplace(
        schedule::OpenLoop{load.arrival, *plan.sessions->rate, load.burstiness, deal.sessions}, seed,
        id.stage);
  }
  return std::make_unique<Dealer>(deal);
}

}  // namespace inferometer::workload
