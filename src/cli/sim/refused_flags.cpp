#include "cli/sim/refused_flags.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"

namespace inferometer::cli {
namespace {

struct Refused {
  std::string_view names;  // With spaces between. NAME=VALUE gives the value that asks for nothing.
  std::string_view problem, hint = "remove it";
};

constexpr auto refused = std::to_array<Refused>({
    {"grpc grpc-port", "the simulator does not speak gRPC", "remove it, and use the HTTP routes"},
    {"zmq-endpoint zmq-topic zmq-max-connect-attempts=0 event-batch-size=16 use-vllm-map-event-format "
     "kv-events-replay-endpoint kv-events-replay-queue-size=1024 data-parallel-rank=-1",
     "the simulator publishes no ZeroMQ events"},
    {"render-url render-timeout mm-render-timeout enable-legacy-render uds-socket-path tokenizers-cache-dir",
     "the simulator needs no other service to tokenize", "use --tokenizer for a model's own token ids"},
    {"dataset-path dataset-url dataset-in-memory dataset-table-name=llmd",
     "the simulator takes no replies from a dataset", "use --mode random or --mode echo"},
    {"self-signed-certs", "the simulator makes no certificates",
     "make one with `openssl req -x509`, and pass --ssl-certfile and --ssl-keyfile"},
    {"fake-metrics fake-metrics-refresh-interval=100ms", "the simulator reports only its true metrics"},
    {"enable-sleep-mode", "the simulator has no sleep mode"},
    {"omni image-emission-rate=0 time-to-generate-image=0 time-to-generate-image-std-dev=0 mm-encoder-only "
     "mm-processor-kwargs ec-transfer-config",
     "the simulator neither encodes nor generates media"},
    {"max-tool-call-integer-param min-tool-call-integer-param max-tool-call-number-param "
     "min-tool-call-number-param max-tool-call-array-param-length min-tool-call-array-param-length "
     "tool-call-not-required-param-probability object-tool-call-not-required-field-probability "
     "tool-call-extra-call-probability skip-tool-validation",
     "the simulator has no settings for tool calls", "state any bounds in the tool's schema"},
    {"engine=vllm strict stream-interval=1 enforce-eager tensor-parallel-size=1 kv-cache-dtype=auto",
     "the simulator does not model this"},
    {"log-http add_dir_header alsologtostderr log_backtrace_at log_dir log_file log_file_max_size "
     "logtostderr=true one_output skip_headers skip_log_headers stderrthreshold vmodule",
     "the simulator has one log, on standard error", "use --token-log for a line on each request"},
});

void add_one(Options& options, std::string_view item, const Refused& reason) {
  const std::size_t equals = item.find('=');
  const std::string name = "--" + std::string{item.substr(0, equals)};
  if (options.find(name)) return;
  const std::string_view harmless = equals == std::string_view::npos ? "false" : item.substr(equals + 1);
  options
      .add_list(name, "", "",
                [harmless, &reason](const std::vector<std::string>& values) {
                  const auto asks = [&](const std::string& value) {
                    return !value.empty() && lower_case(value) != harmless;
                  };
                  if (values.empty() ? asks("true") : std::ranges::any_of(values, asks))
                    throw Error{std::string{reason.problem}, std::string{reason.hint}};
                })
      .may_be_bare = true;
}

}  // namespace

void add_refused_flags(Options& options) {
  for (const Refused& reason : refused) {
    for (const std::string_view item : items_of(reason.names)) add_one(options, item, reason);
  }
}

}  // namespace inferometer::cli
