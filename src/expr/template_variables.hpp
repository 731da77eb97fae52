#pragma once

#include <string>
#include <string_view>

namespace inferometer::expr {

// JsonConversation::variables, from the two fields of a chat request that set them. Each is JSON or empty.
std::string template_variables(std::string_view chat_template_kwargs, std::string_view reasoning_effort);

}  // namespace inferometer::expr
