#include "tokenizer/json.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace inferometer::tokenizer {
namespace {

namespace dom = simdjson::dom;

constexpr std::size_t max_depth = 64;
constexpr int max_steps = 64;
// Ids index a table. The largest real vocabularies are a few hundred thousand.
constexpr std::uint64_t max_integer = 4'000'000;
constexpr auto damaged_hint = "it should be a tokenizer.json or a tekken.json; download or export it again";

}  // namespace

void Json::parse(std::string_view text, const std::function<void(const Json&)>& use) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw Error{"the tokenizer is saved as UTF-16", "save it as UTF-8"};
  if (text.starts_with("version https://git-lfs"))
    throw Error{"the tokenizer is only a Git LFS pointer", "run `git lfs pull` in its folder"};
  if (text.empty()) throw Error{"the tokenizer is empty", damaged_hint};
  dom::parser parser;
  dom::element root;
  auto error = parser.allocate(text.size(), max_depth);
  if (error == simdjson::SUCCESS) error = parser.parse(text.data(), text.size()).get(root);
  if (error != simdjson::SUCCESS)
    throw Error{fmt::format("the tokenizer is not valid JSON: {}", simdjson::error_message(error)),
                damaged_hint};
  use(Json{root, {}});
}

template <class T>
T Json::as(std::string_view expected) const {
  T value{};
  if (element_.get(value) != simdjson::SUCCESS) refuse(fmt::format("should be {}", expected));
  return value;
}

std::optional<Json> Json::find(std::string_view key) const {
  for (const auto member : as<dom::object>("an object")) {
    if (member.key == key && !member.value.is_null()) return Json{member.value, member.key};
  }
  return std::nullopt;
}

Json Json::operator[](std::string_view key) const {
  const auto member = find(key);
  if (!member) refuse(fmt::format("has no \"{}\"", key));
  return *member;
}

bool Json::flag(std::string_view key, bool fallback) const {
  const auto member = find(key);
  return member ? member->as<bool>("true or false") : fallback;
}

std::string_view Json::text_or(std::string_view key, std::string_view fallback) const {
  const auto member = find(key);
  return member ? member->text() : fallback;
}

std::string_view Json::text() const { return as<std::string_view>("a string"); }
double Json::number() const { return as<double>("a number"); }

std::string_view Json::character() const {
  const std::string_view value = text();
  if (value.empty() || read_utf8(value).size != value.size()) refuse("should be one character");
  return value;
}

std::uint32_t Json::integer() const {
  const auto value = as<std::uint64_t>("a whole number");
  if (value > max_integer)
    refuse(fmt::format("holds {}, above the limit of {}", value, with_commas(max_integer)));
  return static_cast<std::uint32_t>(value);
}

std::array<Json, 2> Json::pair() const {
  const auto list = as<dom::array>("a pair");
  if (list.size() != 2) refuse("should be a pair");
  auto item = list.begin();
  const Json first{*item, key_};
  ++item;
  return {first, Json{*item, key_}};
}

std::size_t Json::likely_size() const {
  const std::size_t size = is_list() ? as<dom::array>("a list").size() : as<dom::object>("an object").size();
  return std::min<std::size_t>(size, 1'000'000);
}

void Json::each_item(const std::function<void(const Json&)>& visit) const {
  for (const dom::element item : as<dom::array>("a list")) visit(Json{item, key_});
}

void Json::each_member(const std::function<void(std::string_view, const Json&)>& visit) const {
  for (const auto member : as<dom::object>("an object")) visit(member.key, Json{member.value, key_});
}

void Json::refuse(std::string_view problem) const {
  if (key_.empty()) throw Error{fmt::format("the tokenizer {}", problem), damaged_hint};
  throw Error{fmt::format("the tokenizer's \"{}\" {}", excerpt(key_, 60), problem), damaged_hint};
}

void refuse_unknown(std::string_view kind, std::string_view name) {
  throw Error{fmt::format("the tokenizer's {} \"{}\" is not supported", kind, excerpt(name, 60)),
              "docs/reference/libraries.md lists what is"};
}

void each_step(const Json& root, std::string_view section, std::string_view list_key,
               const std::function<void(std::string_view, const Json&)>& visit) {
  int steps = 0;
  const std::function<void(const Json&)> walk = [&](const Json& step) {
    if (++steps > max_steps) step.refuse(fmt::format("has more than {} steps", max_steps));
    const std::string_view type = step["type"].text();
    if (type == "Sequence")
      step[list_key].each_item(walk);
    else
      visit(type, step);
  };
  if (const auto top = root.find(section)) walk(*top);
}

}  // namespace inferometer::tokenizer
