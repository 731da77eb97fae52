#pragma once

#include <fmt/core.h>
#include <simdjson.h>

#include <bitset>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "json/writer.hpp"

// Private to this folder. A stored struct lists its fields once, in `describe(io, value)`, which both the
// Encoder and the Decoder call.
namespace inferometer::records {

// A T, which is const when writing.
template <class Subject, class T>
concept Stored = std::same_as<std::remove_const_t<Subject>, T>;

template <class Writer>
class Encoder {
 public:
  explicit Encoder(Writer& json) : json_{json} {}

  void required(std::string_view name, const auto& value) {
    json_.key(name);
    write(value);
  }

  void optional(std::string_view name, const auto& value) { required(name, value); }
  void optional(std::string_view name, const std::string& text) {
    if (!text.empty()) required(name, text);
  }
  template <class T>
  void optional(std::string_view name, const std::optional<T>& maybe) {
    if (maybe) required(name, *maybe);
  }

  template <class T>
  void optional(std::string_view name, const std::shared_ptr<const T>& maybe) {
    if (maybe) required(name, *maybe);
  }

  void raw(std::string_view name, std::string_view text) { json_.key(name).raw(text); }

  // Left out while it has its default value.
  template <class T>
  void sparse(std::string_view name, const T& value) {
    if (value != T{}) required(name, value);
  }

  void write(Duration duration) { json_.value(duration.count()); }
  void write(WallTime time) { write(time.time_since_epoch()); }
  template <class T>
  void write(const std::vector<T>& items) {
    json_.array([&] {
      for (const T& item : items) write(item);
    });
  }
  template <class T>
  void write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      json_.value(name_of(value));
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      json_.value(value);
    } else {
      json_.object([&] { describe(*this, value); });
    }
  }

 private:
  Writer& json_;
};

// Ignores unknown fields, and takes null as absent. Throws an Error that names the field but not the file.
class Decoder {
 public:
  using Element = simdjson::dom::element;

  Decoder(simdjson::dom::parser& parser, std::string_view text) {
    Element root;
    if (const auto error = parser.parse(text.data(), text.size()).get(root)) {
      throw Error{fmt::format("not valid JSON: {}", simdjson::error_message(error))};
    }
    if (root.get(object_) != simdjson::SUCCESS) throw Error{"not a JSON object"};
    note_names();
  }

  void required(std::string_view name, auto& value) {
    if (!optional(name, value)) throw Error{fmt::format(R"("{}" is missing)", name)};
  }

  bool optional(std::string_view name, auto& value) {
    if (!has_mark_[mark_of(name)]) return false;
    Element element;
    if (object_[name].get(element) != simdjson::SUCCESS || element.is_null()) return false;
    read(name, element, value);
    return true;
  }

  void sparse(std::string_view name, auto& value) { optional(name, value); }

 private:
  explicit Decoder(simdjson::dom::object object) : object_{object} { note_names(); }

  // Most fields are absent, which a search would show only after every member.
  static std::uint8_t mark_of(std::string_view name) {
    return static_cast<std::uint8_t>(name.empty() ? 0
                                                  : 37 * name.size() +
                                                        11UL * static_cast<unsigned char>(name.front()) +
                                                        static_cast<unsigned char>(name.back()));
  }
  void note_names() {
    for (auto member = object_.begin(); member != object_.end(); ++member)
      has_mark_[mark_of(member.key())] = true;
  }

  [[noreturn]] static void refuse(std::string_view name, std::string_view expected) {
    throw Error{fmt::format(R"("{}" must be {})", name, expected)};
  }

  template <class T>
  static T as(std::string_view name, Element element, std::string_view expected) {
    T value{};
    if (element.get(value) != simdjson::SUCCESS) refuse(name, expected);
    return value;
  }

  static void read(std::string_view name, Element element, bool& flag) {
    flag = as<bool>(name, element, "true or false");
  }
  static void read(std::string_view name, Element element, double& number) {
    number = as<double>(name, element, "a number");
  }
  static void read(std::string_view name, Element element, std::string& text) {
    text = as<std::string_view>(name, element, "a string");
  }
  static void read(std::string_view name, Element element, Duration& duration) {
    constexpr Duration limit = from_seconds(max_seconds);
    duration = Duration{as<std::int64_t>(name, element, "whole nanoseconds")};
    if (duration > limit || duration < -limit) refuse(name, "within ten years");
  }
  static void read(std::string_view name, Element element, WallTime& time) {
    time = WallTime{Duration{as<std::int64_t>(name, element, "whole nanoseconds")}};
  }
  template <class T>
  static void read(std::string_view name, Element element, std::optional<T>& maybe) {
    read(name, element, maybe.emplace());
  }
  template <class T>
  static void read(std::string_view name, Element element, std::shared_ptr<const T>& shared) {
    auto value = std::make_shared<T>();
    read(name, element, *value);
    shared = std::move(value);
  }
  template <class T>
  static void read(std::string_view name, Element element, std::vector<T>& items) {
    items.clear();
    for (const Element item : as<simdjson::dom::array>(name, element, "a list")) {
      read(name, item, items.emplace_back());
    }
  }
  template <class T>
  static void read(std::string_view name, Element element, T& value) {
    if constexpr (std::is_enum_v<T>) {
      const auto text = as<std::string_view>(name, element, "a string");
      const std::optional<T> known = from_name<T>(text);
      if (!known) refuse(name, fmt::format(R"(a name that this version knows, not "{}")", excerpt(text, 40)));
      value = *known;
    } else if constexpr (std::is_integral_v<T>) {
      using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      const auto number = as<Wide>(name, element, "a whole number in range");
      if (!std::in_range<T>(number)) refuse(name, "a whole number in range");
      value = static_cast<T>(number);
    } else {
      Decoder inner{as<simdjson::dom::object>(name, element, "an object")};
      describe(inner, value);
    }
  }

  simdjson::dom::object object_;
  std::bitset<256> has_mark_;
};

// A stored file: its "format_version", then the fields of `content`.
std::string versioned_json(std::int64_t version, json::Writer::Layout layout, const auto& content) {
  std::string text;
  json::Writer json{text, layout};
  Encoder encoder{json};
  json.object([&] {
    json.field("format_version", version);
    describe(encoder, content);
  });
  return text;
}

// `hint` is for a file of another version.
template <class Content>
Content parse_versioned(std::string_view json, std::int64_t version, const char* hint) {
  simdjson::dom::parser parser;
  Decoder decoder{parser, json};
  std::int64_t found = 0;
  decoder.required("format_version", found);
  if (found != version)
    throw Error{fmt::format("has format version {}, and this release reads {}", found, version), hint};
  Content content;
  describe(decoder, content);
  return content;
}

// Adds the file's name to an Error of `parse`.
auto read_stored(const std::filesystem::path& path, std::size_t max_bytes, const auto& parse) {
  const std::string json = read_file(path, max_bytes);
  try {
    return parse(json);
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.file = path.string();
    throw Error{diagnostic};
  }
}

}  // namespace inferometer::records
