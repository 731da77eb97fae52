#include "core/servers.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/text.hpp"
#include "core/word_list.hpp"

namespace inferometer {
namespace {

using enum ApiType;

constexpr ApiSet classic{completion, chat};
constexpr ApiSet texts{completion, embeddings};
constexpr ApiSet every_api{completion, chat, anthropic_messages, responses, embeddings, sglang_generate};

constexpr std::string_view router_paths = "/workers /list_workers";

void earlier_vllm(Server& row, Release release) {
  if (release < Release{0, 35}) row.cache_salt = classic;  // The other APIs are tested from that release on.
  if (release < Release{0, 12}) row.other_style = ConstraintStyle::guided;
  if (release < Release{0, 10}) row.cache_salt = {};
}

constexpr std::array rows{
    Server{.type = ServerType::vllm,
           .title = "vLLM",
           .owners = "vllm",
           .about_path = "/version",
           .router_paths = router_paths,
           .as_of = earlier_vllm,
           .ignore_eos = {completion, chat, responses},
           .min_tokens = {anthropic_messages},
           .token_ids = texts,
           .add_special_tokens = texts,
           .chunk_counts = ChunkCounts::continuous_usage,
           .cache_salt = every_api,
           .adapters = every_api,
           .other_style = ConstraintStyle::structured_outputs,
           .overload_status = 503},
    Server{.type = ServerType::sglang,
           .title = "SGLang",
           .owners = "sglang",
           .about_path = "/get_server_info",
           .limits_path = "/get_server_info",
           .router_paths = router_paths,
           .ignore_eos = {completion, chat, sglang_generate},
           .token_ids = {completion, embeddings, sglang_generate},
           .chunk_counts = ChunkCounts::continuous_usage,
           .cache_salt = {completion, chat, anthropic_messages, responses, sglang_generate},
           .least_reply_room = 7,
           .adapter_field = AdapterField::after_colon,
           .adapters = {completion, chat, anthropic_messages, embeddings, sglang_generate},
           .schema_style = ConstraintStyle::sglang,
           .other_style = ConstraintStyle::sglang,
           .overload_status = 503},
    Server{.type = ServerType::trtllm,
           .title = "TensorRT-LLM",
           .owners = "tensorrt_llm",
           .about_path = "/version",
           .ignore_eos = classic,
           .token_ids = texts,
           .add_special_tokens = {completion},
           .chunk_counts = ChunkCounts::continuous_usage,
           .cache_salt = {chat},
           .adapter_field = AdapterField::lora_request,
           .adapters = classic,
           .lists_adapters = false,
           .other_style = ConstraintStyle::trtllm},
    Server{.type = ServerType::dynamo,
           .title = "Dynamo",
           .owners = "nvidia",
           .listed_key = "context_window",
           .ignore_eos = classic,
           .token_ids = texts,
           .chunk_counts = ChunkCounts::continuous_usage,
           .cache_salt = classic,
           .adapters = every_api,
           .other_style = ConstraintStyle::guided,
           .overload_status = 529},
    Server{.type = ServerType::tgi,
           .title = "TGI",
           .about_path = "/info",
           .telltale_key = "max_total_tokens",
           .limits_path = "/info",
           .adapters = classic,
           .lists_adapters = false,
           .schema_style = ConstraintStyle::tgi,
           .other_style = ConstraintStyle::tgi,
           .drops_constraints = {completion}},
    Server{.type = ServerType::llamacpp,
           .title = "llama.cpp",
           .owners = "llamacpp",
           .limits_path = "/props",
           .own_limit_key = "n_predict",
           .ignore_eos = classic,
           .token_ids = texts,
           .chunk_counts = ChunkCounts::timings,
           .adapter_field = AdapterField::lora_ids,
           .adapters = classic,
           .lists_adapters = false,
           .schema_style = ConstraintStyle::llamacpp,
           .other_style = ConstraintStyle::llamacpp},
    Server{.type = ServerType::ollama,
           .title = "Ollama",
           .owners = "library ollama",
           .about_path = "/api/version",
           .telltale_key = "version",
           .limits_path = "/api/ps",
           .other_chat_limit_key = {},
           .wraps_completions = true,
           .adapters = every_api,
           .drops_constraints = {completion},
           .overload_status = 503},
    Server{.type = ServerType::openai,
           .title = "OpenAI",
           .owners = "system openai-internal",
           .url_marks = "api.openai.com",
           .usual_api = chat,
           .chat_limit_key = "max_completion_tokens",
           .other_chat_limit_key = "max_tokens",
           .token_ids = texts,
           .adapters = every_api},
    Server{.type = ServerType::azure,
           .title = "Azure OpenAI",
           .listed_key = "lifecycle_status",
           .url_marks =
               "openai.azure.com cognitiveservices.azure.com services.ai.azure.com /openai/deployments/",
           .usual_api = chat,
           .key_header = "api-key",
           .chat_limit_key = "max_completion_tokens",
           .other_chat_limit_key = "max_tokens",
           .token_ids = texts,
           .adapters = every_api},
    Server{.type = ServerType::anthropic,
           .title = "Anthropic",
           .listed_key = "created_at",
           .url_marks = "api.anthropic.com",
           .usual_api = anthropic_messages,
           .key_header = "x-api-key",
           .drops_constraints = {chat},
           .overload_status = 529},
    Server{.type = ServerType::gemini,
           .title = "Gemini",
           .owners = "google",
           .url_marks = "generativelanguage.googleapis.com aiplatform.googleapis.com /v1beta/openai",
           .usual_api = chat,
           .adapters = every_api,
           .overload_status = 503},
    Server{.type = ServerType::openrouter,
           .title = "OpenRouter",
           .listed_key = "top_provider",
           .url_marks = "openrouter.ai",
           .usual_api = chat},
    // Most often a gateway in front of vLLM or SGLang, which hands on the fields that it does not know.
    Server{.type = ServerType::generic,
           .title = "an OpenAI-style server",
           .ignore_eos = classic,
           .token_ids = texts,
           .add_special_tokens = texts,
           .adapters = every_api,
           .other_style = ConstraintStyle::structured_outputs,
           .overload_status = 503},
    Server{.type = ServerType::sim,
           .title = "inferometer's simulator",
           .owners = "inferometer",
           .ignore_eos = {completion, chat, sglang_generate},
           .token_ids = {completion, embeddings, sglang_generate},
           .add_special_tokens = {completion},
           .cache_salt = every_api,
           .adapters = every_api,
           .other_style = ConstraintStyle::structured_outputs,
           .overload_status = 503},
};
static_assert(rows.size() == names_of(ServerType{}).size());

}  // namespace

std::span<const Server> servers() { return rows; }

const Server& server_of(ServerType type) { return *std::ranges::find(rows, type, &Server::type); }

Server answering(const ServerPlan& server) {
  if (!server.identity) return server_of(server.type);
  Server row = server_of(server.identity->type);
  const std::string& version = server.identity->version;
  const char* const end = version.data() + version.size();
  Release release;
  const auto [dot, error] = std::from_chars(version.data(), end, release.major);
  if (row.as_of != nullptr && error == std::errc{} && dot != end &&
      std::from_chars(dot + 1, end, release.minor).ec == std::errc{})
    row.as_of(row, release);
  return row;
}

std::optional<ServerType> hosted_at(std::string_view url) {
  url.remove_prefix(std::min(url.find("//") + 2, url.size()));
  const std::string host = '.' + lower_case(url.substr(0, url.find_first_of(":/")));
  for (const Server& row : rows) {
    for (const std::string_view mark : items_of(row.url_marks)) {
      const bool ends_host =
          host.ends_with(mark) &&
          std::string_view{".-"}.find(host[host.size() - mark.size() - 1]) != std::string_view::npos;
      if (mark.starts_with('/') ? url.find(mark) != std::string_view::npos : ends_host) return row.type;
    }
  }
  return std::nullopt;
}

std::string describe(const ServerIdentity& identity) {
  std::string text{server_of(identity.type).title};
  if (!identity.version.empty()) text += ' ' + identity.version;
  return identity.is_routed ? text + " behind a router" : text;
}

}  // namespace inferometer
