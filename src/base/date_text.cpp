#include "base/date_text.hpp"

#include <array>
#include <ctime>

namespace inferometer {
namespace {

using Calendar = std::tm* (*)(const std::time_t*, std::tm*);

std::string date_text(WallTime time, const char* format, Calendar calendar) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  calendar(&seconds, &parts);
  std::array<char, 1024> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace

std::string utc_text(WallTime time, const char* format) { return date_text(time, format, ::gmtime_r); }

std::string local_text(WallTime time, const char* format) { return date_text(time, format, ::localtime_r); }

}  // namespace inferometer
