#include "remote/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "model/routes.hpp"
#include "model/servers.hpp"
#include "remote/http.hpp"
#include "remote/url.hpp"

namespace inferometer::remote {
namespace {

using Json = nlohmann::json;
using Outcome = Discovery::Outcome;

// Null unless `object` is an object with this key.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : std::string{};
}

std::optional<std::int64_t> length_of(const Json& value) {
  if (!value.is_number_integer() || value.get<std::int64_t>() <= 0) return std::nullopt;
  return value.get<std::int64_t>();
}

Json parse(const HttpResponse& reply) { return Json::parse(reply.body, nullptr, /*allow_exceptions=*/false); }

Outcome outcome_of(const HttpResponse& reply) {
  if (reply.failure == HttpFailure::unreachable || reply.failure == HttpFailure::bad_request) {
    return Outcome::unreachable;
  }
  if (reply.failure == HttpFailure::tls) return Outcome::tls_failure;
  if (reply.failure == HttpFailure::too_large) return Outcome::not_supported;
  if (reply.failure) return Outcome::no_answer;
  const bool no_such_route = reply.status == 404 || reply.status == 405 || reply.status == 501;
  return reply.ok() || no_such_route ? Outcome::not_supported : Outcome::http_error;
}

std::string server_message(const HttpResponse& reply) {
  const Json body = parse(reply);
  const Json& error = member(body, "error");
  for (const Json* place :
       {&member(error, "message"), &error, &member(body, "message"), &member(body, "detail")}) {
    if (place->is_string()) return text_of(*place);
  }
  return body.is_discarded() && !trim(reply.body).starts_with('<') ? std::string{trim(reply.body)} : "";
}

std::string problem_of(const HttpResponse& reply, std::span<const Header> headers) {
  if (reply.failure) return reply.problem;
  if (reply.ok()) return "the reply is not a list of models";
  std::string message = server_message(reply);
  std::vector<std::string> secrets;
  for (const Header& header : headers) secrets.push_back(header.value.substr(header.value.rfind(' ') + 1));
  redact(message, secrets);
  return fmt::format("HTTP {}{}{}", reply.status, message.empty() ? "" : ": ", excerpt(message, 200));
}

void add_models(std::vector<ServedModel>& models, const Json& entries) {
  for (const Json& entry : entries) {
    ServedModel model{.id = text_of(member(entry, "id")), .root = text_of(member(entry, "root"))};
    for (const char* key : {"max_model_len", "context_window", "context_length", "max_input_tokens"}) {
      if (!model.max_model_len) model.max_model_len = length_of(member(entry, key));
    }
    // vLLM lists an adapter after its base model, whose limit and tokenizer it has.
    const auto base = std::ranges::find(models, text_of(member(entry, "parent")), &ServedModel::id);
    if (base != models.end())
      model = {model.id, model.max_model_len ? model.max_model_len : base->max_model_len, base->root,
               base->id};
    if (!model.id.empty()) models.push_back(std::move(model));
  }
}

bool is_listed_by(const Server& row, const Json& entry) {
  const std::string owner = text_of(member(entry, "owned_by"));
  const bool has_owner = std::ranges::count(items_of(row.owners), owner) > 0;
  const bool has_key = entry.is_object() && entry.contains(std::string{row.listed_key});
  // NVIDIA's NIM has OpenAI's owner, and vLLM's members beside it.
  if (row.usual_api && !member(entry, "root").is_null()) return false;
  if (row.owners.empty()) return has_key && owner.empty();
  return has_owner && (row.listed_key.empty() || has_key);
}

// Each server's page has only its own of these.
std::optional<std::int64_t> limit_in(const Json& page, const ServedModel& model) {
  for (const Json& loaded : member(page, "models")) {
    if (text_of(member(loaded, "name")) == model.id) return length_of(member(loaded, "context_length"));
  }
  if (const auto pool = length_of(member(page, "max_total_num_tokens"))) {
    const std::int64_t drafts = length_of(member(page, "speculative_num_draft_tokens")).value_or(0);
    return std::min(*pool, model.max_model_len.value_or(*pool)) - drafts;
  }
  if (const auto length = length_of(member(page, "max_total_tokens"))) return length;
  return length_of(member(member(page, "default_generation_settings"), "n_ctx"));
}

class Inquiry {
 public:
  Inquiry(const ServerPlan& server, std::span<const Header> headers, Duration timeout)
      : server_{server}, headers_{headers}, timeout_{timeout} {}

  Discovery run() {
    list_models();
    const bool can_answer = result_.outcome == Outcome::listed || result_.outcome == Outcome::not_supported;
    result_.identity = server_.identity;
    if (!can_answer || result_.identity) return result_;
    identify();
    const Server& row = server_of(result_.identity ? result_.identity->type : server_.type);
    if (row.limits_path.empty()) return result_;
    const Json& limits = page(row.limits_path);
    if (const std::string id = text_of(member(limits, "model_id")); result_.models.empty() && !id.empty())
      result_ = {.status = result_.status, .models = {{.id = id}}, .identity = result_.identity};
    for (ServedModel& model : result_.models) {
      if (const auto limit = limit_in(limits, model); limit > 0) model.max_model_len = limit;
    }
    return result_;
  }

  // Null unless it is JSON.
  const Json& page(std::string_view path) {
    const auto [entry, is_new] = pages_.try_emplace(path);
    if (is_new) entry->second = json_of(get(std::string{path}));
    return entry->second;
  }

 private:
  static Json json_of(const HttpResponse& reply) {
    Json json = reply.ok() ? parse(reply) : Json{};
    return json.is_discarded() ? Json{} : json;
  }

  HttpResponse get(const std::string& path, std::string_view more_query = {}) {
    std::string url = with_query(server_, server_.base_url + path);
    if (!more_query.empty()) url.append(server_.query.empty() ? "?" : "&").append(more_query);
    return client_.send({.url = url,
                         .headers = {headers_.begin(), headers_.end()},
                         .tls = {server_.cert_path, server_.key_path, server_.ca_path, server_.verify_tls},
                         .as_the_load = true,
                         .connect_timeout = timeout_,
                         .timeout = timeout_,
                         .max_body_bytes = std::size_t{4} << 20U});
  }

  void list_models() {
    const std::string usual = route_prefix_of(server_);
    const HttpResponse reply = get(usual + "/models");
    if (take_list(reply, usual)) return;
    result_ = {.outcome = outcome_of(reply),
               .status = reply.status,
               .problem = fmt::format("GET {}/models: {}", usual, problem_of(reply, headers_))};
    // A path's own words do not always tell whether "/v1" follows.
    const bool has_path = server_.base_url.find('/', server_.base_url.find("//") + 2) != std::string::npos;
    if (server_.route_prefix || !has_path || result_.outcome != Outcome::not_supported) return;
    const std::string other = usual.empty() ? "/v1" : "";
    take_list(get(other + "/models"), other);
  }

  bool take_list(const HttpResponse& reply, const std::string& prefix) {
    constexpr int most_pages = 50;
    Json list = json_of(reply);
    const Json& entries = list.is_array() ? list : member(list, "data");
    // Ollama's empty list has a null for `data`.
    if (!entries.is_array() && text_of(member(list, "object")) != "list") return false;
    result_ = {.status = reply.status, .route_prefix = prefix};
    is_forwarded_ = !reply.header("Via").empty();
    if (!entries.is_array() || entries.empty()) return true;
    const auto asked_for = std::ranges::find(entries, server_.model,
                                             [](const Json& entry) { return text_of(member(entry, "id")); });
    entry_ = asked_for == entries.end() ? entries.front() : *asked_for;
    entries_ = entries;
    add_models(result_.models, entries);
    for (int pages = 1; pages < most_pages && member(list, "has_more") == true; ++pages) {
      list = json_of(
          get(prefix + "/models", "limit=1000&after_id=" + percent_encode(text_of(member(list, "last_id")))));
      add_models(result_.models, member(list, "data"));
    }
    return true;
  }

  void identify() {
    const std::span<const Server> rows = servers();
    // A gateway lists the models of many owners.
    auto row = std::ranges::find_if(rows, [&](const Server& each) {
      const auto is_its = [&](const Json& entry) { return is_listed_by(each, entry); };
      const bool is_most = 2 * std::ranges::count_if(entries_, is_its) > std::ssize(entries_);
      return is_its(entry_) && (is_most || !each.usual_api);
    });
    if (row == rows.end()) {
      // Their lists name an owner, but not one of their own, nor the one that gateways name. Old ones have no
      // list.
      const std::string owner = text_of(member(entry_, "owned_by"));
      const bool has_owner = !owner.empty() && owner != "openai";
      row = std::ranges::find_if(rows, [&](const Server& each) {
        return (has_owner || each.type == server_.type) && !each.telltale_key.empty() &&
               !member(page(each.about_path), std::string{each.telltale_key}.c_str()).is_null();
      });
    }
    if (row == rows.end()) return;
    ServerIdentity& identity = result_.identity.emplace(ServerIdentity{row->type});
    if (!row->about_path.empty())
      identity.version = printable(excerpt(text_of(member(page(row->about_path), "version")), 40));
    identity.is_routed =
        is_forwarded_ || std::ranges::any_of(items_of(row->router_paths), [&](std::string_view path) {
          return member(page(path), "workers").is_array() || member(page(path), "urls").is_array();
        });
  }

  const ServerPlan& server_;
  std::span<const Header> headers_;
  Duration timeout_;
  HttpClient client_;
  std::map<std::string_view, Json> pages_;
  Discovery result_;
  Json entries_ = Json::array();
  Json entry_;  // Of the run's model, or else the first.
  bool is_forwarded_ = false;
};

}  // namespace

Discovery discover(const ServerPlan& server, std::span<const Header> headers, Duration timeout) {
  return Inquiry{server, headers, timeout}.run();
}

std::vector<NumberedAdapter> numbered_adapters(const ServerPlan& server, std::span<const Header> headers) {
  Inquiry inquiry{server, headers, 5s};
  std::vector<NumberedAdapter> adapters;
  for (const Json& entry : inquiry.page(answering(server).adapters_path)) {
    if (const Json& id = member(entry, "id"); id.is_number_integer())
      adapters.push_back({id.get<std::int64_t>(), text_of(member(entry, "path"))});
  }
  return adapters;
}

}  // namespace inferometer::remote
