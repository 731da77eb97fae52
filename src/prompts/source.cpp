#include "prompts/source.hpp"

#include <utility>

#include "base/error.hpp"

namespace inferometer::workload {

void fail_as_changed(std::string file) {
  throw Error{Diagnostic{.file = std::move(file), .problem = "the file became shorter during the run"}};
}

Request text_request(ApiType api, CountedText text) {
  Request request{.prompt_tokens = text.tokens};
  if (!takes_messages(api)) {
    request.prompt = std::move(text.text);
  } else {
    request.messages.push_back({"user", std::move(text.text)});
  }
  return request;
}

}  // namespace inferometer::workload
