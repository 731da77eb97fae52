#pragma once

#include <optional>
#include <set>

#include "enforcer/keywords.hpp"
#include "enforcer/numbers.hpp"

// What several schemas demand of one value together.
namespace inferometer::enforcer {

enum class Role : std::uint8_t {
  schema,    // The value fits it.
  constant,  // The value equals it.
  decided,   // An anyOf or oneOf whose branch is among the other terms.
  rival      // Another branch of a oneOf, which the value must not fit.
};

using Terms = std::vector<std::uint32_t>;

inline std::uint32_t term(const Json& json, Role role = Role::schema) {
  return json.id * 4 + static_cast<std::uint32_t>(role);
}

struct Counts {
  std::uint32_t min = 0, max = none;
  bool contains(std::size_t count) const { return count >= min && count <= max; }
};

struct Facts {
  std::vector<const Json*> schemas;  // With $ref and allOf followed.
  std::vector<const Json*> rivals;
  const Json* undecided = nullptr;  // The first anyOf or oneOf that still needs a branch.
  Types types = types::all;
  std::optional<std::vector<const Json*>> constants;  // The only values left by enum and const.
  Interval interval;
  std::uint32_t multiple_of = 1;
  Counts length, items;
  std::vector<std::string_view> required;

  std::vector<const Json*> all(std::string_view keyword) const;
  Terms of_item(std::size_t index) const;
  std::size_t listed_items() const;
  // With no name, of a property that no schema lists.
  Terms of_property(std::optional<std::string_view> name) const;
};

class SchemaReader {
 public:
  SchemaReader(std::string_view text, Budget& budget) : schema_{parse_schema(text)}, budget_{budget} {}

  const Json& root() const { return values_.front(); }
  Facts gather(const Terms& terms);
  // Certainly no value of another type fits all the terms.
  Types possible_types(const Terms& terms, std::size_t depth = 0);

 private:
  void check(const Json& schema, std::size_t depth);
  void include(const Json& schema, Facts& facts, std::set<std::uint32_t>& included);
  void keep_only(std::vector<const Json*> constants, Facts& facts);

  json::Value schema_;
  std::deque<Json> values_ = index_of(schema_);
  Budget& budget_;
  enum class Checked : std::uint8_t { no, under_way, yes };
  std::vector<Checked> checked_ = std::vector<Checked>(values_.size());
};

}  // namespace inferometer::enforcer
