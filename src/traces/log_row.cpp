#include "traces/log_row.hpp"

#include <algorithm>

#include "base/header_name.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "input/csv.hpp"
#include "input/values.hpp"
#include "model/routes.hpp"
#include "traces/log_body.hpp"

namespace inferometer::workload {
namespace {

// By LogField, as `column_key` gives them. No key is among the tenants, as a tenant's name goes into reports.
constexpr auto usual_log_names = name_list(
    "xenvoyoriginalpath xenvoyoriginpath requesturi uri path requestpath urlpath httppath httptarget "
    "httproute "
    "endpoint requestendpoint url requesturl requestline request calltype route",
    "method requestmethod httpmethod httprequestmethod",
    "responsecode statuscode responsestatuscode httpstatus httpresponsestatuscode status", "cachehit",
    "requesttime",
    "modelgroup requestmodel bodymodel requestbodymodel genairequestmodel xaiegmodel model modelname "
    "genaimodelname llmmodel responsemodel",
    "tenant tenantid xtenantid xtenant httpxtenantid httpxtenant requestheadersxtenantid headersxtenantid "
    "metadatatenant metadatatenantid metadatauserapikeyteamalias teamalias team teamid xteamid httpxteamid "
    "metadatauserapikeyteamid organization orgid customer customerid metadatauserapikeyalias enduser xuserid "
    "httpxuserid userid user remoteuser",
    "requestbody body proxyserverrequest payload request");

// LiteLLM's `call_type`, with or without the "a" of its asynchronous calls.
std::optional<ApiType> api_of_call(std::string_view call) {
  constexpr auto calls = std::to_array<std::pair<std::string_view, ApiType>>(
      {{"completion", ApiType::chat},
       {"text_completion", ApiType::completion},
       {"embedding", ApiType::embeddings},
       {"responses", ApiType::responses},
       {"anthropic_messages", ApiType::anthropic_messages}});
  for (const auto& [name, api] : calls) {
    if (call == name || (call.starts_with('a') && call.substr(1) == name)) return api;
  }
  return std::nullopt;
}

// "x-tenant-id" for nginx's "http_x_tenant_id", or for "request.headers.x-tenant-id".
std::string header_behind(std::string_view column) {
  column.remove_prefix(column.rfind('.') + 1);
  std::string name = lower_case(column.substr(column.starts_with("http_") ? 5 : 0));
  std::ranges::replace(name, '_', '-');
  return name.starts_with("x-") && is_header_name(name) ? name : "";
}

}  // namespace

LogColumns::LogColumns(std::span<const std::string> all_names, const TraceColumns& map)
    : names{all_names.begin(), all_names.end()}, body_name{map.body} {
  std::vector<std::string> keys(names.size());
  std::ranges::transform(names, keys.begin(), input::column_key);
  const std::array<std::string_view, usual_log_names.size()> mapped{map.route, "",         "",      "", "",
                                                                    map.model, map.tenant, map.body};
  for (std::size_t field = 0; field < found.size(); ++field) {
    const std::string own = input::column_key(mapped.at(field));
    for (const std::string_view name : items_of(own.empty() ? usual_log_names.at(field) : own)) {
      const auto key = std::ranges::find(keys, name);
      if (key != keys.end()) found.at(field).push_back(static_cast<std::size_t>(key - keys.begin()));
    }
  }
  constexpr auto of_nginx = name_list("msec", "timelocal", "timeiso8601", "requesturi", "remoteaddr",
                                      "bodybytessent", "upstreamaddr", "upstreamresponsetime");
  is_nginx = std::ranges::find_first_of(keys, of_nginx) != keys.end();
  may_hold_body = !of(LogField::body).empty() || std::ranges::any_of(names, [](std::string_view name) {
    return is_prompt_key(name.substr(name.rfind('.') + 1));
  });
}

std::optional<std::size_t> LogRow::filled(LogField field) const {
  for (const std::size_t column : columns_.of(field)) {
    const std::string_view text = column < values_.size() ? trim(values_[column]) : "";
    if (text.empty() || text == "-" || text == "None") continue;
    // "request" may be a request line or a body, and "route" a router's own name for its rule.
    if (field == LogField::route && input::column_key(columns_.names[column]) != "calltype" &&
        (text.starts_with('{') || text.find('/') == npos))
      continue;
    return column;
  }
  return std::nullopt;
}

std::string_view LogRow::value(LogField field) const {
  const std::optional<std::size_t> column = filled(field);
  return column ? trim(values_[*column]) : "";
}

std::string_view LogRow::route() const {
  std::string_view text = value(LogField::route);
  // "POST /v1/completions HTTP/1.1"
  if (const std::size_t space = text.find(' '); space != npos) text.remove_prefix(space + 1);
  if (const std::size_t host = text.find("://"); host != npos)
    text.remove_prefix(std::min(text.find('/', host + 3), text.size()));
  text = text.substr(0, text.find_first_of("? "));
  return text.size() > 1 && text.ends_with('/') ? text.substr(0, text.size() - 1) : text;
}

bool LogRow::is_for_other_route() const {
  std::string_view method = value(LogField::method);
  if (const std::string_view line = value(LogField::route); method.empty() && line.find(" /") != npos)
    method = line.substr(0, line.find(' '));
  if (!method.empty() && !equal_ignoring_case(method, "POST")) return true;
  if (value(LogField::route).empty() || api_of_call(route())) return false;
  const std::optional<ApiType> api = api_at(route());
  return !api || !traits_of(*api).is_replayable();
}

bool LogRow::has_failed() const {
  const std::string status = lower_case(value(LogField::status));
  // Envoy writes 0 where the client left first.
  if (const auto code = parse_number<double>(status)) return *code < 200 || *code >= 300;
  return status.starts_with("fail") || status == "error";
}

bool LogRow::was_cached() const { return equal_ignoring_case(value(LogField::cache_hit), "true"); }

std::optional<Duration> LogRow::time_since_arrival(std::string_view time_column) const {
  if (!columns_.is_nginx) return std::nullopt;
  const std::string key = input::column_key(time_column);
  if (key.starts_with("start") || key.starts_with("arriv") || key.starts_with("request")) return std::nullopt;
  const input::Parsed<input::Billionths> took = input::parse_decimal(value(LogField::took), '.');
  if (!took.problem.empty() || took.value < 0 || took.value > Duration{24h}.count()) return std::nullopt;
  return Duration{static_cast<std::int64_t>(took.value)};
}

json::Value LogRow::as_object() const {
  if (!object_.empty()) return json::parse(object_, {.mending = json::Mending{}});
  json::Value row = json::object();
  for (std::size_t column = 0; column < std::min(values_.size(), columns_.names.size()); ++column) {
    if (!values_[column].empty())
      row.put(trim(columns_.names[column]), json::text(std::string{values_[column]}));
  }
  return row;
}

LogRow::Asked LogRow::asked() const {
  Asked asked;
  LoggedRequest& request = asked.request;
  if (!route().empty()) request.api = api_of_call(route()) ? api_of_call(route()) : api_at(route());
  request.model = value(LogField::model);
  if (const std::optional<std::size_t> column = filled(LogField::tenant)) {
    request.tenant = trim(values_[*column]);
    request.tenant_header = header_behind(columns_.names[*column]);
  }
  if (!columns_.may_hold_body) return asked;
  try {
    LogBody body = find_body(as_object(), columns_.body_name, request.api);
    request.api = body.api;
    request.body = std::move(body.json);
    if (!body.model.empty()) request.model = std::move(body.model);
    if (request.tenant.empty()) request.tenant = std::move(body.user);
    asked.output_limit = body.output_limit;
    asked.problem = std::move(body.problem);
  } catch (const json::Malformed& error) {
    asked.problem = std::string{"cannot be read: "} + error.what();
  }
  return asked;
}

}  // namespace inferometer::workload
