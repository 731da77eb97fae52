#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The small documents of cloud services: credential files, and the replies of their APIs.
namespace inferometer::remote {

// A document's values by dotted path, such as "error.message" or "items.0.name".
struct Fields {
  std::map<std::string, std::string, std::less<>> values;

  // Empty if absent.
  std::string operator[](std::string_view path) const;
  // What lies under `path`, by the rest of its path.
  Fields under(std::string_view path) const;
};

// Of a JSON object's strings. Absent if `json` is no object, or is nested over 16 deep.
std::optional<Fields> json_fields(std::string_view json);

// By section. Keys are in lower case, and an indented key under an empty one is "outer.inner".
// Throws an Error for a line that it cannot read, which it does not quote.
using IniSections = std::map<std::string, Fields, std::less<>>;
IniSections parse_ini(std::string_view text, const std::string& file);

// The text of each element of this name, in order.
std::vector<std::string> xml_texts(std::string_view xml, std::string_view element);
// The first of them, or nothing.
std::string xml_text(std::string_view xml, std::string_view element);

// A text file of up to 1 MiB as UTF-8, without a byte order mark.
std::string read_credential_file(const std::filesystem::path& path);

// "a=1&b=2", escaped and in order of name, which is also the form that AWS signs.
using Parameters = std::map<std::string, std::string>;
std::string url_encoded(const Parameters& parameters);

}  // namespace inferometer::remote
