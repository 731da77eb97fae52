#include "base/error.hpp"

#include <system_error>
#include <utility>

#include "base/text.hpp"

namespace inferometer {
namespace {

std::string render_all(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (!text.empty()) text += '\n';
    text += render(diagnostic, "error");
  }
  return text;
}

}  // namespace

std::string render(const Diagnostic& diagnostic, std::string_view severity) {
  std::string text = printable(diagnostic.file);
  if (!text.empty() && diagnostic.line > 0) text += ':' + std::to_string(diagnostic.line);
  if (!text.empty()) text += ": ";
  text.append(severity).append(": ").append(printable(diagnostic.problem));
  if (!diagnostic.hint.empty()) text += "\n  hint: " + printable(diagnostic.hint);
  return text;
}

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error{render_all(diagnostics)}, diagnostics_{std::move(diagnostics)} {}

Error::Error(Diagnostic diagnostic) : Error{std::vector{std::move(diagnostic)}} {}

Error::Error(std::string problem, std::string hint)
    : Error{Diagnostic{.problem = std::move(problem), .hint = std::move(hint)}} {}

std::string describe_errno(int code) { return std::generic_category().message(code); }

}  // namespace inferometer
