#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/word_list.hpp"
#include "compat/endpoints/presets/presets.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr std::array categories{
    BfclCategory{"non_live",
                 "simple_python simple_java simple_javascript multiple parallel parallel_multiple"},
    BfclCategory{"live", "live_simple live_multiple live_parallel live_parallel_multiple"},
    BfclCategory{"hallucination", "irrelevance live_irrelevance"}};

// Empty for one that is in none.
std::string_view category_of(std::string_view subset) {
  for (const BfclCategory& category : categories) {
    for (const std::string_view own : items_of(category.subsets, ' ')) {
      if (own == subset) return category.name;
    }
  }
  return {};
}

bool is_asked_for(const std::string& subset, const json::Value& params) {
  const auto lists = [](const json::Value& list, std::string_view name) {
    return std::ranges::count(list.children, name, &json::Value::text) > 0;
  };
  if (params["subsets"].is_set()) return lists(params["subsets"], subset);
  return !params["categories"].is_set() || lists(params["categories"], category_of(subset));
}

std::size_t share_of(std::size_t total, const std::string& subset, const json::Value& params) {
  const json::Value& own = params["category_sample_pct"][category_of(subset)];
  const auto percent = (own.is_set() ? own : params["sample_pct"]).number();
  if (!percent || std::cmp_less_equal(total, params["subset_floor"].integer().value_or(0))) return total;
  return std::max<std::size_t>(static_cast<std::size_t>(static_cast<double>(total) * *percent / 100), 1);
}

}  // namespace

std::span<const BfclCategory> bfcl_categories() { return categories; }

// The first rows of each subset. Any sampling also puts the subsets in the order of their names.
void select_bfcl_rows(std::vector<json::Value>& rows, const json::Value& params) {
  std::erase_if(rows, [&](const json::Value& row) { return !is_asked_for(row["subset"].text, params); });
  if (params["sample_pct"].is_set() || params["category_sample_pct"].is_set() ||
      params["subset_floor"].is_set()) {
    std::map<std::string, std::vector<json::Value>> subsets;
    for (json::Value& row : std::exchange(rows, {})) subsets[row["subset"].text].push_back(std::move(row));
    for (auto& [subset, own] : subsets) {
      own.resize(share_of(own.size(), subset, params));
      for (json::Value& row : own) rows.push_back(std::move(row));
    }
  }
  if (const auto most = params["max_samples"].integer(); most && std::cmp_less(*most, rows.size()))
    rows.resize(static_cast<std::size_t>(*most));
}

}  // namespace inferometer::compat::endpoints
