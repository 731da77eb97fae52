#include "config/writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/characters.hpp"
#include "base/json_text.hpp"
#include "base/steering.hpp"
#include "config/scalar.hpp"

namespace inferometer::config {
namespace {

using Kind = Node::Kind;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '/'; }

bool needs_no_quotes(std::string_view text) {
  const auto is_safe = [](char c) { return is_letter(c) || (c >= '0' && c <= ':') || c == '.' || c == '-'; };
  return text.size() > 1 && is_letter(text.front()) && !text.ends_with(':') &&
         std::ranges::all_of(text, is_safe) && kind_of_plain(text) == Kind::text;
}

// YAML refuses the last three in a file.
bool needs_escape(char32_t c) { return is_steering(c) || c == 0xFEFF || c == 0xFFFE || c == 0xFFFF; }

std::string yaml_string(std::string_view text) {
  if (needs_no_quotes(text)) return std::string{text};
  std::string out = "\"";
  each_character(text, [&](char32_t code, std::string_view) {
    if (code == '\n') {
      out += "\\n";
    } else if (needs_escape(code)) {
      out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
    } else {
      if (code == '"' || code == '\\') out += '\\';
      append_utf8(out, code);
    }
  });
  return out + '"';
}

// Continues the current line with the first entry, and indents the others.
void append_entries(std::string& out, const Node& node, std::size_t indent) {
  for (const Node& child : node.children) {
    if (&child != node.children.data()) out.append(indent, ' ');
    out += node.is_map() ? yaml_string(child.key) + ':' : "-";
    if (child.children.empty()) {
      out += ' ' + (child.kind == Kind::text ? yaml_string(child.text) : to_json(child)) + '\n';
    } else {
      out += node.is_map() ? '\n' + std::string(indent + 2, ' ') : " ";
      append_entries(out, child, indent + 2);
    }
  }
}

}  // namespace

std::string to_yaml(const Node& map) {
  std::string out;
  append_entries(out, map, 0);
  return out;
}

std::string to_json(const Node& node) {
  if (!node.is_set()) return "null";
  if (node.is_scalar()) return node.kind == Kind::text ? json_string(node.text) : node.text;
  std::string out = node.is_map() ? "{" : "[";
  for (const Node& child : node.children) {
    if (out.size() > 1) out += ',';
    if (node.is_map()) out += json_string(child.key) + ':';
    out += to_json(child);
  }
  return out + (node.is_map() ? '}' : ']');
}

}  // namespace inferometer::config
