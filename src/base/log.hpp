#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

// Messages on standard error. Any thread but an I/O thread may call these; text is made safe to print.
namespace inferometer::log {

enum class Level : std::uint8_t { debug, info, warning, error };

void set_level(Level level);
bool enabled(Level level);
// Keeps these out of every later message.
void hide(std::vector<std::string> secrets);

void debug(std::string_view message);
void info(std::string_view message);
void warning(const Diagnostic& diagnostic);
void error(const Diagnostic& diagnostic);

// Keeps `line` below the messages on a terminal, replacing the last such line. Empty removes it.
void set_status_line(std::string_view line);

}  // namespace inferometer::log
