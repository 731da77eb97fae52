#include "remote/prometheus/exposition.hpp"

#include <algorithm>
#include <utility>

#include "base/encodings.hpp"
#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer::remote {
namespace {

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == ':';
}

class LineReader {
 public:
  explicit LineReader(std::string_view line) : rest_{line} {}

  bool read(Exposition::Sample& sample) {
    sample.name = name();
    if (sample.name.empty() || (take('{') && !read_labels(sample.labels))) return false;
    skip_blanks();
    const std::optional<double> value = sample_value(rest_.substr(0, rest_.find_first_of(" \t")));
    sample.value = value.value_or(0);
    return value.has_value();
  }

 private:
  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size())); }

  bool take(char expected) {
    skip_blanks();
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view name() {
    skip_blanks();
    const std::string_view word{rest_.begin(), std::ranges::find_if_not(rest_, is_name_character)};
    rest_.remove_prefix(word.size());
    return word;
  }

  bool read_labels(Labels& labels) {
    while (!take('}')) {
      const std::string_view key = name();
      std::string value;
      if (key.empty() || !take('=') || !take('"') || !read_quoted(value)) return false;
      if (!labels.emplace(key, std::move(value)).second) return false;
      if (!take(',')) return take('}');
    }
    return true;
  }

  bool read_quoted(std::string& value) {
    for (std::size_t at = 0; at < rest_.size(); ++at) {
      if (rest_[at] == '"') {
        rest_.remove_prefix(at + 1);
        return true;
      }
      const bool escaped = rest_[at] == '\\' && at + 1 < rest_.size();
      at += escaped ? 1 : 0;
      value += escaped && rest_[at] == 'n' ? '\n' : rest_[at];
    }
    return false;
  }

  std::string_view rest_;
};

}  // namespace

Exposition parse_exposition(std::string_view page) {
  Exposition exposition;
  page = without_byte_order_mark(page);
  while (!page.empty()) {
    const std::size_t end = std::min(page.find('\n'), page.size() - 1) + 1;
    const std::string_view line = trim(page.substr(0, end));
    page.remove_prefix(end);
    if (line.empty() || line.front() == '#') continue;
    if (Exposition::Sample sample; LineReader{line}.read(sample)) {
      exposition.samples.push_back(std::move(sample));
    } else {
      ++exposition.unreadable_lines;
    }
  }
  return exposition;
}

std::optional<double> sample_value(std::string_view text) {
  return parse_number<double>(text.substr(text.starts_with('+') ? 1 : 0));
}

std::string_view label_of(const Labels& labels, std::string_view name) {
  const auto found = labels.find(name);
  return found == labels.end() ? std::string_view{} : found->second;
}

std::string label_text(std::string_view name, std::string_view value) {
  std::string text = std::string{name} + "=\"";
  for (const char c : value) {
    if (c == '"' || c == '\\' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

std::string labels_text(const Labels& labels) {
  std::string text;
  for (const auto& [name, value] : labels) text += (text.empty() ? "" : ",") + label_text(name, value);
  return text;
}

}  // namespace inferometer::remote
