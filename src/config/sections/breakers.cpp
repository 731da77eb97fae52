#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "config/sections/sections.hpp"
#include "expr/jmespath/expression.hpp"

namespace inferometer::config {

Setting circuit_breakers_section() {
  std::vector<Setting> trigger{
      choice("type", "Hits in a row, or their share of a window.", {"consecutive", "rate_over_window"})
          .required(),
      number("threshold", "That count, or that share from 0 to 1.").at_least(0).required(),
      seconds("window_sec", "The window's length.").above(0).used_with("type", {"rate_over_window"}),
      integer("min_samples", "Requests that the window must hold.")
          .at_least(0)
          .defaults_to("0")
          .used_with("type", {"rate_over_window"}),
  };
  std::vector<Setting> keys{
      text("name", "What `load.circuit_breakers` calls it.").required(),
      block("metrics", "JMESPath expressions over each finished request.",
            {
                list_of(text("matches", "Choose the requests to watch.")).required(),
                list_of(text("rules", "Choose the hits among them. Empty: all.")).defaults_to("[]"),
            })
          .required(),
      list_of(block("triggers", "When the breaker opens.", std::move(trigger))).required(),
  };
  return list_of(block("circuit_breakers", "Rules that stop a run early.", std::move(keys)));
}

namespace {

constexpr auto request_members =
    std::to_array<std::string_view>({"stage_id", "scheduled_time", "start_time", "end_time", "request_data",
                                     "response_data", "info", "error"});

std::string guess(std::string_view word, std::span<const std::string_view> known, std::string otherwise) {
  const auto meant = near_miss(word, known);
  return meant ? fmt::format("did you mean \"{}\"?", *meant) : std::move(otherwise);
}

// A mistyped member is null, which would quietly keep the breaker closed.
void check_members(const Node& node, const expr::jmespath::Expression& expression, Findings& findings) {
  for (const auto& [path, with_contents] : expression.reach()) {
    if (path.empty() || std::ranges::count(request_members, path.front()) > 0) continue;
    findings.unused_unless_saved(
        node, fmt::format("reads \"{}\", which no request has", excerpt(path.front(), 60)),
        guess(path.front(), request_members,
              "text goes in 'single quotes', and true, false and null in `backticks`"));
    return;
  }
}

std::vector<std::string> read_expressions(const Node& list, Findings& findings) {
  std::vector<std::string> sources;
  for (const Node& node : list.children) {
    try {
      check_members(node, expr::jmespath::Expression{node.text}, findings);
      sources.push_back(node.text);
    } catch (const Error& error) {
      findings.refuse(node, "is not valid JMESPath: " + error.diagnostics().front().problem);
    }
  }
  return sources;
}

BreakerTrigger read_trigger(const Node& node, bool has_rules, Findings& findings) {
  BreakerTrigger trigger;
  trigger.threshold = node["threshold"].number();
  if (node["type"].text == "consecutive") {
    if (trigger.threshold < 1 || trigger.threshold != std::floor(trigger.threshold)) {
      findings.refuse(node["threshold"], "must be a whole number from 1, as it counts hits in a row");
    }
    return trigger;
  }
  trigger.window = node["window_sec"].optional_seconds();
  trigger.min_samples = static_cast<std::uint64_t>(node["min_samples"].optional_integer().value_or(0));
  if (!trigger.window) findings.refuse(node["window_sec"], "is needed when type is rate_over_window");
  if (trigger.threshold > 1) {
    findings.refuse(node["threshold"], "must be a share from 0 to 1", "write 5% as 0.05");
  } else if (!has_rules) {
    findings.warn(node, "always sees a share of 1, since without rules every matched request is a hit",
                  R"(for a share of all requests, write matches: ["@"] and put the test in rules)");
  }
  return trigger;
}

BreakerPlan read_breaker(const Node& node, Findings& findings) {
  BreakerPlan breaker;
  breaker.name = node["name"].text;
  breaker.matches = read_expressions(node["metrics.matches"], findings);
  breaker.rules = read_expressions(node["metrics.rules"], findings);
  for (const Node& trigger : node["triggers"].children) {
    breaker.triggers.push_back(read_trigger(trigger, !node["metrics.rules"].children.empty(), findings));
  }
  if (node["metrics.matches"].children.empty()) {
    findings.refuse(node["metrics.matches"], "is empty", R"(["@"] watches every request)");
  }
  if (breaker.triggers.empty())
    findings.unused_unless_saved(node["triggers"], "is empty, so the breaker never opens");
  return breaker;
}

}  // namespace

void read_circuit_breakers(const Node& breakers, const Node& obeyed, Plan& plan, Findings& findings) {
  std::vector<std::string_view> defined;
  defined.reserve(breakers.children.size());
  for (const Node& node : breakers.children) defined.emplace_back(node["name"].text);
  std::set<std::string_view> wanted;
  for (const Node& name : obeyed.children) {
    wanted.insert(name.text);
    if (std::ranges::count(defined, name.text) > 0) continue;
    findings.refuse(name, fmt::format("names \"{}\", which is not defined", excerpt(name.text, 60)),
                    guess(name.text, defined, "define it in the top-level list circuit_breakers"));
  }
  auto later = defined.begin();
  for (const Node& node : breakers.children) {
    BreakerPlan breaker = read_breaker(node, findings);
    if (std::find(++later, defined.end(), breaker.name) != defined.end()) {
      findings.unused_unless_saved(node, "has no effect, as a later breaker has the same name");
    } else if (!wanted.contains(breaker.name)) {
      findings.unused_unless_saved(node, "has no effect, as load.circuit_breakers does not name it",
                                   fmt::format("add \"{}\" to that list", excerpt(breaker.name, 60)));
    } else {
      plan.load.breakers.push_back(std::move(breaker));
    }
  }
}

}  // namespace inferometer::config
