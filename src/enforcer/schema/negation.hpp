#pragma once

#include "enforcer/schema/schema.hpp"

namespace inferometer::enforcer {

// A value fails `schema` if and only if it fits one of these. The plainest come first.
Terms ways_to_fail(const Schema& schema, Role role, SchemaStore& store);

}  // namespace inferometer::enforcer
