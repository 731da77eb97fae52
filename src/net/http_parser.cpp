#include "net/http_parser.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <limits>
#include <optional>

#include "base/prefetch.hpp"

namespace inferometer::net {

namespace http = boost::beast::http;

class HttpParser::Implementation {
 public:
  virtual ~Implementation() = default;
  virtual Progress feed(std::string_view& input) = 0;
  virtual bool finish() = 0;
  virtual void warm_up() const = 0;

  bool keep_alive = false;
  std::string failure;
};

namespace {

// Beast's parser for one message, passing on what it finds.
template <bool IsRequest>
class MessageParser final : public http::basic_parser<IsRequest> {
 public:
  explicit MessageParser(HttpParser::Handler& handler) : handler_{handler} {
    this->eager(true);
    this->header_limit(HttpParser::max_head_bytes);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());  // Handlers set their own.
  }

 protected:
  using Text = boost::beast::string_view;
  using Code = boost::beast::error_code;

  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version, Code& /*code*/) override {
    handler_.on_request_line(method, target);
    handler_.on_version(version);
  }
  void on_response_impl(int status, Text /*reason*/, int /*version*/, Code& /*code*/) override {
    handler_.on_status(status);
  }
  void on_field_impl(http::field /*field*/, Text name, Text value, Code& /*code*/) override {
    if (!head_ended_) handler_.on_header(name, value);
  }
  void on_header_impl(Code& /*code*/) override {
    head_ended_ = true;
    handler_.on_head_end();
  }
  std::size_t on_body_impl(Text body, Code& /*code*/) override {
    if (!body.empty()) handler_.on_body(body);
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text body, Code& code) override {
    return on_body_impl(body, code);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Code& /*code*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Code& /*code*/) override {}
  void on_finish_impl(Code& /*code*/) override {}

 private:
  HttpParser::Handler& handler_;
  bool head_ended_ = false;
};

template <bool IsRequest>
class StreamParser final : public HttpParser::Implementation {
 public:
  using Progress = HttpParser::Progress;

  explicit StreamParser(HttpParser::Handler& handler) : handler_{handler} {}

  Progress feed(std::string_view& input) override {
    if (!failure.empty()) return Progress::failed;
    if (!message_) message_.emplace(handler_);
    // Beast wants a head or a chunk's size line in one piece, so what it leaves is offered again.
    const bool carrying = !carried_.empty();
    std::string_view rest = carrying ? std::string_view{carried_.append(input)} : input;
    boost::beast::error_code code;
    while (!rest.empty() && !code && !message_->is_done()) {
      rest.remove_prefix(message_->put(boost::asio::const_buffer{rest.data(), rest.size()}, code));
    }
    if (message_->is_done()) {
      input.remove_prefix(input.size() - std::min(rest.size(), input.size()));
      keep_alive = message_->keep_alive();
      message_.reset();
      carried_.clear();
      return Progress::complete;
    }
    input = {};
    if (code == http::error::header_limit ||
        (code == http::error::need_more && rest.size() > HttpParser::max_head_bytes)) {
      failure = "headers are over the limit of 64 KiB";
    } else if (code && code != http::error::need_more) {
      failure = code.message();
    } else if (carrying) {
      carried_.erase(0, carried_.size() - rest.size());
    } else {
      carried_ = rest;
    }
    return failure.empty() ? Progress::need_more : Progress::failed;
  }

  bool finish() override {
    return failure.empty() && message_ && message_->is_header_done() && message_->need_eof();
  }

  void warm_up() const override { prefetch(*this); }

 private:
  HttpParser::Handler& handler_;
  std::optional<MessageParser<IsRequest>> message_;
  std::string carried_;
};

}  // namespace

HttpParser::HttpParser(Kind kind, Handler& handler) {
  if (kind == Kind::request) {
    implementation_ = std::make_unique<StreamParser<true>>(handler);
  } else {
    implementation_ = std::make_unique<StreamParser<false>>(handler);
  }
}

HttpParser::~HttpParser() = default;

HttpParser::Progress HttpParser::feed(std::string_view& input) { return implementation_->feed(input); }
void HttpParser::warm_up() const { implementation_->warm_up(); }
bool HttpParser::finish() { return implementation_->finish(); }
bool HttpParser::keep_alive() const { return implementation_->keep_alive; }
const std::string& HttpParser::failure() const { return implementation_->failure; }

}  // namespace inferometer::net
