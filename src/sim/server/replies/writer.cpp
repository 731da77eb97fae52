#include "sim/server/replies/writer.hpp"

#include <fmt/core.h>

#include <array>

#include "base/json_text.hpp"

namespace inferometer::sim {
namespace {

struct Format {
  std::string_view id_prefix;
  std::unique_ptr<ReplyWriter> (*make_writer)(ReplyContext);
};

// In the order of Api.
constexpr auto formats = std::to_array<Format>({
    {"cmpl-", completions_writer},
    {"chatcmpl-", chat_writer},
    {"msg_", messages_writer},
    {"resp_", responses_writer},
    {"", sglang_writer},
    {"embd-", embeddings_writer},
    {"gen-", token_ids_writer},
    {"rerank-", rerank_writer},
    {"trsc-", transcriptions_writer},
});

const Format& format_of(Api api) { return formats.at(static_cast<std::size_t>(api)); }

}  // namespace

std::string ReplyContext::matched_stop(std::size_t choice) const {
  const std::string& stop = job.choices[choice].matched_stop;
  return stop.empty() ? "null" : json_string(stop);
}

std::string ReplyContext::call_id(std::string_view prefix, std::size_t choice) const {
  return fmt::format("{}_{}{}", prefix, id.substr(id.find_first_of("-_") + 1), choice);
}

std::string_view handover_field(const Job& job) {
  if (!job.options.remote_decode) return {};
  return R"(,"kv_transfer_params":{"do_remote_prefill":true,"do_remote_decode":false,"remote_block_ids":[],)"
         R"("remote_engine_id":"simulated","remote_host":"simulated.invalid","remote_port":0,"tp_size":1})";
}

std::string reply_id(Api api, std::uint64_t number) {
  return fmt::format("{}{:016x}", format_of(api).id_prefix, number);
}

std::unique_ptr<ReplyWriter> make_reply_writer(Api api, ReplyContext context) {
  return format_of(api).make_writer(std::move(context));
}

}  // namespace inferometer::sim
