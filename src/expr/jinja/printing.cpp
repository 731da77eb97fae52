#include "expr/jinja/printing.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <cmath>
#include <list>

#include "base/characters.hpp"
#include "base/text.hpp"

namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;

std::string real_text(double number) {
  if (std::isnan(number)) return "nan";
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".ei") == npos ? text + ".0" : text;
}

bool is_printable(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  const bool space_or_control = category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CO;
  return code == ' ' || (category != UTF8PROC_CATEGORY_CN && !space_or_control);
}

// Quotes `text`. Characters in `short_forms` are escaped as the one after them there; `append` writes the
// rest.
void append_quoted(std::string& out, std::string_view text, char quote, std::string_view short_forms,
                   const auto& append) {
  out += quote;
  each_character(text, [&](char32_t code, std::string_view bytes) {
    const char byte = bytes.front();
    if (byte == quote || byte == '\\') {
      out.append(1, '\\').append(1, byte);
    } else if (const std::size_t at = code < ' ' ? short_forms.find(byte) : npos; at != npos) {
      out.append(1, '\\').append(1, short_forms[at + 1]);
    } else {
      append(code);
    }
  });
  out += quote;
}

void append_python_string(std::string& out, std::string_view text) {
  const bool prefers_double = text.find('\'') != npos && text.find('"') == npos;
  append_quoted(out, text, prefers_double ? '"' : '\'', "\nn\rr\tt", [&](char32_t code) {
    const auto number = static_cast<std::uint32_t>(code);
    if (is_printable(code)) {
      append_utf8(out, code);
    } else if (code <= 0xFF) {
      out += fmt::format("\\x{:02x}", number);
    } else {
      out += code <= 0xFFFF ? fmt::format("\\u{:04x}", number) : fmt::format("\\U{:08x}", number);
    }
  });
}

void append_repr(std::string& out, const Value& value) {
  if (value.is_text()) {
    append_python_string(out, value.text());
  } else if (value.is_defined()) {
    append_text(out, value);
  } else {
    out += "Undefined";
  }
}

void append_list(std::string& out, const Value& list) {
  const bool tuple = list.is(Type::tuple);
  out += tuple ? '(' : '[';
  std::string_view separator;
  for (const Value& item : list.items()) {
    out += std::exchange(separator, ", ");
    append_repr(out, item);
  }
  if (tuple && list.items().size() == 1) out += ',';
  out += tuple ? ')' : ']';
}

void append_dict(std::string& out, const Entries& entries) {
  out += '{';
  std::string_view separator;
  for (const auto& [key, item] : entries) {
    out += std::exchange(separator, ", ");
    append_repr(out, key);
    out += ": ";
    append_repr(out, item);
  }
  out += '}';
}

class JsonWriter {
 public:
  JsonWriter(std::string& out, const JsonStyle& style) : out_{out}, style_{style} {}

  void write(const Value& value) {
    if (value.is_text()) {
      write_string(value.text());
    } else if (value.is(Type::list) || value.is(Type::tuple)) {
      write_all("[]", value.items(), [&](const Value& item) { write(item); });
    } else if (value.is(Type::dict)) {
      write_dict(value.entries());
    } else {
      out_ += scalar(value);
    }
  }

 private:
  static std::string scalar(const Value& value) {
    if (value.is(Type::none)) return "null";
    if (value.is(Type::boolean)) return value.is_true() ? "true" : "false";
    if (!value.is_number()) value.fail_expecting("something that JSON can hold");
    if (std::isnan(value.as_real())) return "NaN";
    if (std::isinf(value.as_real())) return value.as_real() > 0 ? "Infinity" : "-Infinity";
    return to_text(value);
  }

  void write_string(std::string_view text) {
    append_quoted(out_, text, '"', "\nn\rr\tt\bb\ff", [&](std::uint32_t code) {
      if (code >= ' ' && (code < 0x7F || !style_.ensure_ascii)) {
        append_utf8(out_, code);
      } else if (code <= 0xFFFF) {
        out_ += fmt::format("\\u{:04x}", code);
      } else {
        out_ += fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (code >> 10U), 0xDC00 + (code & 0x3FFU));
      }
    });
  }

  void write_dict(const Entries& unsorted) {
    std::list<Entries::value_type> entries{unsorted.begin(), unsorted.end()};
    if (style_.sort_keys) entries.sort([](const auto& a, const auto& b) { return less(a.first, b.first); });
    write_all("{}", entries, [&](const auto& entry) {
      write_string(entry.first.is_text() ? entry.first.text() : scalar(entry.first));
      out_ += style_.key_separator;
      write(entry.second);
    });
  }

  void write_all(std::string_view brackets, const auto& parts, const auto& write_part) {
    out_ += brackets.front();
    ++depth_;
    std::string_view separator;
    for (const auto& part : parts) {
      out_ += std::exchange(separator, style_.item_separator);
      start_line();
      write_part(part);
      check_size(out_.size());
    }
    --depth_;
    if (!parts.empty()) start_line();
    out_ += brackets.back();
  }

  void start_line() {
    if (!style_.indent) return;
    check_size(out_.size() + depth_ * style_.indent->size());
    out_ += '\n';
    for (std::size_t i = 0; i < depth_; ++i) out_ += *style_.indent;
  }

  std::string& out_;
  const JsonStyle& style_;
  std::size_t depth_ = 0;
};

}  // namespace

void append_text(std::string& out, const Value& value) {
  if (value.is_text()) {
    out += value.text();
  } else if (value.is(Type::boolean)) {
    out += value.is_true() ? "True" : "False";
  } else if (value.is_number()) {
    out += value.is_whole() ? std::to_string(value.as_integer()) : real_text(value.as_real());
  } else if (value.is_list()) {
    append_list(out, value);
  } else if (value.is(Type::dict)) {
    append_dict(out, value.entries());
  } else if (value.is_defined()) {
    out += value.is(Type::none) ? "None" : fmt::format("<{}>", value.type_name());
  }
  check_size(out.size());
}

std::string to_text(const Value& value) {
  std::string text;
  append_text(text, value);
  return text;
}

std::string to_json(const Value& value, const JsonStyle& style) {
  std::string json;
  JsonWriter{json, style}.write(value);
  return json;
}

}  // namespace inferometer::expr::jinja
