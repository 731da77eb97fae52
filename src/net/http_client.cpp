#include "net/http_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "net/http_parser.hpp"
#include "net/tunnel.hpp"

namespace inferometer::net {

// Carries one exchange at a time. Error types are aiohttp's, as inference-perf's users match on them.
// NOLINTNEXTLINE(misc-multiple-inheritance): both are interfaces, one with default methods
class HttpConnection final : private Stream::Handler, private HttpParser::Handler {
 public:
  HttpConnection(HttpClient& client, std::size_t address, std::size_t addresses_left)
      : client_{client},
        address_{address},
        addresses_left_{addresses_left},
        stream_{client.loop_, *this},
        parser_{HttpParser::Kind::response, *this},
        connect_timer_{client.loop_.timers(), [this] { on_connect_timeout(); }} {}

  void connect(HttpExchange& exchange) {
    attach(exchange);
    connect_started_ = now();
    connect_timer_.set(connect_started_ + endpoint().connect_timeout);
    stream_.connect(endpoint().addresses[address_]);
  }

  void reuse(HttpExchange& exchange) {
    attach(exchange);
    may_be_stale_ = true;
    write_request();
  }

  void close() {
    if (exchange_ != nullptr) detach();
    stream_.close();
    connect_timer_.cancel();
  }

  // The pool's bookkeeping.
  HttpClient::Pool* pool = nullptr;
  HttpClient::Pool::iterator place;
  std::optional<Instant> replied_at;

 private:
  const Endpoint& endpoint() const { return client_.endpoint_; }

  void attach(HttpExchange& exchange) {
    exchange_ = &exchange;
    exchange.connection_ = this;
    status_ = 0;
    sent_at_.reset();
  }

  HttpExchange& detach() {
    exchange_->connection_ = nullptr;
    stream_.read_promptly(false);
    return *std::exchange(exchange_, nullptr);
  }

  // Comes for the TCP connection, and then for TLS.
  void on_open() override {
    if (tcp_ready_) {
      begin_exchange();
      return;
    }
    tcp_ready_ = now();
    if (!endpoint().tls) {
      begin_exchange();
    } else if (endpoint().tunnel_request.empty()) {
      stream_.secure(*endpoint().tls, client_.ticket_);
    } else {
      tunnel_ = std::make_unique<TunnelReply>();
      stream_.read_promptly(true);
      stream_.write(endpoint().tunnel_request);
    }
  }

  void read_tunnel(std::string_view bytes, Instant at) {
    const HttpParser::Progress progress = tunnel_->feed(bytes);
    if (progress == HttpParser::Progress::failed) {
      fail({"ClientHttpProxyError", fmt::format("{} opened no tunnel: {}", peer(), tunnel_->failure())}, at);
    } else if (progress == HttpParser::Progress::complete) {
      tunnel_.reset();
      tcp_ready_ = now();
      stream_.secure(*endpoint().tls, client_.ticket_);
    }
  }

  void begin_exchange() {
    connect_timer_.cancel();
    opened_ = true;
    client_.working_address_ = address_;
    client_.has_connected_ = true;
    ConnectTimes times{.tcp = *tcp_ready_ - connect_started_};
    if (endpoint().tls) times.tls = now() - *tcp_ready_;
    exchange_->on_connected(times);
    if (exchange_->request_bytes().empty()) {
      complete(now(), true);
    } else {
      write_request();
    }
  }

  void write_request() {
    stream_.read_promptly(exchange_->is_urgent());
    stream_.write(exchange_->request_bytes());
  }

  void on_sent(Instant at) override {
    if (exchange_ == nullptr || !opened_) return;
    sent_at_ = at;
    exchange_->on_sent(at);
  }

  void warm_up() const override {
    parser_.warm_up();
    if (exchange_ != nullptr) exchange_->warm_up();
  }

  void on_data(std::string_view bytes, const Receipt& receipt) override {
    if (exchange_ == nullptr) {
      client_.discard(*this);  // Nothing was asked, so this is a parting word such as a 408.
      return;
    }
    if (tunnel_) {
      read_tunnel(bytes, receipt.at);
      return;
    }
    may_be_stale_ = false;
    received_at_ = receipt.at;
    exchange_->on_receipt(receipt);
    while (!bytes.empty() && exchange_ != nullptr) {
      const HttpParser::Progress progress = parser_.feed(bytes);
      if (exchange_ == nullptr) return;  // Aborted from a handler.
      if (progress == HttpParser::Progress::failed) {
        fail({"ClientResponseError", "the reply is not valid HTTP: " + parser_.failure()}, receipt.at);
      } else if (progress == HttpParser::Progress::complete && is_final()) {
        complete(receipt.at, parser_.keep_alive() && bytes.empty() && stream_.unsent_bytes() == 0);
      }
    }
    if (exchange_ != nullptr) stream_.read_promptly(exchange_->is_urgent());
  }

  void on_closed(const Closure& closure) override {
    const bool orderly = closure.cause == Closure::Cause::peer;
    const std::string how = orderly ? "closed by the server" : closure.message;
    if (exchange_ == nullptr) {
      client_.discard(*this);
    } else if (may_have_closed_idle(closure)) {
      exchange_->on_resend();
      connect_again(address_, endpoint().addresses.size() - 1);
    } else if (const std::string_view lack = what_is_lacking(closure); !lack.empty()) {
      fail({std::string{client_limit_error}, fmt::format("this machine ran out of {}: {}", lack, how)},
           closure.at);
    } else if (closure.cause == Closure::Cause::tls) {
      fail({"ClientConnectorSSLError", fmt::format("the TLS connection to {} failed: {}", peer(), how)},
           closure.at);
    } else if (!opened_) {
      fail_to_connect({"ClientConnectorError", fmt::format("cannot connect to {}: {}", peer(), how)},
                      closure.at);
    } else if (orderly && parser_.finish()) {
      complete(received_at_, false);  // The kernel does not stamp a close.
    } else if (is_final()) {
      fail({"ClientPayloadError", "the reply was cut short: " + how}, closure.at);
    } else {
      fail({orderly ? "ServerDisconnectedError" : "ClientOSError",
            "the connection ended before a reply: " + how},
           closure.at);
    }
  }

  // Such a close crosses the request on its way, so it comes within a round trip or two. After a later one
  // the server may have worked on the request.
  bool may_have_closed_idle(const Closure& closure) const {
    constexpr Duration longest_round_trip = 400ms;  // A connection that took longer lost a packet.
    constexpr Duration shortest_keep_alive = 500ms;
    if (!may_be_stale_) return false;
    if (!sent_at_) return true;
    // A busy server acts late on a timer that has run out. A reset shows that it left the request unread.
    const bool has_cause = *sent_at_ - replied_at.value_or(*tcp_ready_) >= shortest_keep_alive ||
                           closure.cause == Closure::Cause::socket;
    const Duration round_trip = std::min(*tcp_ready_ - connect_started_, longest_round_trip);
    const Duration waited = closure.at - client_.loop_.lag(closure.at) - *sent_at_;
    return waited <= (has_cause ? 100ms : 25ms) + 2 * round_trip;
  }

  // An interim reply, such as 100 Continue, is passed over.
  bool is_final() const { return status_ >= 200; }

  void on_status(int status) override {
    status_ = status;
    if (exchange_ != nullptr && is_final()) exchange_->on_status(status);
  }

  void on_header(std::string_view name, std::string_view value) override {
    if (exchange_ != nullptr && is_final()) exchange_->on_header(name, value);
  }

  void on_body(std::string_view bytes) override {
    if (exchange_ != nullptr) exchange_->on_body(bytes);
  }

  void on_connect_timeout() {
    fail_to_connect({"TimeoutError", fmt::format("connecting to {} timed out after {}", peer(),
                                                 describe_duration(endpoint().connect_timeout))},
                    now());
  }

  // "localhost" often resolves to ::1 first, while the server listens on 127.0.0.1.
  void fail_to_connect(RequestError error, Instant at) {
    if (addresses_left_ == 0) {
      fail(std::move(error), at);
      return;
    }
    connect_again((address_ + 1) % endpoint().addresses.size(), addresses_left_ - 1);
  }

  // An address family that this machine lacks also gives EADDRNOTAVAIL, so the other addresses come first.
  std::string_view what_is_lacking(const Closure& closure) const {
    if (closure.cause != Closure::Cause::connect) return {};
    const int error = closure.error_number;
    if (error == EMFILE || error == ENFILE) return "file descriptors";
    if (error == ENOMEM || error == ENOBUFS || error == ENOSPC) return "memory for sockets";
    const bool has_worked = client_.has_connected_ && address_ == client_.working_address_;
    return error == EADDRNOTAVAIL && (has_worked || addresses_left_ == 0) ? "ports" : "";
  }

  void connect_again(std::size_t address, std::size_t addresses_left) {
    HttpExchange& exchange = detach();
    client_.discard(*this);
    client_.connect(exchange, address, addresses_left);
  }

  void fail(RequestError error, Instant at) {
    HttpExchange& exchange = detach();
    client_.discard(*this);
    exchange.on_failure(std::move(error), at);
  }

  // The connection goes back first, so that the request which takes the freed slot can reuse it.
  void complete(Instant at, bool reusable) {
    HttpExchange& exchange = detach();
    if (reusable) {
      if (is_final()) replied_at = at;
      client_.keep(*this);
    } else {
      client_.discard(*this);
    }
    exchange.on_complete(at);
  }

  std::string peer() const {
    return (endpoint().tunnel_request.empty() ? "" : "the proxy at ") + endpoint().addresses[address_].text();
  }

  HttpClient& client_;
  std::size_t address_, addresses_left_;
  Stream stream_;
  HttpParser parser_;
  Timer connect_timer_;
  Instant connect_started_, received_at_;
  std::optional<Instant> tcp_ready_, sent_at_;
  std::unique_ptr<TunnelReply> tunnel_;  // Until the proxy has opened it.
  bool opened_ = false;
  bool may_be_stale_ = false;  // Taken from the pool, and silent since.
  HttpExchange* exchange_ = nullptr;
  int status_ = 0;
};

HttpClient::HttpClient(EventLoop& loop, Endpoint endpoint, std::size_t address)
    : loop_{loop}, endpoint_{std::move(endpoint)}, working_address_{address} {}

HttpClient::~HttpClient() = default;

void HttpClient::send(HttpExchange& exchange) {
  // One at a time: closing thousands here would delay this request.
  const Instant time = now();
  if (!idle_.empty() && is_stale(*idle_.front(), time)) discard(*idle_.front());
  if (idle_.empty() || (is_stale(*idle_.front(), time) && is_stale(*idle_.back(), time))) {
    open(exchange);
    return;
  }
  // Taking turns keeps them all fresh, so the next peak of requests needs no handshakes.
  HttpConnection& connection = is_stale(*idle_.front(), time) ? *idle_.back() : *idle_.front();
  busy_.splice(busy_.end(), idle_, connection.place);
  connection.pool = &busy_;
  connection.reuse(exchange);
}

void HttpClient::open(HttpExchange& exchange) {
  connect(exchange, working_address_, endpoint_.addresses.size() - 1);
}

void HttpClient::close_stale(Duration time) {
  const Instant then = now() + time;
  for (auto next = idle_.begin(); next != idle_.end();) {
    HttpConnection& connection = **next++;
    if (is_stale(connection, then)) discard(connection);
  }
}

// uvicorn's keep-alive timer starts with a connection's first reply.
bool HttpClient::is_stale(const HttpConnection& connection, Instant time) const {
  return connection.replied_at && time - *connection.replied_at > endpoint_.max_idle;
}

void HttpClient::abort(HttpExchange& exchange) {
  if (exchange.connection_ != nullptr) discard(*exchange.connection_);
}

void HttpClient::connect(HttpExchange& exchange, std::size_t address, std::size_t addresses_left) {
  const auto place =
      busy_.insert(busy_.end(), std::make_shared<HttpConnection>(*this, address, addresses_left));
  HttpConnection& connection = **place;
  connection.pool = &busy_;
  connection.place = place;
  connection.connect(exchange);
}

void HttpClient::keep(HttpConnection& connection) {
  idle_.splice(idle_.end(), busy_, connection.place);
  connection.pool = &idle_;
}

void HttpClient::discard(HttpConnection& connection) {
  connection.close();
  loop_.retire(std::move(*connection.place));
  connection.pool->erase(connection.place);
}

}  // namespace inferometer::net
