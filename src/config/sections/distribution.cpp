#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/sections/sections.hpp"

namespace inferometer::config {

constexpr double most = 1e9;

Setting distribution(std::string_view key, std::string_view help) {
  return block(
             key, help,
             {
                 integer("min", "Smaller draws are raised to this. The default falls for a mean under 40.")
                     .within(0, most)
                     .defaults_to("10"),
                 integer(
                     "max",
                     "Larger draws are lowered to this. The default rises to clear the mean and its spread.")
                     .within(0, most)
                     .defaults_to("1024"),
                 number("mean",
                        "The mean before clamping, or the value of `fixed`. If the default is outside the "
                        "bounds, their midpoint.")
                     .within(0, most)
                     .defaults_to("512"),
                 number("std_dev",
                        "The standard deviation before clamping. The default shrinks with a mean under 512.")
                     .within(0, most)
                     .defaults_to("200"),
                 integer("total_count", "Changes nothing: lengths are drawn as they are needed."),
                 choice("type",
                        "`uniform` uses only `min` and `max`, and `fixed` only `mean`. The whole block may "
                        "be a formula: `Normal(512, 128)`, `Uniform(64, 256)`, `Poisson(64)`, "
                        "`Min(LogNormal(6, 0.5), 4096)`.",
                        words_of<Distribution::Type>())
                     .defaults_to("normal"),
                 number("variance", "In place of `std_dev`.").within(0, most * most),
                 number("skew", "Positive gives a longer tail to the right.")
                     .defaults_to("0")
                     .used_with("type", {"skew_normal"}),
             })
      .shaped("distribution")
      .or_formula(distribution_from);
}

namespace {

using Type = Distribution::Type;

// inference-perf saves its default for a value that the type does not use, and people write zero.
// Its examples write them beside a uniform distribution's bounds too, where they are harmless.
void check_unused(const Node& block, std::string_view key, double fallback, Type type, Findings& findings) {
  const Node& node = block[key];
  if (!node.written || node.number() == fallback || node.number() == 0) return;
  const std::string problem = fmt::format("has no effect on a {} distribution", name_of(type));
  if (type != Type::uniform) {
    findings.unused(node, problem);
  } else if (block["min"].written && block["max"].written) {
    findings.warn(node, problem);
  } else {
    findings.unused(node, problem, "write min and max in its place");
  }
}

void clear_unused(Node& node, Type type, Findings& findings) {
  const Distribution defaults;
  if (type == Type::uniform) {
    // The midpoint is what a uniform distribution's mean is anyway.
    const double midpoint = (node["min"].number() + node["max"].number()) / 2;
    if (std::abs(node["mean"].number() - midpoint) > 0.5)
      check_unused(node, "mean", defaults.mean, type, findings);
    node.at("mean").assign(number_node(midpoint));
  }
  if (type == Type::uniform || type == Type::poisson || type == Type::fixed) {
    check_unused(node, "std_dev", defaults.std_dev, type, findings);
    node.at("std_dev").assign(number_node(0));
  }
  if (type == Type::fixed) {
    const Node value = integer_node(static_cast<std::int64_t>(node["mean"].number()));
    node.at("min").assign(value);
    node.at("max").assign(value);
  }
}

void check_fixed_bounds(const Node& node, Findings& findings) {
  const double mean = std::floor(node["mean"].number());
  const Distribution defaults;
  const bool too_low = mean < node["min"].number();
  const Node& bound = node[too_low ? "min" : "max"];
  if ((!too_low && mean <= bound.number()) || bound.integer() == (too_low ? defaults.min : defaults.max))
    return;
  findings.unused(bound,
                  fmt::format("has no effect on a fixed distribution, whose mean is {}{}", mean,
                              node["mean"].written ? "" : " by default"),
                  "write the value as mean, and remove min and max");
}

// Fewer than one draw in a million is larger.
double reach_of(Type type, double mean, double std_dev) {
  constexpr double deviations = 5;
  if (type == Type::poisson) return mean + deviations * (std::sqrt(mean) + 1);
  if (type != Type::lognormal || mean == 0) return mean + deviations * std_dev;
  const double variance = std::log1p(std::pow(std_dev / mean, 2));
  return std::max(mean * std::exp(deviations * std::sqrt(variance) - variance / 2),
                  mean + deviations * std_dev);
}

// The defaults suit each other. Beside a value that is written, they must not change what it asks for.
void fit_defaults(Node& node, Type type) {
  const Distribution defaults;
  Node& min = node.at("min");
  Node& max = node.at("max");
  Node& mean = node.at("mean");
  Node& std_dev = node.at("std_dev");
  if (!min.written && max.number() < min.number())
    min.assign(integer_node(std::min<std::int64_t>(max.integer(), 1)));
  if (!mean.written && (mean.number() < min.number() || mean.number() > max.number()))
    mean.assign(number_node(std::max((min.number() + max.number()) / 2, min.number())));
  if (!std_dev.written && mean.number() < defaults.mean)
    std_dev.assign(number_node(defaults.std_dev * mean.number() / defaults.mean));
  if (!min.written) {
    const double quarter = mean.number() < 1 ? 0 : std::max(mean.number() / 4, 1.0);
    min.assign(integer_node(std::min(min.integer(), static_cast<std::int64_t>(quarter))));
  }
  if (!max.written && (mean.written || std_dev.written)) {
    const double reach = std::max(reach_of(type, mean.number(), std_dev.number()), min.number());
    max.assign(integer_node(std::llround(std::clamp(std::ceil(reach), max.number(), most))));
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
  std_dev.written = true;
  variance.clear();
}

std::optional<Distribution> read_distribution(Node& node, Findings& findings) {
  if (!node.is_set()) return std::nullopt;
  const Type type = from_name<Type>(node["type"].text).value();
  fold_variance(node, findings);
  if (type == Type::fixed) {
    check_fixed_bounds(node, findings);
  } else if (type != Type::uniform) {
    fit_defaults(node, type);
  }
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
  return either({integer(key, help).within(0, 1e9), distribution(key, help)});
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
