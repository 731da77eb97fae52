#pragma once

#include <string_view>

// The Python package, when it has started this program. It hears through a socket what standard error would
// show, in messages of a kind, a space, a text and a zero byte. Any thread but an I/O thread may call these.
namespace inferometer::caller {

void listen_at(int socket);
bool is_listening();

// Both do nothing without a listener.
void tell(std::string_view kind, std::string_view text);
void tell_unless_busy(std::string_view kind, std::string_view text);  // For what must not hold up a run.

}  // namespace inferometer::caller
