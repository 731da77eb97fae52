#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"

// The small documents of services: credential files, and the replies of their APIs.
namespace inferometer::remote {

// Null if `text` is no object, or nests 16 deep.
json::Value json_object(std::string_view text);
// Empty unless it is a string.
inline std::string text_of(const json::Value& value) { return value.is_text() ? value.text : ""; }

struct IniSection {
  std::map<std::string, std::string, std::less<>> values;

  std::string operator[](std::string_view key) const;  // Empty if absent.
};

// By section. Keys are in lower case, and an indented key under an empty one is "outer.inner".
// Throws an Error for a line that it cannot read, which it does not quote.
using IniSections = std::map<std::string, IniSection, std::less<>>;
IniSections parse_ini(std::string_view text, const std::string& file);

// The text of each element of this name, in order.
std::vector<std::string> xml_texts(std::string_view xml, std::string_view element);
// The first of them, or nothing.
std::string xml_text(std::string_view xml, std::string_view element);

// A text file of up to 1 MiB as UTF-8, without a byte order mark.
std::string read_credential_file(const std::filesystem::path& path);
std::string read_if_there(const std::filesystem::path& path);

// "a=1&b=2", escaped and in order of name, which is also the form that AWS signs.
using Parameters = std::map<std::string, std::string>;
std::string url_encoded(const Parameters& parameters);

}  // namespace inferometer::remote
