#include "expr/lambda/filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "expr/lambda/syntax.hpp"

namespace inferometer::expr::lambda {
namespace {

bool is_record(const Node& node) { return node.kind == Node::Kind::variable && node.slot == 0; }

bool may_read(const Node& node, std::string_view key) {
  std::span<const Node> operands = node.operands;
  const bool looks_up = node.kind == Node::Kind::index || node.name == "get";
  if (looks_up && is_record(operands[0]) && operands[1].value.is_text()) {
    if (operands[1].value.text() == key) return true;
    operands = operands.subspan(2);
  }
  return is_record(node) ||
         std::ranges::any_of(operands, [&](const Node& operand) { return may_read(operand, key); });
}

}  // namespace

Filter::Filter(std::string_view source) {
  try {
    body_ = std::make_shared<const Node>(parse(source));
  } catch (const Fault& fault) {
    throw Error{fault.line == 0 ? fault.what() : fmt::format("{} (column {})", fault.what(), fault.line)};
  }
}

bool Filter::reads(std::string_view key) const { return may_read(*body_, key); }

bool Filter::keeps(std::string_view record_json) const {
  try {
    return evaluate(*body_, jinja::from_json(record_json)).is_true();
  } catch (const Fault& fault) {
    throw Error{fault.what()};
  }
}

}  // namespace inferometer::expr::lambda
