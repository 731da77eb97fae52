#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "config/sections/sections.hpp"

// Formulas such as `Min(LogNormal(6, 0.5), 4096)`, whose parameters are SymPy's.
namespace inferometer::config {
namespace {

// A number is a `fixed` one.
struct Formula {
  Distribution::Type type = Distribution::Type::fixed;
  double mean = 0, std_dev = 0;
  std::optional<double> min, max;

  bool is_number() const { return type == Distribution::Type::fixed; }
};

class FormulaReader {
 public:
  explicit FormulaReader(std::string_view text) : rest_{text} {}

  Formula read() {
    const Formula whole = sum();
    if (!trim(rest_).empty()) throw Error{"has something after its end"};
    return whole;
  }

 private:
  using enum Distribution::Type;

  bool take(char mark) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char mark) {
    if (!take(mark)) throw Error{fmt::format("lacks a \"{}\"", mark)};
  }

  Formula sum() {
    Formula left = product();
    for (bool adds = take('+'); adds || take('-'); adds = take('+')) {
      const Formula right = adds ? product() : scaled(product(), -1, 0);
      left = right.is_number() ? scaled(left, 1, right.mean) : scaled(right, 1, number_in(left));
    }
    return left;
  }

  Formula product() {
    Formula left = term();
    for (bool times = take('*'); times || take('/'); times = take('*')) {
      const Formula right = times ? term() : Formula{.mean = 1 / number_in(term())};
      left = right.is_number() ? scaled(left, right.mean, 0) : scaled(right, number_in(left), 0);
    }
    return left;
  }

  Formula term() {
    if (++terms_ > 100) throw Error{"is too long"};
    if (take('-')) return scaled(term(), -1, 0);
    if (take('(')) return closed(sum());
    double value = 0;
    if (const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value); error == std::errc{}) {
      rest_ = {end, rest_.end()};
      return {.mean = value};
    }
    const std::string name = lower_case(trim(rest_.substr(0, rest_.find('('))));
    rest_.remove_prefix(std::min(rest_.find('('), rest_.size()));
    expect('(');
    const Formula first = sum();
    if (name == "poisson") return closed({poisson, number_in(first)});
    if (name != "normal" && name != "uniform" && name != "lognormal" && name != "min" && name != "max")
      throw Error{fmt::format("has \"{}\", which is not supported", shown_key(name))};
    expect(',');
    const Formula second = closed(sum());
    if (name == "min" || name == "max")
      return first.is_number() ? bounded(second, first.mean, name == "min")
                               : bounded(first, number_in(second), name == "min");
    return drawn(name, number_in(first), number_in(second));
  }

  Formula closed(const Formula& inner) {
    expect(')');
    return inner;
  }

  static double number_in(const Formula& formula) {
    if (!formula.is_number()) throw Error{"has a second distribution"};
    return formula.mean;
  }

  static Formula drawn(std::string_view name, double first, double second) {
    if (name == "uniform") return {.type = uniform, .min = first, .max = second};
    if (second < 0) throw Error{"has a negative deviation"};
    if (name == "normal") return {normal, first, second};
    const double mean = std::exp(first + second * second / 2);
    return {lognormal, mean, mean * std::sqrt(std::expm1(second * second))};
  }

  static Formula scaled(Formula formula, double factor, double offset) {
    const bool keeps_its_type = formula.is_number() || (factor > 0 && formula.type != poisson &&
                                                        (formula.type != lognormal || offset == 0));
    if (!keeps_its_type) throw Error{"shifts or scales a distribution into another kind"};
    formula.mean = formula.mean * factor + offset;
    formula.std_dev *= factor;
    for (std::optional<double>* bound : {&formula.min, &formula.max}) {
      if (*bound) **bound = **bound * factor + offset;
    }
    return formula;
  }

  static Formula bounded(Formula formula, double bound, bool from_above) {
    if (formula.is_number())
      return {.mean = from_above ? std::min(formula.mean, bound) : std::max(formula.mean, bound)};
    std::optional<double>& own = from_above ? formula.max : formula.min;
    if (own && (from_above ? *own <= bound : *own >= bound)) return formula;
    // A block's bounds narrow a uniform, and may shift a lognormal, where these would pile draws at the
    // bound.
    if (formula.type == uniform || (formula.type == lognormal && !from_above && bound > 1))
      throw Error{"cuts its distribution where a block of keys cannot"};
    own = bound;
    return formula;
  }

  std::string_view rest_;
  int terms_ = 0;
};

}  // namespace

Node distribution_from(const Node& formula) try {
  using enum Distribution::Type;
  Formula read = FormulaReader{formula.text}.read();
  if (read.type == lognormal && !read.min) read.min = read.mean < 1 ? 0 : 1;
  Node block{.kind = Node::Kind::map, .origin = formula.origin};
  const auto set = [&](std::string_view key, std::optional<double> value) {
    if (value && !std::isfinite(*value)) throw Error{"has no finite value"};
    if (value) block.reach(key, formula.origin).assign(text_node(fmt::format("{}", *value)));
  };
  block.reach("type", formula.origin).assign(text_node(std::string{name_of(read.type)}));
  if (read.type != uniform) set("mean", read.mean);
  if (read.type == normal || read.type == lognormal) set("std_dev", read.std_dev);
  set("min", read.min);
  set("max", read.max);
  return block;
} catch (const Error& error) {
  throw Error{
      error.diagnostics().front().problem,
      "write a block of keys, or one of Normal(mean, std), LogNormal(mu, sigma), Uniform(min, max) and "
      "Poisson(mean), with Min(..., N) or Max(..., N) for a bound"};
}

}  // namespace inferometer::config
