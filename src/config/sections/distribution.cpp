#include <fmt/core.h>

#include <cmath>

#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting distribution(std::string_view key, std::string_view help) {
  constexpr double largest = 1e9;
  return block(key, help,
               {
                   integer("min", "Smaller draws are raised to this.")
                       .at_least(0)
                       .at_most(largest)
                       .defaults_to("10"),
                   integer("max", "Larger draws are lowered to this.")
                       .at_least(0)
                       .at_most(largest)
                       .defaults_to("1024"),
                   number("mean", "The mean before clamping, or the value of `fixed`.")
                       .at_least(0)
                       .at_most(largest)
                       .defaults_to("512"),
                   number("std_dev", "The standard deviation before clamping.")
                       .at_least(0)
                       .at_most(largest)
                       .defaults_to("200"),
                   integer("total_count", "Changes nothing: lengths are drawn as they are needed."),
                   choice("type", "`uniform` uses only `min` and `max`, and `fixed` only `mean`.",
                          words_of<Distribution::Type>())
                       .defaults_to("normal"),
                   number("variance", "In place of `std_dev`.").at_least(0).at_most(largest * largest),
                   number("skew", "Positive gives a longer tail to the right.")
                       .defaults_to("0")
                       .used_with("type", {"skew_normal"}),
               })
      .shaped("distribution");
}

namespace {

using Type = Distribution::Type;

// inference-perf saves its default for a value that the type does not use, and people write zero.
void warn_if_unused(const Node& node, double fallback, Type type, Findings& findings) {
  if (node.number() == fallback || node.number() == 0) return;
  findings.warn(node, fmt::format("has no effect on a {} distribution", name_of(type)));
}

void clear_unused(Node& node, Type type, Findings& findings) {
  const Distribution defaults;
  if (type == Type::uniform) {
    // The midpoint is what a uniform distribution's mean is anyway.
    const double midpoint = (node["min"].number() + node["max"].number()) / 2;
    if (std::abs(node["mean"].number() - midpoint) > 0.5)
      warn_if_unused(node["mean"], defaults.mean, type, findings);
    node.at("mean").assign(number_node(midpoint));
  }
  if (type == Type::uniform || type == Type::poisson || type == Type::fixed) {
    warn_if_unused(node["std_dev"], defaults.std_dev, type, findings);
    node.at("std_dev").assign(number_node(0));
  }
  if (type == Type::fixed) {
    const Node value = integer_node(static_cast<std::int64_t>(node["mean"].number()));
    node.at("min").assign(value);
    node.at("max").assign(value);
  }
}

// A mean outside its bounds is seldom meant when either is only a default.
void warn_of_clamping(const Node& node, Type type, Findings& findings) {
  const Node& mean = node["mean"];
  const bool too_low = mean.number() < node["min"].number();
  if (type == Type::uniform || (!too_low && std::floor(mean.number()) <= node["max"].number())) return;
  const Node& bound = node[too_low ? "min" : "max"];
  const auto describe = [](const Node& n) {
    return fmt::format("{}{}", n.number(), n.written ? "" : " by default");
  };
  if (type == Type::fixed) {
    if (bound.written)
      findings.warn(bound,
                    fmt::format("has no effect on a fixed distribution, whose mean is {}", describe(mean)));
  } else if (!mean.written || !bound.written) {
    findings.warn(mean,
                  fmt::format("is {} and {} is {}, so most draws will be clamped to {}", describe(mean),
                              bound.key, describe(bound), bound.text),
                  "write mean, min and max");
  }
}

}  // namespace

void fold_variance(Node& node, Findings& findings) {
  Node& variance = node.at("variance");
  if (!variance.is_set()) return;
  Node& std_dev = node.at("std_dev");
  const double root = std::sqrt(variance.number());
  // inference-perf wants std_dev 0 beside a variance, and then saves both.
  if (std_dev.written && std_dev.number() != 0 && std::abs(std_dev.number() - root) > 1e-9 * root) {
    findings.refuse(variance, "disagrees with std_dev", "keep one of them");
  }
  std_dev.assign(number_node(root));
  variance.clear();
}

std::optional<Distribution> read_distribution(Node& node, Findings& findings) {
  if (!node.is_set()) return std::nullopt;
  const Type type = from_name<Type>(node["type"].text).value();
  fold_variance(node, findings);
  warn_of_clamping(node, type, findings);
  clear_unused(node, type, findings);
  const Distribution result{.type = type,
                            .min = node["min"].integer(),
                            .max = node["max"].integer(),
                            .mean = node["mean"].number(),
                            .std_dev = node["std_dev"].number(),
                            .skew = node["skew"].number()};
  if (result.min > result.max) {
    findings.refuse(node, fmt::format("has min {} above max {}", result.min, result.max),
                    "write both min and max");
  }
  return result;
}

Setting number_or_distribution(std::string_view key, std::string_view help) {
  return either({integer(key, help).at_least(0).at_most(1e9), distribution(key, help)});
}

std::optional<Distribution> read_number_or_distribution(Node& node, Findings& findings) {
  if (!node.is_scalar()) return read_distribution(node, findings);
  return fixed_at(node.integer());
}

std::optional<Distribution> read_wait(Node& node, Findings& findings) {
  constexpr std::int64_t million = 1'000'000;
  std::optional<Distribution> wait = read_distribution(node, findings);
  if (!wait) return std::nullopt;
  wait->min *= million;
  wait->max = std::min<std::int64_t>(wait->max, max_seconds) * million;
  wait->mean *= million;
  wait->std_dev *= million;
  return wait;
}

Distribution fixed_at(std::int64_t value) {
  return {Type::fixed, value, value, static_cast<double>(value), 0};
}

}  // namespace inferometer::config
