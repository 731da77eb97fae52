#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"
#include "traces/columns.hpp"
#include "traces/rows.hpp"

// What a gateway writes of a request besides its time and lengths: LiteLLM, Envoy, nginx or an application.
namespace inferometer::workload {

enum class LogField : std::uint8_t { route, method, status, cache_hit, took, model, tenant, body };

struct LogColumns {
  LogColumns(std::span<const std::string> all_names, const TraceColumns& map);

  const std::vector<std::size_t>& of(LogField field) const {
    return found.at(static_cast<std::size_t>(field));
  }

  std::vector<std::string> names;
  // The best first. Gateways leave many empty, so a row takes the first that it has.
  std::array<std::vector<std::size_t>, static_cast<std::size_t>(LogField::body) + 1> found;
  std::string body_name;  // As the user gave it.
  bool may_hold_body = false;
  bool is_nginx = false;  // Another's "request_time" may be in any unit.
};

class LogRow {
 public:
  // `object` is the whole row, if it is JSON. All three must outlive this.
  LogRow(const LogColumns& columns, Names values, std::string_view object = {})
      : columns_{columns}, values_{values}, object_{object} {}

  std::string_view route() const;  // Without its query, which may hold a key.
  bool is_for_other_route() const;
  bool has_failed() const;
  bool was_cached() const;

  // Present if the column of times tells when the reply ended, as nginx's do.
  std::optional<Duration> time_since_arrival(std::string_view time_column) const;

  struct Asked {
    LoggedRequest request;
    std::int64_t output_limit = 0;  // The body's; 0 for none.
    std::string problem;            // Why a body that is there cannot be sent, such as "was cut short".
  };
  Asked asked() const;

 private:
  std::optional<std::size_t> filled(LogField field) const;
  std::string_view value(LogField field) const;
  json::Value as_object() const;

  const LogColumns& columns_;
  Names values_;
  std::string_view object_;
};

}  // namespace inferometer::workload
