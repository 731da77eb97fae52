#include "expr/jinja/from_json.hpp"

#include <nlohmann/json.hpp>
#include <utility>

namespace inferometer::expr::jinja {
namespace {

// Takes the events of nlohmann's parser.
class Builder {
 public:
  Value result() { return open_.front().front(); }

  bool null() { return add(Value::none()); }
  bool boolean(bool truth) { return add(Value::boolean(truth)); }
  bool number_integer(std::int64_t number) { return add(Value::integer(number)); }
  bool number_unsigned(std::uint64_t number) {
    const bool fits = std::in_range<std::int64_t>(number);
    return add(fits ? Value::integer(static_cast<std::int64_t>(number))
                    : Value::real(static_cast<double>(number)));
  }
  bool number_float(double number, const std::string& /*text*/) { return add(Value::real(number)); }
  bool string(std::string& text) { return add(Value::string(std::move(text))); }
  bool key(std::string& text) { return string(text); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_array(std::size_t /*size*/) {
    if (open_.size() > max_nesting)
      throw Fault{"it is nested over " + std::to_string(max_nesting) + " levels deep"};
    open_.emplace_back();
    return true;
  }
  bool start_object(std::size_t size) { return start_array(size); }
  bool end_array() { return add(Value::list(close())); }
  bool end_object() {
    Items parts = close();
    Entries entries;
    for (std::size_t i = 0; i < parts.size(); i += 2)
      set_entry(entries, std::move(parts[i]), std::move(parts[i + 1]));
    return add(Value::dict(std::move(entries)));
  }

  static bool parse_error(std::size_t at, const std::string& /*token*/, const std::exception& /*error*/) {
    throw Fault{"it is not valid JSON, at byte " + std::to_string(at)};
  }

 private:
  bool add(Value value) {
    open_.back().push_back(std::move(value));
    return true;
  }

  Items close() {
    Items parts = std::move(open_.back());
    open_.pop_back();
    return parts;
  }

  std::vector<Items> open_{1};  // An object's keys and values alternate.
};

}  // namespace

Value from_json(std::string_view json) {
  Builder builder;
  nlohmann::json::sax_parse(json, &builder);
  return builder.result();
}

}  // namespace inferometer::expr::jinja
