#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"
#include "model/dialect.hpp"
#include "model/plan.hpp"
#include "model/request.hpp"
#include "wire/api.hpp"

namespace inferometer::wire {

// Request bodies, spaced as inference-perf spaces them so that their sizes compare. Thread-safe.
class BodyWriter {
 public:
  explicit BodyWriter(const Plan& plan);

  // The writer for a request that has an API of its own, as a request log's rows do; or else this one.
  const BodyWriter& of(std::optional<ApiType> api) const {
    return api ? *others_.at(static_cast<std::size_t>(*api)) : *this;
  }

  // After the base URL, and without the query.
  const std::string& route() const { return route_; }
  // Throws an Error for a request that the API or the server cannot take.
  std::string body(const Request& request) const;
  // The same, unless the API has another content type: then the fields that it is made from.
  std::string as_json(const Request& request) const;
  // The output limit that the body really carries; 0 for none.
  std::int64_t max_tokens(const Request& request) const { return max_tokens_.value_or(request.max_tokens); }
  // What the body holds its reply to: by the request, the config, or a row's `response_format`. Null for
  // none.
  std::shared_ptr<const ReplyConstraint> constraint(const Request& request) const;
  bool asks_full_length() const { return (ignores_eos_ || sends_min_tokens_) && max_tokens_ != 0; }

 private:
  // What the config fixes in the body, or in its object of options.
  struct Constants {
    std::string members;
    std::vector<std::string> keys;  // Also those that it removes.
  };

  struct Shape {
    Constants top, options;
  };

  Shape shape_for(json::Value fields, json::Value extra) const;
  void require_read(std::string_view key) const;
  void write_model(const Request& request, BodyFields& fields) const;
  void write_options(const Request& request, const Shape& shape, BodyFields& fields) const;

  const Api& api_;
  ApiPlan plan_;
  Dialect dialect_;
  std::string_view options_key_;
  std::string route_, model_;
  AdapterField adapter_field_;
  std::vector<AdapterShare> adapters_;
  std::vector<std::string> adapter_keys_;  // The fields of `extra_body` that name each request's adapter.
  Shape free_, constrained_;
  ConstraintStyle style_ = ConstraintStyle::response_format;
  std::string_view ignorer_of_guided_;  // The server's title, if it is known to be one.
  // Present if the config sets or removes `response_format`, so that a row's is not sent.
  std::optional<std::shared_ptr<const ReplyConstraint>> fixed_constraint_;
  std::optional<std::int64_t> max_tokens_;
  bool ignores_eos_ = false, sends_min_tokens_ = false;
  std::array<std::shared_ptr<const BodyWriter>, api_table.size()> others_;
};

// For each API that a request may name as its own: the plan, as if every request went there.
std::vector<Plan> plans_by_api(const Plan& plan);

// Whether bodies ask the server to go on to the output limit, so that a shorter reply is a fault.
bool asks_full_length(const Plan& plan);

}  // namespace inferometer::wire
