#include <fmt/core.h>

#include <array>
#include <chrono>

#include "base/date_text.hpp"
#include "base/text.hpp"
#include "expr/jinja/builtins.hpp"
#include "expr/jinja/printing.hpp"

namespace inferometer::expr::jinja {
namespace {

Value range(const Value& /*self*/, const Arguments& arguments) {
  const auto [first, second, third] = arguments.bind("start", "stop", "step");
  const bool has_start = arguments.positional.size() > 1;
  const std::int64_t stop = (has_start ? second : first).as_integer();
  const std::int64_t step = third.is_defined() ? third.as_integer() : 1;
  if (step == 0) throw Fault{"the step of range() is zero"};
  Items items;
  for (std::int64_t i = has_start ? first.as_integer() : 0; step > 0 ? i < stop : i > stop;) {
    if (std::ssize(items) == max_range)
      throw Fault{fmt::format("range() is over the limit of {} items", max_range)};
    items.push_back(Value::integer(i));
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return Value::list(std::move(items));
}

Value dict(const Value& /*self*/, const Arguments& arguments) { return Value::dict(entries_from(arguments)); }

Value raise_exception(const Value& /*self*/, const Arguments& arguments) {
  const auto [message] = arguments.bind("message");
  throw Fault{"the template refuses this conversation: " + excerpt(to_text(message), 1000)};
}

Value strftime_now(const Value& /*self*/, const Arguments& arguments) {
  const auto [format] = arguments.bind("format");
  std::string text = local_text(std::chrono::system_clock::now(), format.text().c_str());
  if (text.empty() && !format.text().empty())
    throw Fault{"strftime_now() gives nothing, or over 1,023 bytes"};
  return Value::string(std::move(text));
}

constexpr auto functions = std::to_array<NamedBuiltin>(
    {{"range", range}, {"dict", dict}, {"raise_exception", raise_exception}, {"strftime_now", strftime_now}});

}  // namespace

Builtin find_function(std::string_view name) { return find_in(functions, name); }

}  // namespace inferometer::expr::jinja
