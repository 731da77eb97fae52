#include "sim/server/adapters.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sim/server/refusal.hpp"
#include "sim/server/requests/fields.hpp"

namespace inferometer::sim {
namespace {

constexpr std::size_t max_adapters = 4096;
constexpr std::size_t max_text_bytes = 1024;

void check(const Adapter& adapter, const std::vector<std::string>& model_names) {
  if (adapter.name.empty()) throw Refusal{400, "An adapter's name cannot be empty.", "lora_name"};
  if (std::max({adapter.name.size(), adapter.path.size(), adapter.base_model.size()}) > max_text_bytes) {
    throw Refusal{400, fmt::format("An adapter's name and path may take {} bytes each.", max_text_bytes)};
  }
  if (std::ranges::count(model_names, adapter.name) > 0) {
    throw Refusal{400, fmt::format("`{}` is the name of the model itself.", adapter.name), "lora_name"};
  }
}

}  // namespace

Adapter parse_lora_module(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (!trim(text).starts_with('{') && equals != std::string_view::npos) {
    return {std::string{text.substr(0, equals)}, std::string{text.substr(equals + 1)}, {}};
  }
  try {
    simdjson::dom::parser parser;
    const Fields fields = parse_fields(parser, text);
    return {std::string{fields.text("name")}, std::string{fields.text("path", "")},
            std::string{fields.text("base_model_name", "")}};
  } catch (const Refusal&) {
    throw Error{fmt::format("{} is not an adapter", excerpt(text, 60)),
                R"(write it like '{"name": "sql", "path": "/adapters/sql"}' or sql=/adapters/sql)"};
  }
}

Adapters& Adapters::operator=(const Adapters& other) {
  if (this == &other) return *this;
  std::vector<Adapter> copy = other.list();
  const std::scoped_lock lock{mutex_};
  known_ = std::move(copy);
  return *this;
}

void Adapters::add(Adapter adapter, const std::vector<std::string>& model_names) {
  check(adapter, model_names);
  const std::scoped_lock lock{mutex_};
  if (const auto old = std::ranges::find(known_, adapter.name, &Adapter::name); old != known_.end()) {
    *old = std::move(adapter);
  } else if (known_.size() < max_adapters) {
    known_.push_back(std::move(adapter));
  } else {
    throw Refusal{400, fmt::format("The simulator holds at most {} adapters.", with_commas(max_adapters))};
  }
}

bool Adapters::remove(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  return std::erase_if(known_, [name](const Adapter& adapter) { return adapter.name == name; }) > 0;
}

bool Adapters::contains(std::string_view name) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::find(known_, name, &Adapter::name) != known_.end();
}

std::vector<Adapter> Adapters::list() const {
  const std::scoped_lock lock{mutex_};
  return known_;
}

}  // namespace inferometer::sim
