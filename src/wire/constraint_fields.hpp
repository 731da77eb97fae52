#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/constraint.hpp"
#include "model/request.hpp"

namespace inferometer::wire {

// The body fields that carry a constraint, which the style must be able to express. A `response_format` is
// that of OpenAI's chat, for the API to translate.
std::vector<JsonField> constraint_fields(const ReplyConstraint& constraint, ConstraintStyle style,
                                         const std::string& backend);

// What a `response_format` of OpenAI's chat asks for. Null for plain text, or a type that is not OpenAI's.
std::shared_ptr<const ReplyConstraint> constraint_of_format(const JsonField& response_format);

}  // namespace inferometer::wire
