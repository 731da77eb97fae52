#include "expr/template_variables.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "expr/jinja/printing.hpp"

namespace inferometer::expr {

std::string template_variables(std::string_view chat_template_kwargs, std::string_view reasoning_effort) {
  using jinja::Value;
  const auto read = [](std::string_view json) {
    return json.empty() ? Value::none() : jinja::from_json(json);
  };
  try {
    const Value given = read(chat_template_kwargs);
    jinja::Entries variables = given.is_given() ? given.entries() : jinja::Entries{};
    if (const Value effort = read(reasoning_effort); effort.is_given()) {
      jinja::set_entry(variables, Value::string("reasoning_effort"), effort);
      if (!jinja::find_entry(variables, "enable_thinking"))
        variables.emplace_back(Value::string("enable_thinking"), Value::boolean(effort.text() != "none"));
    }
    // vLLM takes these for "not set".
    std::erase_if(variables, [](const auto& entry) {
      return !entry.second.is_given() || (entry.second.is_text() && entry.second.text() == "auto");
    });
    return jinja::to_json(Value::dict(std::move(variables)), {});
  } catch (const jinja::Fault& fault) {
    throw Error{fmt::format("cannot read chat_template_kwargs or reasoning_effort: {}", fault.what())};
  }
}

}  // namespace inferometer::expr
