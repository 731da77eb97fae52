#pragma once

#include <memory>

#include "enforcer/byte_machine.hpp"
#include "enforcer/rules/rule_set.hpp"

namespace inferometer::enforcer {

// Runs a context-free grammar on bytes. The rules must outlive it.
std::unique_ptr<ByteMachine> make_rule_machine(const RuleSet& rules);

}  // namespace inferometer::enforcer
