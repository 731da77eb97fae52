#include "remote/cloud/fields.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/encodings.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "remote/url.hpp"

namespace inferometer::remote {
namespace {

void flatten(simdjson::dom::element element, const std::string& path, Fields& fields) {
  constexpr std::size_t max_path_bytes = 1024;  // Each value below a long key would repeat it.
  if (path.size() > max_path_bytes) return;
  const std::string parent = path.empty() ? "" : path + '.';
  if (std::string_view text; element.get(text) == simdjson::SUCCESS) {
    fields.values[path] = text;
  } else if (simdjson::dom::object object; element.get(object) == simdjson::SUCCESS) {
    for (const auto field : object) flatten(field.value, parent + std::string{field.key}, fields);
  } else if (simdjson::dom::array array; element.get(array) == simdjson::SUCCESS) {
    std::size_t index = 0;
    for (const auto item : array) flatten(item, parent + std::to_string(index++), fields);
  }
}

// `name` is what stands between "&" and ";".
bool append_entity(std::string& out, std::string_view name) {
  constexpr std::array<std::pair<std::string_view, char>, 5> named{
      {{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}}};
  for (const auto& [known, character] : named) {
    if (name != known) continue;
    out += character;
    return true;
  }
  if (!name.starts_with('#')) return false;
  const bool hex = name.starts_with("#x");
  name.remove_prefix(hex ? 2 : 1);
  std::uint32_t code = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), code, hex ? 16 : 10);
  if (error != std::errc{} || end != name.end() || code > 0x10FFFF) return false;
  append_utf8(out, code);
  return true;
}

std::string xml_unescaped(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t end = text.front() == '&' ? text.substr(0, 12).find(';') : npos;
    if (end != npos && append_entity(out, text.substr(1, end - 1))) {
      text.remove_prefix(end + 1);
    } else {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out;
}

}  // namespace

std::string Fields::operator[](std::string_view path) const {
  const auto found = values.find(path);
  return found == values.end() ? std::string{} : found->second;
}

Fields Fields::under(std::string_view path) const {
  const std::string prefix = std::string{path} + '.';
  Fields inner;
  for (const auto& [key, value] : values) {
    if (key.starts_with(prefix)) inner.values[key.substr(prefix.size())] = value;
  }
  return inner;
}

std::optional<Fields> json_fields(std::string_view json) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (json.empty() || parser.allocate(json.size(), 16) != simdjson::SUCCESS ||
      parser.parse(simdjson::padded_string{json}).get(root) != simdjson::SUCCESS || !root.is_object()) {
    return std::nullopt;
  }
  Fields fields;
  flatten(root, "", fields);
  return fields;
}

IniSections parse_ini(std::string_view text, const std::string& file) {
  IniSections sections;
  Fields* section = nullptr;
  std::string outer;
  std::size_t outer_indent = 0;
  for (std::uint64_t number = 1; !text.empty(); ++number) {
    const std::string_view whole = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(whole.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    const std::string_view line = trim(whole);
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    if (line.front() == '[' && line.find(']') != npos) {
      section = &sections[std::string{trim(line.substr(1, line.find(']') - 1))}];
      outer.clear();
      continue;
    }
    const std::size_t mark = line.find_first_of("=:");
    if (section == nullptr || mark == npos || mark > 256) {
      throw Error{Diagnostic{file, number, "expected [SECTION], or KEY = VALUE within one"}};
    }
    const std::string key = lower_case(trim(line.substr(0, mark)));
    const std::string_view value = trim(line.substr(mark + 1));
    const std::size_t indent = whole.find_first_not_of(" \t");
    if (!outer.empty() && indent > outer_indent) {
      section->values[fmt::format("{}.{}", outer, key)] = value;
    } else {
      section->values[key] = value;
      outer = value.empty() ? key : "";
      outer_indent = indent;
    }
  }
  return sections;
}

std::vector<std::string> xml_texts(std::string_view xml, std::string_view element) {
  const std::string open = fmt::format("<{}>", element);
  std::vector<std::string> texts;
  for (std::size_t at = xml.find(open); at != npos; at = xml.find(open)) {
    xml.remove_prefix(at + open.size());
    texts.push_back(xml_unescaped(xml.substr(0, xml.find('<'))));
  }
  return texts;
}

std::string xml_text(std::string_view xml, std::string_view element) {
  const std::vector<std::string> texts = xml_texts(xml, element);
  return texts.empty() ? std::string{} : texts.front();
}

std::string read_credential_file(const std::filesystem::path& path) {
  return decode_file(read_file(path, std::size_t{1} << 20U));
}

std::string url_encoded(const Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", percent_encode(name), percent_encode(value));
  }
  return text;
}

}  // namespace inferometer::remote
