#pragma once

#include <optional>
#include <string_view>

// How servers say that a reply went wrong under status 200.
namespace inferometer::json {
class View;
}

namespace inferometer::wire {

// Whether a reply that ends for this reason is whole. One that is not known is taken as the server giving up.
bool is_proper_finish(std::string_view reason);

// By a stream event's name.
bool names_error(std::string_view event_name);

// Whether an event, or a whole reply, is an error in any API's spelling.
bool is_error(const json::View& json);

// The same for one that the API itself does not know, and that may be a framework's or a gateway's.
bool is_foreign_error(const json::View& json);

// The HTTP status that such an error stands for, if it says.
std::optional<int> status_in(std::string_view error_text);

}  // namespace inferometer::wire
