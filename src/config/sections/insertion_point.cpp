#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting insertion_point() {
  Words types = words_of<Distribution::Type>();
  std::erase(types, "poisson");
  // The ranges are checked on reading: inference-perf saves its default lengths in the keys that go unused.
  std::vector<Setting> keys{
      number("min", "Smaller draws are raised to this.").at_least(0).defaults_to("0"),
      number("max", "Larger draws are lowered to this.").at_least(0).defaults_to("1"),
      number("mean", "The mean before clamping, or the value of `fixed`.").at_least(0).defaults_to("0.5"),
      number("std_dev", "The standard deviation before clamping.").within(0, 1e3).defaults_to("0.25"),
      integer("total_count", "Changes nothing."),
      choice("type", "`uniform` uses only `min` and `max`, and `fixed` only `mean`.", std::move(types))
          .defaults_to("normal"),
      number("variance", "In place of `std_dev`.").within(0, 1e6),
      number("skew", "Positive gives a longer tail to the right.")
          .defaults_to("0")
          .used_with("type", {"skew_normal"}),
  };
  return either(
      {number("insertion_point", "Where in the text the media go, from 0 (before it) to 1. Null: anywhere.")
           .within(0, 1),
       block("", "", std::move(keys)).shaped("position")});
}

namespace {

using Type = Distribution::Type;

std::int64_t read_millionths(const Node& node, Findings& findings) {
  if (node.number() <= 1) return std::llround(node.number() * InsertionPoint::end);
  findings.refuse(node, "must be from 0 (before the text) to 1 (after it)");
  return InsertionPoint::end;
}

// A saved config has every key, at our default or at inference-perf's.
void warn_of_unused(const Node& node, Type type, Findings& findings) {
  const auto check = [&](std::string_view key, double ours, double theirs) {
    const double value = node[key].number();
    if (value != 0 && value != ours && value != theirs)
      findings.unused_unless_saved(node[key],
                                   fmt::format("has no effect on a {} distribution", name_of(type)));
  };
  if (type == Type::uniform) check("mean", 0.5, 512);
  if (type == Type::uniform || type == Type::fixed) check("std_dev", 0.25, 200);
  if (type != Type::fixed) return;
  check("min", 0, 10);
  check("max", 1, 1024);
}

InsertionPoint fixed_point(const Node& node, Findings& findings) {
  const auto millionths = static_cast<double>(read_millionths(node, findings));
  return {{.type = Type::fixed, .mean = millionths}};
}

}  // namespace

InsertionPoint read_insertion_point(Node& node, Findings& findings) {
  if (!node.is_set()) return {};
  if (node.is_scalar()) return fixed_point(node, findings);
  Distribution result{.type = from_name<Type>(node["type"].text).value()};
  fold_variance(node, findings);
  warn_of_unused(node, result.type, findings);
  if (result.type == Type::fixed) return fixed_point(node["mean"], findings);
  result.min = read_millionths(node["min"], findings);
  result.max = read_millionths(node["max"], findings);
  if (result.min > result.max) findings.refuse(node, "has min above max");
  if (result.type == Type::uniform) return {result};
  result.mean = static_cast<double>(read_millionths(node["mean"], findings));
  result.std_dev = node["std_dev"].number() * InsertionPoint::end;
  result.skew = node["skew"].number();
  return {result};
}

}  // namespace inferometer::config
