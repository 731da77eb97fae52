#include "sessions/agents/shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "sessions/chain.hpp"

namespace inferometer::workload {
namespace {

using Kind = AgentLine::Kind;

// Of a reply that only marks time, such as one to a sub-agent's report.
constexpr std::int64_t remark_tokens = 48;

Theme draw_theme(const AgentsPlan& plan, Rng rng) {
  const auto& weights = plan.theme_weights;
  double left = rng.uniform() * std::reduce(weights.begin(), weights.end());
  std::size_t theme = 0;
  for (std::size_t i = 0; i < weights.size() && left >= 0; ++i) {
    if (weights[i] > 0) theme = i;
    left -= weights[i];
  }
  return static_cast<Theme>(theme);
}

std::int64_t at_least_one(const Distribution& distribution, Rng rng) {
  return std::max<std::int64_t>(sample(distribution, rng), 1);
}

class Shaper {
 public:
  Shaper(const AgentsPlan& plan, Duration max_wait, Rng rng) : plan_{plan}, max_wait_{max_wait}, rng_{rng} {
    session_.theme = draw_theme(plan, rng.fork("theme"));
    session_.tools = static_cast<std::uint32_t>(sample(plan.tools, rng.fork("tools")));
  }

  AgentSession shape(const std::string& name) && {
    const std::int64_t rounds = at_least_one(plan_.rounds, rng_.fork("rounds"));
    for (std::int64_t round = 0; round < rounds && fits(1, 0); ++round) {
      const Agent agent{.name = fmt::format("{}:r{}", name, round), .rng = rng_.fork("round").fork(round)};
      const std::int64_t task = at_least_one(plan_.input_length, agent.rng.fork("input"));
      if (round == 0) {
        open(agent, {}, task);
      } else {
        follow_up(agent, task);
      }
      work(agent);
    }
    for (std::size_t i = 0; i < session_.turns.size(); ++i)
      session_.turns[i].is_for_user = session_.calls[i].tools.empty();
    return std::move(session_);
  }

 private:
  struct Agent {
    std::string name;
    Rng rng;
    std::int64_t depth = 0;
    std::int64_t reserved = 0;  // Calls that the agents above and beside it still need.
  };

  bool fits(std::int64_t calls, std::int64_t reserved) const {
    return std::ssize(session_.calls) + reserved + calls <= plan_.max_calls;
  }

  std::uint32_t last() const { return static_cast<std::uint32_t>(session_.calls.size() - 1); }
  AgentCall& call() { return session_.calls.back(); }
  Turn& turn() { return session_.turns.back(); }
  Duration wait(const Distribution& microseconds, Rng rng) const {
    return std::min(think_time(microseconds, rng), max_wait_);
  }

  // Those that follow add to the call that was begun last.
  void begin(const Agent& agent, std::string_view step, std::vector<std::uint32_t> after) {
    session_.turns.push_back({.id = fmt::format("{}:{}", agent.name, step), .after = std::move(after)});
    session_.calls.push_back({.is_root = agent.depth == 0, .text_tokens = remark_tokens});
    prompt_tokens_.push_back(0);
  }

  void begin_after(const Agent& agent, std::string_view step, std::uint32_t before) {
    begin(agent, step, {before});
    std::uint32_t messages = 0;
    for (const Segment& segment : session_.turns[before].segments) messages += segment.count;
    turn().segments.push_back({Segment::Kind::shared, messages, before});
    prompt_tokens_.back() = prompt_tokens_[before];
  }

  void add(AgentLine line) {
    std::vector<Segment>& segments = turn().segments;
    if (line.kind == Kind::reply || line.kind == Kind::report) {
      segments.push_back({Segment::Kind::reply, 1, line.of, line.kind == Kind::report});
      line.tokens = session_.calls[line.of].tools.empty() ? session_.calls[line.of].text_tokens : 0;
    } else if (!segments.empty() && segments.back().kind == Segment::Kind::own) {
      ++segments.back().count;
    } else {
      segments.push_back({Segment::Kind::own, 1});
    }
    prompt_tokens_.back() += line.tokens;
    call().lines.push_back(line);
  }

  void add_results(std::uint32_t of) {
    const ThemeSizes sizes = sizes_of(session_.theme);
    const Distribution lengths{Distribution::Type::uniform, sizes.least_result, sizes.most_result};
    add({.kind = Kind::reply, .of = of});
    for (std::uint32_t i = 0; i < session_.calls[of].tools.size(); ++i) {
      const bool is_launch = session_.calls[of].tools[i] == session_.tools;
      add({is_launch ? Kind::launched : Kind::result,
           is_launch ? 0 : sample(lengths, rng_.fork("result").fork(of).fork(i)), of, i});
    }
  }

  void open(const Agent& agent, std::vector<std::uint32_t> after, std::int64_t task_tokens) {
    begin(agent, "principal", std::move(after));
    if (plan_.system_length > 0) add({Kind::system, plan_.system_length});
    add({Kind::task, task_tokens});
  }

  void follow_up(const Agent& agent, std::int64_t task_tokens) {
    const std::uint32_t before = last();
    const std::int64_t so_far = prompt_tokens_[before] + session_.tools * sizes_of(session_.theme).definition;
    if (plan_.compaction && so_far >= sample(plan_.compaction->trigger, rng_.fork("trigger"))) {
      open(agent, {before}, std::max(task_tokens, sample(plan_.compaction->target, rng_.fork("target"))));
    } else {
      begin_after(agent, "principal", before);
      add({.kind = Kind::reply, .of = before});
      add({Kind::task, task_tokens});
    }
    turn().wait = wait(plan_.think_time_us, agent.rng.fork("think"));
  }

  void use_tools(const Agent& agent, std::int64_t step) {
    const std::int64_t count = at_least_one(plan_.parallel_calls, agent.rng.fork("parallel").fork(step));
    for (std::int64_t i = 0; i < count; ++i)
      call().tools.push_back(static_cast<std::uint32_t>((step + i) % session_.tools));
  }

  // Takes an agent from its first call, which has been begun, to its answer, which is then the last call.
  void work(const Agent& agent) {
    const std::int64_t steps = session_.tools == 0 ? 0 : sample(plan_.tool_steps, agent.rng.fork("steps"));
    const bool delegates =
        agent.depth < plan_.max_depth && agent.rng.fork("fanout").uniform() < plan_.fanout_probability;
    // The call that starts sub-agents takes in the results of the last step.
    const std::int64_t own_steps = delegates ? steps - 1 : steps;
    std::int64_t step = 0;
    for (; step < own_steps && fits(1, agent.reserved); ++step) {
      use_tools(agent, step);
      begin_after(agent, fmt::format("t{}", step), last());
      turn().wait = wait(plan_.tool_time_us, agent.rng.fork("tool time").fork(step));
      add_results(last() - 1);
    }
    const std::int64_t helpers = delegates ? sample(plan_.sub_agents, agent.rng.fork("sub-agents")) : 0;
    if (helpers > 0 && fits(2 * helpers + 2, agent.reserved)) {
      if (steps > 0) use_tools(agent, step);
      delegate(agent, static_cast<std::uint32_t>(helpers));
      add({Kind::conclude});
    } else if (!delegates && step == steps && (session_.tools > 0 || agent.depth > 0)) {
      add({Kind::conclude});
    }
    call().text_tokens = at_least_one(plan_.output_length, agent.rng.fork("output"));
  }

  // The agent goes on while its sub-agents run, and hears from each in turn.
  void delegate(const Agent& agent, std::uint32_t helpers) {
    const std::string level = fmt::format("d{}:", agent.depth);
    const std::uint32_t before = last();
    begin_after(agent, level + "spawn", before);
    if (!session_.calls[before].tools.empty()) add_results(before);
    add({.kind = Kind::delegate, .index = helpers});
    call().can_dispatch = true;
    call().tools.assign(helpers, session_.tools);
    const std::uint32_t spawn = last();

    std::vector<std::uint32_t> reports;
    for (std::uint32_t i = 0; i < helpers; ++i) {
      const Agent helper{fmt::format("{}:d{}:sub{}", agent.name, agent.depth + 1, i),
                         agent.rng.fork("sub-agent").fork(i), agent.depth + 1,
                         agent.reserved + (helpers + 1) + (helpers - i - 1)};
      open(helper, {spawn}, at_least_one(plan_.input_length, helper.rng.fork("input")));
      work(helper);
      reports.push_back(last());
    }
    begin_after(agent, level + "dispatch_ack", spawn);
    add_results(spawn);
    call().can_dispatch = true;
    for (std::uint32_t i = 0; i < helpers; ++i) {
      begin_after(agent, fmt::format("{}notify{}", level, i), last());
      turn().after.insert(turn().after.begin(), reports[i]);
      add({.kind = Kind::report, .of = reports[i]});
      call().can_dispatch = true;
    }
  }

  const AgentsPlan& plan_;
  Duration max_wait_;
  Rng rng_;
  AgentSession session_;
  std::vector<std::int64_t> prompt_tokens_;  // The text of each call's messages.
};

}  // namespace

ThemeSizes sizes_of(Theme theme) {
  constexpr std::array<ThemeSizes, names_of(Theme{}).size()> sizes{
      {{200, 12, 60, 115}, {180, 13, 40, 95}, {170, 60, 45, 140}, {195, 42, 70, 160}}};
  return sizes[static_cast<std::size_t>(theme)];
}

AgentSession shape_session(const AgentsPlan& plan, const std::string& name, Duration max_wait, Rng rng) {
  return Shaper{plan, max_wait, rng}.shape(name);
}

}  // namespace inferometer::workload
