#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "compat/serving/command_line.hpp"
#include "model/apis.hpp"

namespace inferometer::compat::serving {

// A config of ours in the making.
class Draft {
 public:
  Draft();

  // `path` has dots, as in "load.type".
  void set(std::string_view path, json::Value value);
  void set(std::string_view path, std::string_view text) { set(path, json::text(std::string{text})); }
  void set(std::string_view path, std::int64_t number) { set(path, json::integer(number)); }
  void set_on(std::string_view path, bool is_on = true) { set(path, json::boolean(is_on)); }
  void add_to_body(const json::Value& fields);  // Each replaces any of its name.

  void set_api(ApiType api);
  ApiType api() const { return api_; }
  bool is_chat() const { return takes_messages(api_); }
  bool generates() const { return traits_of(api_).generates(); }

  const json::Value& config() const { return config_; }

 private:
  json::Value config_;
  ApiType api_ = ApiType::completion;
};

// --base-url, or else --host and the port.
std::string base_url_of(const CommandLine& line, std::int64_t port);
// The address, by --endpoint, which must suit the draft's API.
void set_endpoint(const CommandLine& line, Draft& draft);
// --model, --served-model-name and --tokenizer.
void set_model(const CommandLine& line, Draft& draft);
// For a model that comes without one.
void set_deepseek_v4_template(Draft& draft);
// The tools send the field to any server.
void set_ignore_eos(bool ignores, Draft& draft);
// Returns them as written, in milliseconds.
json::Value set_goodput(const CommandLine& line, Draft& draft);
void set_adapters(const flags::Arguments& names, double falling_by, Draft& draft);
void set_warmup(std::int64_t requests, Draft& draft);

struct Load {
  std::int64_t requests = 1;
  double rate = 0;  // Infinite to send as fast as `concurrency` allows.
  std::optional<std::int64_t> concurrency;
  double burstiness = 1;
  bool is_scaled = false;  // The gaps add up to `requests` / `rate`.
};

// Returns the stage, for the caller to add to and set.
json::Value open_stage(const Load& load, Draft& draft);
void set_load(const Load& load, Draft& draft);

// The first `requests` rows of a trace, at its times if `speed` is given.
void set_trace(json::Value trace, std::optional<double> speed, const Load& load, Draft& draft);

// Whole numbers from `least` to `most`.
json::Value counts(std::int64_t least, std::int64_t most);
json::Value lengths(std::int64_t least, std::int64_t most);  // None of which is under 1.
inline json::Value lengths(std::int64_t only) { return lengths(only, only); }
// As SGLang and InferenceX read a range ratio: from that share of the length to all of it.
json::Value lengths_up_to(const CommandLine& line, std::string_view length_flag, std::string_view ratio_flag);

// Random prompts, which all start with the same `prefix` tokens.
void set_random(json::Value input, json::Value output, std::int64_t prefix, Draft& draft);
void set_shared_prefix(std::int64_t groups, std::int64_t each, json::Value prefix, json::Value question,
                       json::Value output, Draft& draft);

// Rows of a file, each made by `transform`, in the order that Python shuffles them to. `type` is data.type.
void set_rows(std::string_view type, const std::string& path, std::string_view transform, Draft& draft);
std::string text_literal(const std::string& text);  // In JMESPath.
// A JMESPath that gives `row` for the rows of that category, or of any if it is empty.
std::string of_category(const std::string& category, std::string_view row);
// --dataset-path, for a dataset that needs one.
std::string dataset_path(const CommandLine& line);

}  // namespace inferometer::compat::serving
