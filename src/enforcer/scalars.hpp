#pragma once

#include <functional>
#include <map>
#include <string>

#include "enforcer/facts.hpp"
#include "enforcer/grammar.hpp"

namespace inferometer::enforcer {

// Adds the nodes for strings, numbers, booleans and null to a grammar, sharing those that are alike.
class Scalars {
 public:
  Scalars(Grammar& grammar, Characters alphabet, Budget& budget)
      : grammar_{grammar}, alphabet_{std::move(alphabet)}, budget_{budget} {}

  std::vector<std::uint32_t> fitting(const Facts& facts);
  std::uint32_t key(std::string_view name);
  std::uint32_t other_key(const std::vector<std::string_view>& listed);

 private:
  // `name` says all that the node depends on; nodes with none are not shared.
  std::uint32_t node(const std::string& name, bool quoted, const std::function<Automaton()>& make,
                     Counts length = {});
  const Automaton& rule(const Json& keyword);
  static std::vector<const Json*> rules(const Facts& facts);
  std::uint32_t string(const Facts& facts);
  std::vector<std::uint32_t> numbers(const Facts& facts);
  std::vector<std::uint32_t> constants(const Facts& facts);

  Grammar& grammar_;
  Characters alphabet_;
  Budget& budget_;
  std::map<std::string, std::uint32_t> nodes_;
  std::map<std::string, Automaton> rules_;
};

}  // namespace inferometer::enforcer
