#include "scoring/extract.hpp"

#include "base/text.hpp"
#include "scoring/characters.hpp"
#include "scoring/json_replies.hpp"

namespace inferometer::scoring {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view fence = "```";

std::string choice_name(int choice) { return "choice" + std::to_string(choice + 1); }

std::optional<std::string> last_number(std::string_view text) {
  const std::size_t last = text.find_last_of(digits);
  if (last == npos) return std::nullopt;
  const std::size_t start = text.find_last_not_of(digits, last) + 1;
  return std::string{text.substr(start, last + 1 - start)};
}

// A box ends at its first closing brace, even that of a \frac within it.
std::optional<std::string> boxed_math(std::string_view text) {
  std::string_view box;
  for (std::size_t at = text.find('{'); at != npos; at = text.find('{', at + 1)) {
    const std::string_view before = text.substr(0, at);
    if (!before.ends_with("boxed") && !before.ends_with("framebox")) continue;
    const std::size_t end = text.find('}', at);
    if (end == npos) break;
    if (end > at + 1) box = text.substr(at + 1, end - at - 1);
    at = end;
  }
  if (box.empty()) return last_number(text);
  return std::string{strip(box.substr(box.rfind(',') + 1))};
}

std::optional<std::string_view> last_block(std::string_view text, std::string_view opening) {
  std::optional<std::string_view> block;
  for (std::size_t at = text.find(opening); at != npos; at = text.find(opening, at)) {
    at += opening.size();
    const std::size_t end = text.find(fence, at);
    if (end == npos) break;
    block = strip(text.substr(at, end - at));
    at = end + fence.size();
  }
  return block;
}

std::optional<std::string> python_code(std::string_view text) {
  if (const auto code = last_block(text, "```python")) return std::string{*code};
  std::optional<std::string_view> code = last_block(text, fence);
  if (!code) return std::nullopt;
  const std::size_t line_end = code->find('\n');
  const std::string language = lower_case(strip(code->substr(0, line_end)));
  if (line_end != npos && (language == "py" || language == "python"))
    code->remove_prefix(code->rfind('\n', code->find_first_not_of(" \t\r\n", line_end)) + 1);
  return std::string{*code};
}

}  // namespace

std::optional<std::string> extract(Extractor extractor, const Sample& sample) {
  switch (extractor) {
    case Extractor::boxed_math:
      return boxed_math(sample.reply);
    case Extractor::abcd:
      if (const std::optional<int> choice = find_choice(sample.reply)) return choice_name(*choice);
      return std::nullopt;
    case Extractor::python_code:
      return python_code(sample.reply);
    case Extractor::function_call:
      return find_calls(sample.calls, sample.reply);
    case Extractor::identity:
      break;
  }
  return sample.reply;
}

std::string spelled_for(Extractor extractor, const std::string& truth) {
  if (extractor == Extractor::function_call) return find_calls({}, truth).value_or(truth);
  const std::string letter = extractor == Extractor::abcd ? lower_case(strip(truth)) : "";
  return letter.size() == 1 && letter >= "a" && letter <= "d" ? choice_name(letter.front() - 'a') : truth;
}

}  // namespace inferometer::scoring
