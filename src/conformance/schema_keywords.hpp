#pragma once

#include <string_view>

#include "conformance/schema_document.hpp"

namespace inferometer::conformance {

class SchemaCompiler;

struct Keyword {
  std::string_view name;
  void (*read)(SchemaCompiler& compiler, const Json& value);  // Throws Malformed.
};

// Null for an annotation.
const Keyword* find_keyword(std::string_view name);

}  // namespace inferometer::conformance
