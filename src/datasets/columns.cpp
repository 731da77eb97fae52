#include "datasets/columns.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/number.hpp"
#include "input/csv.hpp"

namespace inferometer::workload {
namespace {

struct KnownColumn {
  std::string_view key;  // As column_key gives it, in the singular.
  DataColumn holds;
};

using enum DataColumn;

constexpr auto known_columns = std::to_array<KnownColumn>({
    {"prompt", prompt},
    {"userprompt", prompt},
    {"instruction", prompt},
    {"question", prompt},
    {"query", prompt},
    {"problem", prompt},
    {"inputtext", prompt},
    {"textinput", prompt},
    {"input", prompt},
    {"text", prompt},
    {"turn", prompt},
    {"content", prompt},
    {"context", prompt},
    {"systemprompt", system},
    {"system", system},
    {"prefix", system},
    {"message", messages},
    {"conversation", messages},
    {"inputtoken", input_tokens},
    {"inputid", input_tokens},
    {"prompttokenid", input_tokens},
    {"tokenid", input_tokens},
    {"outputtoken", output_tokens},
    {"outputtokenscount", output_tokens},
    {"completiontokenscount", output_tokens},
    {"outputlength", output_tokens},
    {"outputlen", output_tokens},
    {"expectedoutputlen", output_tokens},
    {"maxcompletiontoken", output_tokens},
    {"maxtoken", output_tokens},
    {"maxnewtoken", output_tokens},
    {"maxoutputtoken", output_tokens},
    {"reply", reply},
    {"response", reply},
    {"completion", reply},
    {"output", reply},
    {"image", images},
    {"imageurl", images},
    {"picture", images},
    {"photo", images},
    {"img", images},
});

std::optional<std::uint64_t> take_turn(std::string& key) {
  const std::size_t digits = key.find_last_not_of("0123456789") + 1;
  const auto turn = parse_number<std::uint64_t>(std::string_view{key}.substr(digits));
  if (turn) key.erase(digits);
  return turn;
}

}  // namespace

std::optional<ColumnMatch> match_column(std::string_view name, const DataColumnNames& given) {
  std::string key = input::column_key(name);
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].empty()) continue;
    // A name in another script has no key.
    const bool is_ascii = std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; });
    if (given[i] == name || (is_ascii && !key.empty() && input::column_key(given[i]) == key))
      return ColumnMatch{static_cast<DataColumn>(i)};
  }
  const std::optional<std::uint64_t> turn = take_turn(key);
  if (key.ends_with('s')) key.pop_back();
  const auto* known = std::ranges::find(known_columns, key, &KnownColumn::key);
  if (known == known_columns.end()) return std::nullopt;

  const auto is_given = [&](DataColumn column) { return !given[static_cast<std::size_t>(column)].empty(); };
  const auto is_request = [](DataColumn c) { return c == prompt || c == messages || c == input_tokens; };
  const bool request_is_given = is_given(prompt) || is_given(messages) || is_given(input_tokens);
  if (is_given(known->holds) || (is_request(known->holds) && request_is_given)) return std::nullopt;
  return ColumnMatch{known->holds, static_cast<std::size_t>(known - known_columns.begin()) + 1, turn};
}

bool holds_a_request(std::string_view name, const DataColumnNames& given) {
  const std::optional<ColumnMatch> match = match_column(name, given);
  return match && (match->holds == prompt || match->holds == messages || match->holds == input_tokens);
}

bool names_reasoning(std::string_view name) {
  const std::string key = input::column_key(name);
  constexpr auto endings = name_list("reasoning", "reasoningcontent", "reasoningdetails", "reasoningtrace",
                                     "thinking", "thinkingblocks", "thought", "thoughts", "complexcot");
  return key == "cot" ||
         std::ranges::any_of(endings, [&](std::string_view ending) { return key.ends_with(ending); });
}

bool is_bookkeeping(std::string_view name) {
  constexpr auto keys = name_list("id", "idx", "index", "unnamed0", "customid", "questionid", "uuid");
  return name.empty() || std::ranges::count(keys, input::column_key(name)) > 0;
}

}  // namespace inferometer::workload
