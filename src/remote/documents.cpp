#include "remote/documents.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <pugixml.hpp>
#include "base/encodings.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "url/url.hpp"

namespace inferometer::remote {

json::Value json_object(std::string_view text) {
  std::optional<json::Value> value = json::try_parse(text, {.max_depth = 15});
  return value && value->is_object() ? std::move(*value) : json::Value{};
}

std::string IniSection::operator[](std::string_view key) const {
  const auto found = values.find(key);
  return found == values.end() ? std::string{} : found->second;
}

IniSections parse_ini(std::string_view text, const std::string& file) {
  IniSections sections;
  IniSection* section = nullptr;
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
  pugi::xml_document document;
  // Of a damaged reply, this keeps what comes before the fault. A key may be all spaces.
  document.load_string(std::string{xml}.c_str(),
                       (pugi::parse_default | pugi::parse_ws_pcdata) & ~pugi::parse_eol);
  std::vector<std::string> texts;
  document.find_node([&](pugi::xml_node node) {
    if (node.name() == element) texts.emplace_back(node.child_value());
    return false;
  });
  return texts;
}

std::string xml_text(std::string_view xml, std::string_view element) {
  const std::vector<std::string> texts = xml_texts(xml, element);
  return texts.empty() ? std::string{} : texts.front();
}

std::string read_credential_file(const std::filesystem::path& path) {
  return decode_file(read_file(path, std::size_t{1} << 20U));
}

std::string read_if_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? read_credential_file(path) : std::string{};
}

std::string url_encoded(const Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", percent_encoded(name), percent_encoded(value));
  }
  return text;
}

}  // namespace inferometer::remote
