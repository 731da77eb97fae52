#include "compat/endpoints/config/dataset_argument.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/scalar.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr std::ptrdiff_t most_levels = 20;
constexpr std::ptrdiff_t most_options = 1000;

}  // namespace

Node read_dataset_argument(const Node& argument, Findings& findings) {
  const Origin& origin = argument.origin;
  std::string_view rest = argument.text;
  if (std::ranges::count(rest, ',') > most_options)
    throw Error{origin.diagnostic("a dataset takes at most 1,000 options")};
  const bool is_accuracy = rest.starts_with("acc:");
  if (is_accuracy || rest.starts_with("perf:")) rest.remove_prefix(rest.find(':') + 1);
  const auto take_part = [&] {
    const std::string_view part = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    return part;
  };
  Node block{.kind = Node::Kind::map, .origin = origin};
  block.reach("type", origin).assign(text_node(is_accuracy ? "accuracy" : "performance"));
  block.reach("path", origin).assign(text_node(std::string{take_part()}));
  while (!rest.empty()) {
    const std::string_view option = take_part();
    const std::size_t equals = option.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      findings.errors.push_back(
          origin.diagnostic(fmt::format("the dataset option \"{}\" is not key=value", shown_key(option)),
                            "write it as in data.csv,parser.prompt=article"));
    } else {
      put_typed(block, option.substr(0, equals), std::string{option.substr(equals + 1)}, origin);
    }
  }
  return block;
}

void put_typed(Node& block, std::string_view dotted, std::string value, const Origin& origin) {
  if (std::ranges::count(dotted, '.') >= most_levels)
    throw Error{origin.diagnostic("a dotted key has at most 20 levels")};
  const Node::Kind kind = kind_of_plain(value);
  block.reach(dotted, origin)
      .assign({.kind = kind, .text = kind == Node::Kind::null ? "" : std::move(value)});
}

}  // namespace inferometer::compat::endpoints
