#include "remote/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/encodings.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "model/routes.hpp"
#include "model/servers.hpp"
#include "remote/documents.hpp"
#include "remote/http.hpp"
#include "remote/prometheus/exposition.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

using Json = json::Value;
using Outcome = Discovery::Outcome;

std::optional<std::int64_t> length_of(const Json& value) {
  return value.integer() > 0 ? value.integer() : std::nullopt;
}

// Null unless it is JSON.
Json json_of(const HttpResponse& reply) {
  return json::try_parse(reply.ok() ? without_byte_order_mark(reply.body) : "").value_or(Json{});
}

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
  const std::optional<Json> parsed = json::try_parse(without_byte_order_mark(reply.body));
  if (!parsed) return trim(reply.body).starts_with('<') ? "" : std::string{trim(reply.body)};
  const Json& body = *parsed;
  for (const Json* place : {&body["error"]["message"], &body["error"], &body["message"], &body["detail"]}) {
    if (place->is_text()) return place->text;
  }
  return "";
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
  for (const Json& entry : entries.children) {
    ServedModel model{.id = text_of(entry["id"]), .root = text_of(entry["root"])};
    for (const char* key : {"max_model_len", "context_window", "context_length", "max_input_tokens"}) {
      if (!model.max_model_len) model.max_model_len = length_of(entry[key]);
    }
    // vLLM lists an adapter after its base model, whose limit and tokenizer it has.
    const auto base = std::ranges::find(models, text_of(entry["parent"]), &ServedModel::id);
    if (base != models.end())
      model = {model.id, model.max_model_len ? model.max_model_len : base->max_model_len, base->root,
               base->id};
    if (!model.id.empty()) models.push_back(std::move(model));
  }
}

bool is_listed_by(const Server& row, const Json& entry) {
  const std::string owner = text_of(entry["owned_by"]);
  const bool has_owner = std::ranges::count(items_of(row.owners), owner) > 0;
  const bool has_key = entry.find(row.listed_key) != nullptr;
  // NVIDIA's NIM has OpenAI's owner, and vLLM's members beside it.
  if (row.usual_api && entry["root"].is_set()) return false;
  if (row.owners.empty()) return has_key && owner.empty();
  return has_owner && (row.listed_key.empty() || has_key);
}

// Each server's page has only its own of these.
std::optional<std::int64_t> limit_in(const Json& page, const ServedModel& model) {
  for (const Json& loaded : page["models"].children) {
    if (text_of(loaded["name"]) == model.id) return length_of(loaded["context_length"]);
  }
  if (const auto pool = length_of(page["max_total_num_tokens"])) {
    const std::int64_t drafts = length_of(page["speculative_num_draft_tokens"]).value_or(0);
    return std::min(*pool, model.max_model_len.value_or(*pool)) - drafts;
  }
  if (const auto length = length_of(page["max_total_tokens"])) return length;
  return length_of(page["default_generation_settings"]["n_ctx"]);
}

void add_cache_config(const Exposition& metrics, EngineLimits& limits) {
  std::int64_t engines = 0;
  for (const Exposition::Sample& sample : metrics.samples) {
    if (sample.name != "vllm:cache_config_info") continue;
    const auto count = [&](std::string_view label) {
      const double value = sample_value(label_of(sample.labels, label)).value_or(0);
      return value >= 1 && value < 2e9 ? static_cast<std::int64_t>(value) : 0;
    };
    limits.engines = std::max(limits.engines, ++engines);
    limits.caches_prefixes = label_of(sample.labels, "enable_prefix_caching") == "True";
    if (count("num_gpu_blocks") < 2 || count("block_size") == 0) continue;
    limits.block_size = count("block_size");
    limits.kv_tokens = (count("num_gpu_blocks") - 1) * *limits.block_size;  // It keeps one for padding.
  }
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
    if (const std::string id = text_of(limits["model_id"]); result_.models.empty() && !id.empty())
      result_ = {.status = result_.status, .models = {{.id = id}}, .identity = result_.identity};
    for (ServedModel& model : result_.models) {
      if (const auto limit = limit_in(limits, model); limit > 0) model.max_model_len = limit;
    }
    return result_;
  }

  std::optional<std::string> sign_of_loading() {
    list_models();
    const Outcome outcome = result_.outcome;
    if (outcome == Outcome::listed && result_.models.empty()) return "it lists no model";
    if (outcome == Outcome::unreachable || outcome == Outcome::no_answer ||
        (outcome == Outcome::http_error && result_.status >= 500))
      return result_.problem;
    // Some list their model before it can answer.
    return get("/health").status == 503 ? std::optional<std::string>{"GET /health: HTTP 503"} : std::nullopt;
  }

  // Each server's page has only its own of these keys. vLLM has no such page, but labels a metric.
  EngineLimits engine_limits() {
    EngineLimits limits;
    if (const std::string_view path = answering(server_).limits_path; !path.empty()) {
      const Json& shown = page(path);
      const auto first_of = [&](std::initializer_list<const char*> keys) -> std::optional<std::int64_t> {
        for (const char* key : keys) {
          if (const auto value = length_of(shown[key])) return value;
        }
        return std::nullopt;
      };
      limits.kv_tokens = first_of({"max_total_num_tokens", "max_batch_total_tokens"});
      limits.slots = first_of({"max_running_requests", "total_slots", "max_batch_size"});
      limits.token_budget = first_of({"chunked_prefill_size", "max_batch_prefill_tokens"});
      limits.engines = first_of({"dp_size"}).value_or(1);
      if (const Json& off = shown["disable_radix_cache"]; off.is_set())
        limits.caches_prefixes = !off.is_true();
    }
    const HttpResponse metrics = get("/metrics");
    if (metrics.ok()) add_cache_config(parse_exposition(metrics.body), limits);
    return limits;
  }

  // Null unless it is JSON.
  const Json& page(std::string_view path) {
    const auto [entry, is_new] = pages_.try_emplace(path);
    if (is_new) entry->second = json_of(get(std::string{path}));
    return entry->second;
  }

 private:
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
    const bool has_path = !split_url(server_.base_url).path.empty();
    if (server_.route_prefix || !has_path || result_.outcome != Outcome::not_supported) return;
    const std::string other = usual.empty() ? "/v1" : "";
    take_list(get(other + "/models"), other);
  }

  bool take_list(const HttpResponse& reply, const std::string& prefix) {
    constexpr int most_pages = 50;
    Json list = json_of(reply);
    const Json& entries = list.is_list() ? list : list["data"];
    // Ollama's empty list has a null for `data`.
    if (!entries.is_list() && text_of(list["object"]) != "list") return false;
    result_ = {.status = reply.status, .route_prefix = prefix};
    is_forwarded_ = !reply.header("Via").empty();
    if (!entries.is_list() || entries.children.empty()) return true;
    entries_ = entries.children;
    const auto asked_for =
        std::ranges::find(entries_, server_.model, [](const Json& entry) { return text_of(entry["id"]); });
    entry_ = asked_for == entries_.end() ? entries_.front() : *asked_for;
    add_models(result_.models, entries);
    for (int pages = 1; pages < most_pages && list["has_more"].is_true(); ++pages) {
      list = json_of(
          get(prefix + "/models", "limit=1000&after_id=" + percent_encoded(text_of(list["last_id"]))));
      add_models(result_.models, list["data"]);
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
      const std::string owner = text_of(entry_["owned_by"]);
      const bool has_owner = !owner.empty() && owner != "openai";
      row = std::ranges::find_if(rows, [&](const Server& each) {
        return (has_owner || each.type == server_.type) && !each.telltale_key.empty() &&
               page(each.about_path)[each.telltale_key].is_set();
      });
    }
    if (row == rows.end()) return;
    ServerIdentity& identity = result_.identity.emplace(ServerIdentity{row->type});
    if (!row->about_path.empty())
      identity.version = printable(excerpt(text_of(page(row->about_path)["version"]), 40));
    identity.is_routed =
        is_forwarded_ || std::ranges::any_of(items_of(row->router_paths), [&](std::string_view path) {
          return page(path)["workers"].is_list() || page(path)["urls"].is_list();
        });
  }

  const ServerPlan& server_;
  std::span<const Header> headers_;
  Duration timeout_;
  HttpClient client_;
  std::map<std::string_view, Json> pages_;
  Discovery result_;
  std::vector<Json> entries_;
  Json entry_;  // Of the run's model, or else the first.
  bool is_forwarded_ = false;
};

}  // namespace

Discovery discover(const ServerPlan& server, std::span<const Header> headers, Duration timeout) {
  return Inquiry{server, headers, timeout}.run();
}

std::optional<std::string> sign_of_loading(const ServerPlan& server, std::span<const Header> headers) {
  return Inquiry{server, headers, 5s}.sign_of_loading();
}

EngineLimits engine_limits(const ServerPlan& server, std::span<const Header> headers) {
  return Inquiry{server, headers, 5s}.engine_limits();
}

std::vector<NumberedAdapter> numbered_adapters(const ServerPlan& server, std::span<const Header> headers) {
  Inquiry inquiry{server, headers, 5s};
  std::vector<NumberedAdapter> adapters;
  for (const Json& entry : inquiry.page(answering(server).adapters_path).children) {
    if (const auto id = entry["id"].integer()) adapters.push_back({*id, text_of(entry["path"])});
  }
  return adapters;
}

}  // namespace inferometer::remote
